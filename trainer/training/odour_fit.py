"""Fit a classifier to sniffs: a named method, or the candidate that validates best."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from streetnose.edge.core.curves import MAX_WINDOW_CELLS
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.odours.catalogue import OURS, PAPERS, Sizes
from streetnose.trainer.methods.odours.composite import CompositeVectors
from streetnose.trainer.methods.odours.novelty import novelty_stages
from streetnose.trainer.methods.odours.recipes import Recipe, recipe
from streetnose.trainer.methods.uncertainty import brier, fit_sharpness
from streetnose.trainer.progress import each
from streetnose.trainer.training.odour_parts import describe_parts
from streetnose.trainer.training.sniff_features import pool_stages, pool_window
from streetnose.trainer.training.sniff_fit import Fit, Lesson

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_MAX_VECTORS = 2_000
# Curves that are pooled by so many instants can bear noise of so many standard deviations.
_LONG_WINDOW, _NOISE, _NOISY_COPIES = 100, 3.0, 4
# A tie in the summed Brier score: the cost of one sure and wrong answer, or less in a small set.
_TIE, _TIE_A_SNIFF = 2.0, 0.012


@dataclass(frozen=True)
class _Candidate:
    method: str
    baseline: str
    stages: list["Stage"]
    X: Floats
    recipe: Recipe
    accuracy: float
    sharpness: float
    losses: Floats  # each sniff's Brier score


def fit_odours(lesson: Lesson, method: str, baseline: str | None, sizes: Sizes) -> Fit:
    numbers, (_, channels, instants) = lesson.y.astype(np.intp), lesson.curves.shape
    # The paper's methods take the raw curves, unless a baseline is asked for.
    window = 1 if method in PAPERS else pool_window(instants)
    ways = list(
        lesson.features(window, baseline or ("none" if method in PAPERS else None), floored=True)
    )
    # The other two are made for curves.
    names = [method] if method != "best" else OURS if instants > 1 else ["kernel"]
    noisy = _noisy(lesson, window)
    if len(noisy):  # a difference is a straight function of the noise, and a ratio is not
        ways.sort(key=lambda way: way[0] != "difference")
    candidates = []
    for name, (way, stages, X) in each("validating", list(product(names, ways))):
        steps = recipe(name, X.shape[1], instants // window, sizes)
        _check_sizes(steps, sizes.count, X.shape[1])
        copies = np.array([X, *(run_stages(stages[1:], own) for own in noisy)])
        scores = steps.held_out_scores(copies, numbers, lesson.blocks)
        accuracy = float(np.mean(scores[0].argmax(axis=1) == numbers))
        sharpness = fit_sharpness(np.vstack(list(scores)), np.tile(numbers, len(scores)))
        losses = brier(sharpness * scores, numbers).mean(axis=0)
        candidates.append(_Candidate(name, way, stages, X, steps, accuracy, sharpness, losses))
    tie = min(candidate.losses.sum() for candidate in candidates)
    tie += min(_TIE, _TIE_A_SNIFF * len(numbers))
    best = next(candidate for candidate in candidates if candidate.losses.sum() <= tie)

    prediction = best.recipe.fitted(best.X, numbers).to_stages(best.sharpness)
    rest = pool_window(instants // window)
    pooled = run_stages(pool_stages(rest), best.X)
    novelty = novelty_stages(pooled, numbers, lesson.blocks, pooled.shape[1] // channels)
    return Fit(
        best.baseline,
        {
            "features": best.stages,
            "prediction": prediction,
            "uncertainty": pool_stages(rest) + novelty,
        },
        partial(_pipeline, best.recipe, best.X, numbers),
        best.X,
        {"unit": None, "spread": 1.0, "largest_uncertainty": 1.0},
        {
            "accuracy": best.accuracy,
            "candidates": [
                {
                    "method": c.method,
                    "baseline": c.baseline,
                    "accuracy": c.accuracy,
                    "brier": c.losses.mean(),
                }
                for c in candidates
            ],
        },
        [{}] * channels,
        {"method": best.method},
        {"parts": describe_parts(lesson, best.X, prediction)},
    )


def _pipeline(steps: Recipe, X: Floats, numbers: Indices) -> Any:
    return steps.as_pipeline().fit(X, numbers)


def _noisy(lesson: Lesson, window: int) -> Floats:
    """Copies of the pooled curves, with what is left of such noise after pooling."""
    if window < _LONG_WINDOW:
        return np.empty(0)
    pooled = run_stages(pool_stages(window), lesson.curves.reshape(len(lesson.y), -1))
    noise = np.random.default_rng(0).normal(size=(_NOISY_COPIES, *pooled.shape))
    return np.asarray(pooled + noise * _NOISE / np.sqrt(window) * pooled.std(axis=0))


def _check_sizes(steps: Recipe, count: int | None, width: int) -> None:
    """Before the work, and in the options' terms."""
    windows = next((own for own in steps.steps if isinstance(own, CompositeVectors)), None)
    if not windows:
        return
    length = windows.length
    if length > width:
        raise StreetnoseError(f"--window is at most a sniff's {width} values, not {length}")
    vectors = (width - length) // (windows.shift or max(length // 2, 1)) + 1
    if (count or 1) > vectors:
        raise StreetnoseError(f"--count is at most the {vectors} composite vectors that there are")
    if vectors > _MAX_VECTORS or vectors * length > MAX_WINDOW_CELLS:
        raise StreetnoseError(
            f"that makes {vectors} composite vectors of {length} values, and the limits are "
            f"{_MAX_VECTORS} vectors and {MAX_WINDOW_CELLS} values in all; raise --shift"
        )
