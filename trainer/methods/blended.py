"""The default calibration: a line that extrapolates, and SVRs for what it leaves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, Indices, held_out, rmse, time_blocks
from streetnose.trainer.methods.kernel import Settings, fit_expansion, tune
from streetnose.trainer.methods.linear import along, least_squares
from streetnose.trainer.methods.lowering import Expansion
from streetnose.trainer.methods.relevance import relevance_ridge

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# The correlations between the errors of consecutive rows that are tried.
_PERSISTENCES = (0.0, 0.6)
# A variant's share goes with its held-out RMSE to this power: 9% more error, half the share.
_SHARE_POWER = -8
# Gentler for the last blend, since held-out error flatters a model that was chosen by it.
_HEDGE_POWER = -4


class BlendedRegressor(StageRegressor):
    """y = w · x + b + sum of Gaussian-kernel SVRs, each part weighted by its held-out error.

    The line blends least squares on the first of `feature_sets` with `relevance_ridge` on each of
    them. Then an SVR is tuned on the line's residuals, once on the first set and once on the last,
    and kept if it lowers the error over `folds` held-out blocks of rows. Far from the training
    data the kernels fade, and the line is left. Last, the whole is blended with least squares once
    more, so that where it validates no better it also cannot do much worse.

    Variants are blended because a week of hours seldom tells which of two close ones is better.

    `feature_sets` lists column numbers, from the plainest set to the richest; None is one set of
    all columns. Beyond `max_rows`, the SVRs are fitted on a seeded sample of the rows.

    After `fit`, `line_` has the weights and then the bias, for standardized data, and
    `corrections_` has the SVRs kept, each with its columns.
    """

    def __init__(
        self,
        feature_sets: Sequence[Sequence[int]] | None = None,
        folds: int = DEFAULT_FOLDS,
        max_rows: int = 2_000,
    ) -> None:
        self.feature_sets = feature_sets
        self.folds = folds
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: ArrayLike, positions: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,).

        `positions` are the rows' rising times, counted in intervals. None means no gaps.
        """
        inputs, target = self._standardized(X, y)
        times = np.asarray(np.arange(len(target)) if positions is None else positions, dtype=float)
        if times.shape != target.shape or not np.all(np.diff(times) > 0):
            raise ValueError("positions must have one rising value for each row")
        everything = range(inputs.shape[1])
        sets = [list(columns) for columns in self.feature_sets or [everything]]
        if not all(columns and set(columns) <= set(everything) for columns in sets):
            raise ValueError(f"each feature set must list columns from 0 to {everything[-1]}")
        blocks = time_blocks(len(target), self.folds)

        plain = _widened(least_squares(inputs[:, sets[0]], target, blocks), sets[0], inputs)
        variants = [plain] + [
            _widened(
                relevance_ridge(inputs[:, own], target, blocks, times, persistence), own, inputs
            )
            for own in sets
            for persistence in _PERSISTENCES
        ]
        errors = [target - held_out(along(lines, inputs), blocks) for lines in variants]
        lines = np.tensordot(_shares(errors, _SHARE_POWER), variants, axes=1)
        residuals = target - along(lines, inputs)
        corrections, left = self._correct(inputs, residuals, blocks, sets[:1] + sets[1:][-1:])

        share, hedge = _shares([left, errors[0]], _HEDGE_POWER)
        self.line_ = share * lines[-1] + hedge * plain[-1]
        self.corrections_ = [(own, expansion.times(share)) for own, expansion in corrections]
        self.held_out_ = self._in_target_unit(target - share * left - hedge * errors[0])
        return self

    def _correct(
        self, X: Floats, residuals: Floats, blocks: Indices, sets: list[list[int]]
    ) -> tuple[list[tuple[list[int], Expansion]], Floats]:
        """The SVRs that help, and the held-out errors that remain."""
        errors, size = held_out(residuals, blocks), rmse(residuals[-1])
        helpful = []
        # Below this, residuals are rounding errors and under the solver's tolerance.
        for columns in sets if size > 1e-6 else []:
            start, low, high = (
                Settings(2.0**c, 2.0**g / len(columns), 0.25, fading=True)
                for c, g in ((1, -2), (-2, -4), (4, 1))
            )
            settings, predicted = tune(X[:, columns], residuals / size, blocks, start, low, high)
            if rmse(errors - size * predicted) < rmse(errors):
                helpful.append((columns, settings, size * predicted))

        corrections = []
        shares = _shares([errors - predicted for _, _, predicted in helpful], _SHARE_POWER)
        for share, (columns, settings, predicted) in zip(shares, helpful, strict=True):
            expansion = fit_expansion(X[:, columns], residuals[-1] / size, settings, self.max_rows)
            corrections.append((columns, expansion.times(share * size)))
            errors = errors - share * predicted
        return corrections, errors

    def _scaled_stages(self) -> list["Stage"]:
        weights = np.append(self.line_[:-1], np.ones(len(self.corrections_)))
        bias = self.line_[-1] + sum(expansion.bias for _, expansion in self.corrections_)
        kernels = [expansion.to_stage(columns) for columns, expansion in self.corrections_]
        return [*kernels, self._output_stage(weights, bias)]


def _shares(errors: list[Floats], power: float) -> Floats:
    shares = np.maximum([rmse(own) for own in errors], 1e-12) ** power
    return np.asarray(shares / shares.sum())


def _widened(lines: Floats, columns: list[int], X: Floats) -> Floats:
    """Lines on some of X's columns, as lines on all of them."""
    wide = np.zeros((len(lines), X.shape[1] + 1))
    wide[:, [*columns, -1]] = lines
    return wide
