"""Cross-validation. Neighbouring hours are alike, so whole stretches or groups are held out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streetnose.edge.linux.numpy_ops import Floats

Indices = NDArray[np.intp]

DEFAULT_FOLDS = 5
# A kernel's fit grows faster than the square of the rows, and the best settings hardly move.
MAX_TUNING_ROWS = 720
MAX_FITTED_ROWS = 2_000


def time_blocks(rows: int, folds: int) -> Indices:
    """The fold of each row: consecutive blocks of nearly equal size."""
    if folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds}")
    return np.arange(rows) * min(folds, rows) // rows


def blocks_or_given(rows: int, folds: int, given: ArrayLike | None) -> Indices:
    """The given fold of each row, numbered from 0, or else consecutive blocks."""
    if given is None:
        return time_blocks(rows, folds)
    blocks = np.unique(np.asarray(given), return_inverse=True)[1]
    if blocks.shape != (rows,) or not blocks.any():
        raise ValueError("blocks must name each row's fold, and at least 2 folds")
    return blocks


def dealt_blocks(y: ArrayLike, groups: ArrayLike | None, folds: int = DEFAULT_FOLDS) -> Indices:
    """Folds for rows in no order of time. Each gets whole groups, from all over y's range."""
    ranks = np.unique(np.asarray(y), return_inverse=True)[1]
    named = np.arange(len(ranks)) if groups is None else np.asarray(groups)
    members = np.unique(named, return_inverse=True)[1]
    levels = np.bincount(members, ranks) / np.bincount(members)
    order = np.lexsort([np.random.default_rng(0).permutation(len(levels)), levels])
    return (np.argsort(order) % folds)[members]


def at_most(rows: int, limit: int) -> Indices:
    # At random but always the same, since an even stride could hit one hour of the day only.
    return np.sort(np.random.default_rng(0).permutation(rows)[:limit])


def held_out(by_fold: Floats, blocks: Indices) -> Floats:
    """From each fold's predictions of all rows, those of the rows that it did not see."""
    return by_fold[blocks, np.arange(len(blocks))]


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
