"""Multiple linear regression."""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, Indices, held_out, time_blocks

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class LinearCalibration(StageRegressor):
    """Ordinary least squares, y = w · x + b, validated on `folds` blocks of rows."""

    def __init__(self, folds: int = DEFAULT_FOLDS) -> None:
        self.folds = folds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,)."""
        inputs, target = self._standardized(X, y)
        blocks = time_blocks(len(target), self.folds)
        lines = least_squares(inputs, target, blocks)
        self.line_ = lines[-1]
        self.held_out_ = self._in_target_unit(held_out(along(lines, inputs), blocks))
        return self

    def _scaled_stages(self) -> list["Stage"]:
        return [self._output_stage(self.line_[:-1], self.line_[-1])]


def least_squares(X: Floats, y: Floats, blocks: Indices) -> Floats:
    """One line, as weights then bias, without each block in turn, and last one from all rows."""
    lines = []
    for fold in range(blocks[-1] + 2):
        inputs, target = X[blocks != fold], y[blocks != fold]
        centre = inputs.mean(axis=0)
        weights = np.linalg.lstsq(inputs - centre, target - target.mean(), rcond=1e-9)[0]
        lines.append(np.append(weights, target.mean() - centre @ weights))
    return np.array(lines)


def along(lines: Floats, X: Floats) -> Floats:
    """Each line's predictions, with shape (n_lines, n_samples)."""
    return np.asarray(lines[:, :-1] @ X.T + lines[:, -1:])
