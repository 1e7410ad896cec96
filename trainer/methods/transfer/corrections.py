"""Correct a model's output from samples whose true values are known."""

from dataclasses import dataclass, replace

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, distances_to
from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.lowering import Expansion, in_32_bits, run_stages
from streetnose.trainer.methods.relevance import centred_moments
from streetnose.trainer.methods.transfer.bayes import Belief
from streetnose.trainer.methods.transfer.cell_map import PERSISTENCE
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.methods.uncertainty import fit_sharpness

_ITERATIONS = 5
_SHARPEST = 10.0  # for scores of 0 to 1; a few samples cannot vouch for more
_PENALTIES = (1e-3, 0.03, 1.0)
_LINE = 0.15  # the offset and tilt expected after a gain map, in spreads of the target
_MIN_SAMPLES, _MIN_GAIN = 6, 0.85  # for a correction that the pairs did not call for


@dataclass(frozen=True)
class Line:
    """offset + slopes @ (x - centre), where `doubt` is the slopes' covariance."""

    offset: float
    slopes: Floats
    centre: Floats
    doubt: Floats


def fit_line(X: Floats, misses: Floats, positions: Floats, doubt: Floats, noise: float) -> Line:
    """A line through a model's misses, with `doubt` for the prior covariance of its slopes."""
    moments, centre = centred_moments(np.column_stack([X, misses]), positions, PERSISTENCE)
    prior = Belief(np.zeros((1, X.shape[1])), doubt[None])
    gram, cross, variance = moments[:-1, :-1], moments[-1, :-1], noise**2
    for _ in range(_ITERATIONS):
        belief = prior.updated(gram / variance, cross / variance)
        left = moments[-1, -1] - 2 * cross @ belief.mean[0] + np.sum(belief.second_moments * gram)
        variance = max(noise**2, left / len(X))
    return Line(centre[-1], belief.mean[0], centre[:-1], belief.covariance[0])


def straighten(
    head: Head, features: Floats, y: Floats, spread: float, noise: float, day: float
) -> Head:
    """A regressor with its slope and bias corrected, as far as the samples can be trusted.

    `noise` is each sample's own error, and `day` one that they all share.
    """
    outputs = head.scores(features)[:, 0]
    centre, expected = outputs.mean(), (_LINE * spread) ** 2
    terms = np.column_stack([np.ones(len(y)), (outputs - centre) / spread])
    # The shared error has an offset and a slope too, so it takes its part of what is found.
    penalty = np.eye(2) * (noise**2 / (expected + day**2) + 1e-9)
    found = np.array([np.median(y - outputs), 0])
    for _ in range(_ITERATIONS):  # a spoilt sample counts for less each time
        left = y - outputs - terms @ found
        weighted = terms.T / (1 + (left / (2 * noise + 1e-9 * spread)) ** 2) ** 2
        found = np.linalg.solve(weighted @ terms + penalty, weighted @ (y - outputs))
    offset, slope = found * expected / (expected + day**2) / (1, spread)
    return head.times(1 + slope, offset - slope * centre)


def bend(head: Head, features: Floats, y: Floats) -> tuple[Head, Floats]:
    """A regressor with a smooth correction, if that clearly helps, and its held-out errors."""
    misses = y[:, None] - head.scores(features)
    fits = [_through(head, features, misses, 0.1, penalty) for penalty in _PENALTIES]
    corrected, left = min(fits, key=lambda fit: rmse(fit[1]))
    helps = len(y) >= _MIN_SAMPLES and rmse(left) < _MIN_GAIN * rmse(misses)
    return (corrected, left[:, 0]) if helps else (head, misses[:, 0])


def relearn(head: Head, features: Floats, numbers: Floats) -> tuple[Head, Floats]:
    """A classifier that follows the samples near them and the master far from them.

    Also returns whether each sample is classed wrongly when it is held out, as 1 or 0.
    """
    classes = numbers.astype(np.intp)
    targets = np.eye(len(head.bias))[classes]
    corrected, left = _through(head, features, targets - head.scores(features), 1.0, 0.01)
    sharpness = min(head.sharpness or _SHARPEST, fit_sharpness(targets - left, classes))
    wrong = (targets - left).argmax(axis=1) != classes
    return replace(corrected, sharpness=sharpness), wrong.astype(np.float64)


def _through(
    head: Head, features: Floats, misses: Floats, narrowness: float, penalty: float
) -> tuple[Head, Floats]:
    """The head plus kernel ridge regression on its misses, and what each misses when held out."""
    inputs = in_32_bits(run_stages(head.entry, features))
    distances = distances_to(inputs)(inputs)
    gamma = narrowness / max(float(np.median(distances)), 0.5)
    inverse = np.linalg.inv(np.exp(-gamma * distances) + penalty * np.eye(len(inputs)))
    weights = inverse @ misses
    expansion = Expansion(gamma, inputs, weights.T, 0.0)
    return head.plus_kernel(expansion), weights / np.diag(inverse)[:, None]
