"""A 95% uncertainty from held-out residuals, which widens away from the training data."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, time_blocks
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

COVERAGE = 0.95
# A held-out block has training data on both sides and helped to choose the model. The days
# after training have neither advantage, and the sensors drift.
FORECAST_ALLOWANCE = 1.3
# Keeps a direction in which training hardly varied from dominating the distance.
_VARIANCE_FLOOR = 0.01


def uncertainty_stages(X: Floats, residuals: Floats) -> list["Stage"]:
    """Stages for u(x) = q * sqrt(1 + h(x)), given each training row's held-out residual.

    h is the squared Mahalanobis distance from the training rows, scaled to average 1 over them.
    q is the conformal quantile of |residual| / sqrt(1 + h), with h held out like the residual,
    times the allowance.
    """
    scaling = Scaling.of(X)
    inputs = scaling.apply(X)
    blocks = time_blocks(len(X), DEFAULT_FOLDS)
    scores = np.abs(residuals)
    for fold in range(blocks[-1] + 1):
        seen, unseen = inputs[blocks != fold], inputs[blocks == fold]
        centre = seen.mean(axis=0)
        whitened = (unseen - centre) @ _whitening(seen - centre).T
        scores[blocks == fold] /= np.sqrt(1 + np.sum(whitened**2, axis=1))
    level = min(1.0, COVERAGE * (1 + 1 / len(X)))
    size = FORECAST_ALLOWANCE * np.quantile(scores, level, method="higher")

    weights = size * np.vstack([_whitening(inputs), np.zeros(X.shape[1])])
    bias = np.append(np.zeros(X.shape[1]), size)
    return [
        scaling.to_stage(),
        {
            "kind": "affine",
            "weights": to_matrix(weights.astype(np.float32)),
            "bias": to_matrix(bias),
        },
        {"kind": "length"},
    ]


def _whitening(centred: Floats) -> Floats:
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    padded = variances + _VARIANCE_FLOOR
    mean_distance = max(float(np.sum(variances / padded)), 1.0)
    return np.asarray((directions / np.sqrt(padded * mean_distance)).T)
