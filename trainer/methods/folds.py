"""Blocked cross-validation. Neighbouring hours are alike, so whole stretches are held out."""

import numpy as np
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats

Indices = NDArray[np.intp]

DEFAULT_FOLDS = 5


def time_blocks(rows: int, folds: int) -> Indices:
    """The fold of each row: consecutive blocks of nearly equal size."""
    if folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds}")
    return np.arange(rows) * min(folds, rows) // rows


def held_out(by_fold: Floats, blocks: Indices) -> Floats:
    """From each fold's predictions of all rows, those of the rows that it did not see."""
    return by_fold[blocks, np.arange(len(blocks))]


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
