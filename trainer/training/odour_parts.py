"""Which channels and phases of a sniff a classifier goes by."""

from typing import TYPE_CHECKING, Any

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices, at_most
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.training.sniff_features import response_span
from streetnose.trainer.training.sniff_fit import Lesson

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_PROBE_CELLS = 400_000  # of the sniffs on which the weights are measured
_MAX_CHANNELS = 64


def describe_parts(lesson: Lesson, X: Floats, prediction: list["Stage"]) -> dict[str, Any] | None:
    """The header's `parts`. A table has no phases, and gets none."""
    channels, count = lesson.curves.shape[1], X.shape[1] // lesson.curves.shape[1]
    if count == 1 or channels > _MAX_CHANNELS:
        return None
    names, phase = _phases(lesson, count)
    part = (np.arange(channels)[:, None] * len(names) + phase).ravel()
    shape, sizes = (channels, len(names)), np.bincount(part)
    parts = {
        "phases": names,
        "weights": _weights(X, part, prediction).reshape(shape).round(4).tolist(),
    }
    for stage in prediction:
        if stage["kind"] == "windows":
            covered = np.zeros(X.shape[1])
            covered[np.add.outer(stage["starts"], np.arange(stage["length"]))] = 1
            parts["selected"] = (
                (np.bincount(part, covered) / sizes).reshape(shape).round(4).tolist()
            )
    return parts


def _phases(lesson: Lesson, count: int) -> tuple[list[str], Indices]:
    """The phases that some of a curve's `count` features fall in, and each feature's phase."""
    if lesson.phases:
        names, ends = [n for n, _ in lesson.phases], np.cumsum([s for _, s in lesson.phases])
        ends = ends / (lesson.curves.shape[2] * lesson.period)
    else:
        names = ["before", "response", "recovery"]
        ends = np.array([*response_span(lesson.curves), np.inf]) / lesson.curves.shape[2]
    phase = np.minimum(np.searchsorted(ends, (np.arange(count) + 0.5) / count), len(names) - 1)
    present, phase = np.unique(phase, return_inverse=True)
    return [names[number] for number in present], phase


def _weights(X: Floats, part: Indices, prediction: list["Stage"]) -> Floats:
    """How far the sniffs move in the model's space when a part is held at its mean, as shares."""
    entry, mean = Head.of(prediction).entry, X.mean(axis=0)
    rows = X[at_most(len(X), min(50, max(_PROBE_CELLS // X.shape[1], 4)))]
    space = run_stages(entry, rows)
    moves = np.array(
        [
            np.linalg.norm(run_stages(entry, np.where(part == number, mean, rows)) - space)
            for number in range(part.max() + 1)
        ]
    )
    return np.asarray(moves / (moves.sum() or 1))
