"""Train a concentration model or a classifier on a set of sniffs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import MAX_WIDTH, Model
from streetnose.trainer import methods
from streetnose.trainer.data import names
from streetnose.trainer.data.sniff_sets import Data, read_sniffs
from streetnose.trainer.data.sniffs import FOLDER_LABEL, Sniffs, as_words, class_numbers
from streetnose.trainer.data.stream import find_channels
from streetnose.trainer.methods.folds import Indices, dealt_blocks, rmse
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.uncertainty import uncertainty_stages
from streetnose.trainer.methods.wander import Wander
from streetnose.trainer.sealing import Training, describe_target, sealed
from streetnose.trainer.sniff_features import baseline_stages, pool_window, usable_channels

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

log = logging.getLogger(__name__)

METHODS = ("kernel", "svr")
MIN_SNIFFS = 4
MAX_CLASSES = 200

# Validation within one unit cannot see how well a baseline carries, so it must win by this much.
_CLEAR_WIN = 1.5


@dataclass(frozen=True)
class _Candidate:
    stages: list["Stage"]
    X: Floats
    estimator: Any
    misses: Floats

    @property
    def error(self) -> float:
        """The mean miss less the worst tenth, so that a few spoilt sniffs do not decide."""
        misses = np.sort(np.linalg.norm(self.misses.reshape(len(self.misses), -1), axis=1))
        return float(misses[: len(misses) - len(misses) // 10].mean())


def train_on_sniffs(
    data: Data,
    target: str,
    unit: str | None,
    channels: Sequence[str] | None,
    method: str,
    group: str | None,
    baseline: str | None,
    as_classes: bool,
) -> Training:
    sniffs = read_sniffs(data, lambda name: _is_channel(name, channels, [target, group or target]))
    labels = sniffs.label(target)
    is_text = as_classes or labels.dtype.kind not in "iuf"
    if is_text and method != "kernel":
        raise StreetnoseError(
            f"--method {method} predicts a number, but {labels.name!r} is a class"
        )
    instants, period = sniffs.usual_shape()
    window = 1 if method == "svr" else pool_window(instants)
    chosen, curves = _curves(sniffs, channels, instants - instants % window, period)

    whole = labels.notna().to_numpy() & ~np.isnan(curves).any(axis=(1, 2))
    if not whole.all():
        log.warning(
            "left out %d sniffs that lack a label or a channel, such as %s",
            *((~whole).sum(), labels.index[~whole][0]),
        )
    labels, curves = labels[whole], curves[whole]
    classes, y = _targets(labels, is_text)
    blocks = dealt_blocks(y, _groups(sniffs.label(group)[whole]) if group else None)

    rows, pooled = curves.reshape(len(y), -1), curves.shape[2] // window
    candidates = {}
    for name, stages in baseline_stages(curves, baseline).items():
        stages = stages + [{"kind": "pool", "window": window}] * (window > 1)
        X = run_stages(stages, rows)
        estimator = sniff_estimator(method, pooled, is_text).fit(X, y, blocks)
        truth = np.eye(len(classes))[y.astype(int)] if classes else y
        candidates[name] = _Candidate(stages, X, estimator, truth - estimator.held_out_)
    least = min(candidate.error for candidate in candidates.values())
    baseline, best = next(c for c in candidates.items() if c[1].error <= _CLEAR_WIN * least)

    column = target if labels.name == FOLDER_LABEL else str(labels.name)
    described, margin, wander = _describe(column, unit, classes, best, y, blocks, pooled)
    header = {
        "target": described,
        "channels": [
            {
                "name": name,
                "unit": names.unit_of(name),
                "gas": not names.is_weather(name),
                "low": curves[:, number].min(),
                "high": curves[:, number].max(),
                "wander": wander.scatter[number],
                "response": wander.curves[number].tolist(),
            }
            for number, name in enumerate(chosen)
        ],
        "period": period,
        "instants": curves.shape[2],
        "validation": {
            "sniffs": len(y),
            "group": group,
            **_scores(best, y, bool(classes)),
            "baselines": {name: _scores(c, y, bool(classes)) for name, c in candidates.items()},
        },
        "origin": {
            "streetnose": version("streetnose"),
            "method": method,
            "baseline": baseline,
            "sniffs": sniffs.name,
        },
    }
    chains = {
        "features": best.stages,
        "prediction": best.estimator.to_stages(),
        "uncertainty": margin,
    }
    model = sealed(Model(header, chains, ""), rows)
    return Training(model, best.estimator, pd.DataFrame(best.X, labels.index), labels)


def sniff_estimator(method: str, instants: int, classifies: bool) -> Any:
    if classifies:
        return methods.KernelClassifier(instants)
    return methods.KernelRegressor(instants) if method == "kernel" else methods.PatternSearchSVR()


def _is_channel(name: str, given: Sequence[str] | None, labels: list[str]) -> bool:
    if any(
        names.find(label, [name]) or names.quantity(label) == names.quantity(name)
        for label in labels
    ):
        return False
    if given:
        return names.find(name, given) is not None
    return not (names.is_reference(name) or names.is_label(name))


def _curves(
    sniffs: Sniffs, given: Sequence[str] | None, instants: int, period: float
) -> tuple[list[str], Floats]:
    """The channels, and their curves in shape (n_sniffs, n_channels, n_instants)."""
    chosen = list(
        dict.fromkeys(
            find_channels(given, sniffs.channels, sniffs.name) if given else sniffs.channels
        )
    )
    if len(chosen) * instants > MAX_WIDTH:
        raise StreetnoseError(
            f"a sniff has {len(chosen) * instants} values, and the limit is {MAX_WIDTH}"
        )
    curves = sniffs.rows(chosen, instants, period).reshape(len(sniffs), len(chosen), instants)
    kept = list(range(len(chosen))) if given else usable_channels(curves, chosen)
    if not kept:
        raise StreetnoseError(f"{sniffs.name} has no column that can serve as a channel")
    chosen = [chosen[number] for number in kept]
    log.info("channels: %s", ", ".join(chosen))
    return chosen, curves[:, kept]


def _targets(labels: pd.Series, is_text: bool) -> tuple[list[str], Floats]:
    """The classes, each in its first spelling, and the values or the classes' numbers."""
    if len(labels) < MIN_SNIFFS:
        raise StreetnoseError(
            f"too few sniffs to train on: {len(labels)}, and at least {MIN_SNIFFS} are needed"
        )
    words = as_words(labels)
    classes = sorted(words[~words.str.casefold().duplicated()])
    if len(classes) < 2:
        raise StreetnoseError(
            f"{labels.name!r} is {classes[0]} throughout, so nothing can be learnt"
        )
    if not is_text:
        return [], labels.to_numpy(dtype=np.float64)
    if len(classes) > min(MAX_CLASSES, len(labels) - 1):
        raise StreetnoseError(
            f"{labels.name!r} has {len(classes)} classes in {len(labels)} sniffs; "
            f"classes must repeat, and the limit is {MAX_CLASSES}"
        )
    numbers = class_numbers(labels, classes)
    for number in np.flatnonzero(np.bincount(numbers.astype(int)) == 1):
        log.warning("the class %r has one sniff only; is it misspelt?", classes[number])
    return classes, numbers


def _groups(labels: pd.Series) -> Indices:
    groups = pd.factorize(as_words(labels).str.casefold())[0]
    if len(set(groups)) < 2:
        raise StreetnoseError(f"--group {labels.name} has one value, so nothing can be held out")
    return groups


def _describe(
    column: str,
    unit: str | None,
    classes: list[str],
    best: _Candidate,
    y: Floats,
    blocks: Indices,
    instants: int,
) -> tuple[dict[str, Any], list["Stage"], Wander]:
    """The header's target, the uncertainty's stages, and each channel's wander."""
    features = best.X.reshape(len(y), -1, instants)
    if classes:
        scales = {"unit": None, "classes": classes, "spread": 1.0, "largest_uncertainty": 1.0}
        return describe_target(column, None, "label") | scales, [], Wander.none(features.shape[1])
    margin = uncertainty_stages(best.X, y - best.estimator.held_out_, blocks, instants)
    scales = {"spread": y.std(), "largest_uncertainty": run_stages(margin, best.X).max()}
    return describe_target(column, unit, "concentration") | scales, margin, Wander.of(features, y)


def _scores(candidate: _Candidate, y: Floats, classifies: bool) -> dict[str, float]:
    if classifies:
        return {"accuracy": float(np.mean(candidate.estimator.held_out_.argmax(axis=1) == y))}
    return {"rmse": rmse(candidate.misses)}
