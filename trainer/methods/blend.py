"""The default calibration: a line that extrapolates, and SVRs for what it leaves."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.fading_svr import fading_svr
from streetnose.trainer.methods.folds import (
    DEFAULT_FOLDS,
    MAX_FITTED_ROWS,
    Indices,
    held_out,
    rmse,
    time_blocks,
)
from streetnose.trainer.methods.least_squares import along, least_squares
from streetnose.trainer.methods.regression import Bend, Regression, Standardized
from streetnose.trainer.methods.relevance import relevance_ridge

# The correlations between the errors of consecutive rows that are tried.
_PERSISTENCES = (0.0, 0.6)
# A variant's share goes with its held-out RMSE to this power: 9% more error, half the share.
_SHARE_POWER = -8
# Gentler for the last blend, since held-out error flatters a model that was chosen by it.
_HEDGE_POWER = -4


def blend(
    X: Floats,
    y: Floats,
    positions: Floats,
    sets: list[list[int]],
    folds: int = DEFAULT_FOLDS,
    max_rows: int = MAX_FITTED_ROWS,
) -> Regression:
    """The line blends least squares on the first of `sets` with `relevance_ridge` on each of them.

    Then an SVR is tuned on the line's residuals, once on the first set and once on the last, and
    kept if it lowers the held-out error. Last, the whole is blended with least squares once more,
    so that where it validates no better it also cannot do much worse.

    Variants are blended because a week of hours seldom tells which of two close ones is better.
    """
    data, blocks = Standardized(X, y), time_blocks(len(y), folds)
    X, y = data.X, data.y
    plain = _widened(least_squares(X[:, sets[0]], y, blocks), sets[0], X)
    variants = [plain] + [
        _widened(relevance_ridge(X[:, own], y, blocks, positions, persistence), own, X)
        for own in sets
        for persistence in _PERSISTENCES
    ]
    errors = [y - held_out(along(lines, X), blocks) for lines in variants]
    lines = np.tensordot(_shares(errors, _SHARE_POWER), variants, axes=1)
    bends, left = _bends(X, y - along(lines, X), blocks, sets[:1] + sets[1:][-1:], max_rows)

    share, hedge = _shares([left, errors[0]], _HEDGE_POWER)
    return data.regression(
        share * lines[-1] + hedge * plain[-1],
        [(own, expansion.times(share)) for own, expansion in bends],
        y - share * left - hedge * errors[0],
    )


def _bends(
    X: Floats, residuals: Floats, blocks: Indices, sets: list[list[int]], max_rows: int
) -> tuple[list[Bend], Floats]:
    """The SVRs that help, and the held-out errors that remain."""
    errors, size = held_out(residuals, blocks), rmse(residuals[-1])
    helpful = []
    # Below this, residuals are rounding errors.
    for columns in sets if size > 1e-6 else []:
        expansion, predicted = fading_svr(X[:, columns], residuals / size, blocks, max_rows)
        if rmse(errors - size * predicted) < rmse(errors):
            helpful.append((columns, expansion, size * predicted))

    bends: list[Bend] = []
    shares = _shares([errors - predicted for _, _, predicted in helpful], _SHARE_POWER)
    for share, (columns, expansion, predicted) in zip(shares, helpful, strict=True):
        bends.append((columns, expansion.times(share * size)))
        errors = errors - share * predicted
    return bends, errors


def _shares(errors: list[Floats], power: float) -> Floats:
    shares = np.maximum([rmse(own) for own in errors], 1e-12) ** power
    return np.asarray(shares / shares.sum())


def _widened(lines: Floats, columns: list[int], X: Floats) -> Floats:
    """Lines on some of X's columns, as lines on all of them."""
    wide = np.zeros((len(lines), X.shape[1] + 1))
    wide[:, [*columns, -1]] = lines
    return wide
