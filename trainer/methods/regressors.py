"""streetnose's own regressions, as scikit-learn's estimators."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.blend import blend
from streetnose.trainer.methods.folds import (
    DEFAULT_FOLDS,
    MAX_FITTED_ROWS,
    blocks_or_given,
    dealt_blocks,
)
from streetnose.trainer.methods.kernel_ridge import kernel_ridge
from streetnose.trainer.methods.least_squares import linear
from streetnose.trainer.methods.scaling import check_instants


class LinearCalibration(StageRegressor):
    """Ordinary least squares, y = w · x + b, validated on `folds` consecutive blocks of rows."""

    def __init__(self, folds: int = DEFAULT_FOLDS) -> None:
        self.folds = folds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,)."""
        self.stages_, self.held_out_ = linear(*self._checked(X, y), self.folds)
        return self


class BlendedRegressor(StageRegressor):
    """y = w · x + b + sum of Gaussian-kernel SVRs, each part weighted by its held-out error.

    The rows are in time order, and held out in `folds` blocks. `feature_sets` lists column numbers,
    from the plainest set to the richest; None is one set of all columns. Beyond `max_rows`, the
    SVRs are fitted on a seeded sample of the rows. Far from the data they fade, and leave the line.
    """

    def __init__(
        self,
        feature_sets: Sequence[Sequence[int]] | None = None,
        folds: int = DEFAULT_FOLDS,
        max_rows: int = MAX_FITTED_ROWS,
    ) -> None:
        self.feature_sets = feature_sets
        self.folds = folds
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: ArrayLike, positions: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,).

        `positions` are the rows' rising times, counted in intervals. None means no gaps.
        """
        rows, target = self._checked(X, y)
        times = np.asarray(np.arange(len(target)) if positions is None else positions, dtype=float)
        if times.shape != target.shape or not np.all(np.diff(times) > 0):
            raise ValueError("positions must have one rising value for each row")
        everything = range(rows.shape[1])
        sets = [list(columns) for columns in self.feature_sets or [everything]]
        if not all(columns and set(columns) <= set(everything) for columns in sets):
            raise ValueError(f"each feature set must list columns from 0 to {everything[-1]}")
        self.stages_, self.held_out_ = blend(rows, target, times, sets, self.folds, self.max_rows)
        return self


class KernelRegressor(StageRegressor):
    """A concentration from curves. Each sensor counts by how closely it follows the target.

    A row has `instants` columns for each sensor. The kernel's width and the penalty are chosen on
    held-out folds, with the sensors' gains made to wander as much as they do in the data.
    `held_out_` has each row as it is, predicted without its fold. Beyond `max_rows`,
    a seeded sample of the rows is fitted.
    """

    def __init__(self, instants: int = 1, max_rows: int = MAX_FITTED_ROWS) -> None:
        self.instants = instants
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: Any, blocks: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,), and each row's fold if wanted."""
        rows, y = self._checked(X, y)
        instants = check_instants(self.instants, rows)
        folds = blocks_or_given(len(y), 0, dealt_blocks(y, None) if blocks is None else blocks)
        self.stages_, self.held_out_ = kernel_ridge(rows, y, folds, instants, self.max_rows)
        return self
