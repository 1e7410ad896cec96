"""Fit a classifier to sniffs: a named method, or the candidate that validates best."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.odours.novelty import novelty_stages
from streetnose.trainer.methods.odours.recipes import (
    OURS,
    PAPERS,
    Sizes,
    held_out_scores,
    lowered,
    recipe,
)
from streetnose.trainer.methods.uncertainty import fit_sharpness
from streetnose.trainer.odour_parts import describe_parts
from streetnose.trainer.sniff_features import pool_stages, pool_window
from streetnose.trainer.sniff_fit import Fit, Lesson

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

METHODS = ("best", *OURS, *PAPERS)

_MAX_VECTORS, _MAX_WINDOW_CELLS = 2_000, 2_000_000
# Candidates tie within this share of the best Brier score, plus about a tenth of one wrong answer.
_TIE_SHARE, _TIE_ANSWERS = 0.05, 0.2


@dataclass(frozen=True)
class _Candidate:
    method: str
    baseline: str
    stages: list["Stage"]
    X: Floats
    pipeline: Any
    accuracy: float
    sharpness: float
    brier: float


def fit_odours(lesson: Lesson, method: str, baseline: str | None, sizes: Sizes) -> Fit:
    numbers, (_, channels, instants) = lesson.y.astype(np.intp), lesson.curves.shape
    # The paper's methods take the raw curves, unless a baseline is asked for.
    window = 1 if method in PAPERS else pool_window(instants)
    ways = list(
        lesson.features(window, baseline or ("none" if method in PAPERS else None), floored=True)
    )
    names = [method] if method != "best" else OURS if instants > 1 else OURS[:2]
    candidates = []
    for name in names:
        for way, stages, X in ways:
            pipeline = recipe(name, X.shape[1], instants // window, sizes)
            _check_sizes(pipeline, X.shape[1])
            scores = held_out_scores(pipeline, X, numbers, lesson.blocks)
            accuracy = float(np.mean(scores.argmax(axis=1) == numbers))
            calibration = fit_sharpness(scores, numbers)
            candidates.append(_Candidate(name, way, stages, X, pipeline, accuracy, *calibration))
    tie = min(c.brier for c in candidates) * (1 + _TIE_SHARE) + _TIE_ANSWERS / len(numbers)
    best = next(candidate for candidate in candidates if candidate.brier <= tie)

    pipeline = best.pipeline.fit(best.X, numbers)
    prediction, rest = lowered(pipeline, best.sharpness), pool_window(instants // window)
    pooled = run_stages(pool_stages(rest), best.X)
    novelty = novelty_stages(pooled, numbers, lesson.blocks, pooled.shape[1] // channels)
    return Fit(
        best.baseline,
        {
            "features": best.stages,
            "prediction": prediction,
            "uncertainty": pool_stages(rest) + novelty,
        },
        pipeline,
        best.X,
        {"unit": None, "spread": 1.0, "largest_uncertainty": 1.0},
        {
            "accuracy": best.accuracy,
            "candidates": [
                {
                    "method": c.method,
                    "baseline": c.baseline,
                    "accuracy": c.accuracy,
                    "brier": c.brier,
                }
                for c in candidates
            ],
        },
        [{}] * channels,
        {"method": best.method},
        {"parts": describe_parts(lesson, best.X, prediction)},
    )


def _check_sizes(pipeline: Any, width: int) -> None:
    """Before the work, and in the options' terms."""
    sizes = {key.partition("__")[2]: value for key, value in pipeline.get_params().items()}
    if "length" not in sizes:
        return
    length = sizes["length"]
    if length > width:
        raise StreetnoseError(f"--window is at most a sniff's {width} values, not {length}")
    vectors = (width - length) // (sizes["shift"] or max(length // 2, 1)) + 1
    if (sizes["count"] or 1) > vectors:
        raise StreetnoseError(f"--count is at most the {vectors} composite vectors that there are")
    if vectors > _MAX_VECTORS or vectors * length > _MAX_WINDOW_CELLS:
        raise StreetnoseError(
            f"that makes {vectors} composite vectors of {length} values, and the limits are "
            f"{_MAX_VECTORS} vectors and {_MAX_WINDOW_CELLS} values in all; raise --shift"
        )
