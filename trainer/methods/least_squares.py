"""Multiple linear regression."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, Indices, held_out, time_blocks
from streetnose.trainer.methods.regression import Regression, Standardized


def linear(X: Floats, y: Floats, folds: int = DEFAULT_FOLDS) -> Regression:
    data, blocks = Standardized(X, y), time_blocks(len(y), folds)
    lines = least_squares(data.X, data.y, blocks)
    return data.regression(lines[-1], [], held_out(along(lines, data.X), blocks))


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
