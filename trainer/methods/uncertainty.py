"""Uncertainty from held-out predictions: a 95% interval for a number, and odds for a class."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, Indices, blocks_or_given
from streetnose.trainer.methods.lowering import affine_stage, byte_matrix, in_32_bits
from streetnose.trainer.methods.scaling import Scaling
from streetnose.trainer.methods.spaces import main_directions

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

COVERAGE = 0.95
# A held-out block has training data on both sides and helped to choose the model. The days
# after training have neither advantage, and the sensors drift.
FORECAST_ALLOWANCE = 1.3
# Keeps a direction in which training hardly varied from dominating the distance.
_VARIANCE_FLOOR = 0.01
# Curves have more columns than a lab has sniffs, so theirs is a share of all the variance.
_CURVE_FLOOR = 0.1
_MAX_DIRECTIONS = 80
_MANY_WEIGHTS = 2**15
_SHARPNESSES = np.geomspace(0.5, 3000, 40)


def uncertainty_stages(
    X: Floats, residuals: Floats, blocks: Indices | None = None, instants: int = 1
) -> list["Stage"]:
    """Stages for u(x) = q * sqrt(1 + h(x)), given each training row's held-out residual.

    h is the squared Mahalanobis distance from the training rows, scaled to average 1 over them.
    q is the conformal quantile of |residual| / sqrt(1 + h), with h held out like the residual,
    times the allowance.
    """
    scaling = Scaling.of(X, instants)
    inputs = scaling.apply(X)
    blocks = blocks_or_given(len(X), DEFAULT_FOLDS, blocks)
    floor = variance_floor(X.shape[1], instants)
    scores = np.abs(residuals)
    for fold in range(blocks.max() + 1):
        seen, unseen = inputs[blocks != fold], inputs[blocks == fold]
        centre = seen.mean(axis=0)
        whitened = (unseen - centre) @ _whitening(seen - centre, floor).T
        scores[blocks == fold] /= np.sqrt(1 + np.sum(whitened**2, axis=1))
    level = min(1.0, COVERAGE * (1 + 1 / len(X)))
    size = FORECAST_ALLOWANCE * np.quantile(scores, level, method="higher")

    weights = size * np.vstack([_whitening(inputs, floor), np.zeros(X.shape[1])])
    bias = np.append(np.zeros(len(weights) - 1), size)
    return length_stages(scaling, in_32_bits(weights), bias)


def length_stages(scaling: Scaling, weights: Floats, bias: Floats) -> list["Stage"]:
    """|weights @ z + bias|. Many weights are kept in 8 bits, whose errors cancel in each sum."""
    if weights.size < _MANY_WEIGHTS:
        middle = [affine_stage(weights, bias)]
    else:
        steps = np.where(weights.any(axis=1), abs(weights).max(axis=1) / 127, 1.0)
        whole = affine_stage(weights) | {"weights": byte_matrix(weights / steps[:, None])}
        middle = [whole, Scaling(-bias / steps, steps).to_stage()]
    return [scaling.to_stage(), *middle, {"kind": "length"}]


def fit_sharpness(scores: Floats, numbers: Indices) -> float:
    """The factor on held-out scores whose softmax has the least Brier score."""
    # One more row, with no class at all, keeps a perfect record from meaning certainty.
    doubt = 1 / (len(scores) + 1)
    losses = [brier(sharpness * scores, numbers, doubt).sum() for sharpness in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses)])


def brier(scores: Floats, numbers: Indices, doubt: float = 0.0) -> Floats:
    """Each row's squared distance from its softmax to its class. The classes are the last axis."""
    classes = scores.shape[-1]
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    targets = (1 - doubt) * np.eye(classes)[numbers] + doubt / classes
    return np.asarray(np.sum((odds / odds.sum(axis=-1, keepdims=True) - targets) ** 2, axis=-1))


def variance_floor(width: int, instants: int) -> float:
    return _CURVE_FLOOR * width if instants > 1 else _VARIANCE_FLOOR


def _whitening(centred: Floats, floor: float) -> Floats:
    variances, directions = main_directions(centred, _MAX_DIRECTIONS)
    padded = variances + floor
    mean_distance = max(float(np.sum(variances / padded)), 1.0)
    return np.asarray(directions / np.sqrt(padded * mean_distance)[:, None])
