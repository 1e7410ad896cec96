"""The default concentration model for sniffs: ridge regression with a Gaussian kernel."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, distances_to, gaussian_to
from streetnose.trainer.methods.folds import (
    MAX_FITTED_ROWS,
    MAX_TUNING_ROWS,
    Indices,
    at_most,
    rmse,
)
from streetnose.trainer.methods.lowering import Expansion, in_32_bits, run_stages, summing_stages
from streetnose.trainer.methods.regression import Regression
from streetnose.trainer.methods.spaces import concentration_space
from streetnose.trainer.methods.wander import Wander, regained

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# Both from the smoothest on. The spaces give a row a mean squared length of 1.
_GAMMAS = (0.03, 0.12, 0.5, 2.0)
_PENALTIES = 10.0 ** np.arange(0.5, -6, -1.0)
# Of the settings within so much of the best, the smoothest is taken: it ages better.
_TOLERANCE = 1.1
_OTHER_DAYS = 10


def kernel_ridge(
    X: Floats, y: Floats, blocks: Indices, instants: int, max_rows: int = MAX_FITTED_ROWS
) -> Regression:
    predicted = _held_out(_as_on_other_days(X, y, instants), y, blocks, instants)
    errors = np.array([[rmse(own - y) for own in row] for row in predicted])
    penalty, gamma = np.argwhere(_TOLERANCE * errors.min() >= errors.T)[0]
    kept = at_most(len(y), max_rows)
    stages = _fit(X[kept], y[kept], instants, _GAMMAS[gamma], _PENALTIES[penalty])
    return Regression(stages, predicted[gamma, penalty, 0])


def _as_on_other_days(X: Floats, y: Floats, instants: int) -> Floats:
    """The rows, and then copies of them with other gains."""
    curves = X.reshape(len(X), -1, instants)
    wander = Wander.of(curves, y).scatter
    days = _OTHER_DAYS // 2 * bool(wander.any())
    drifts = np.random.default_rng(0).normal(size=(days, *curves.shape[:2])) * wander
    others = regained(curves, np.exp(np.vstack([drifts, -drifts])))
    return np.vstack([X[None], others.reshape(-1, *X.shape)])


def _held_out(copies: Floats, y: Floats, blocks: Indices, instants: int) -> Floats:
    """By gamma, penalty, copy and row. The first of the copies is fitted."""
    X, predicted = copies[0], np.empty((len(_GAMMAS), len(_PENALTIES), len(copies), len(y)))
    for fold in range(blocks.max() + 1):
        seen, unseen = np.flatnonzero(blocks != fold), blocks == fold
        seen = seen[at_most(len(seen), MAX_TUNING_ROWS)]
        entry, mean = concentration_space(X[seen], y[seen], instants), y[seen].mean()
        inputs = run_stages(entry, np.vstack([X[seen], *copies[:, unseen]]))
        distances = distances_to(inputs[: len(seen)])(inputs)
        for number, gamma in enumerate(_GAMMAS):
            own, others = np.split(np.exp(-gamma * distances), [len(seen)])
            values, vectors = np.linalg.eigh(own)
            weights = ((y[seen] - mean) @ vectors / (values + _PENALTIES[:, None])) @ vectors.T
            found = mean + weights @ others.T
            predicted[number][:, :, unseen] = found.reshape(len(_PENALTIES), len(copies), -1)
    return predicted


def _fit(X: Floats, y: Floats, instants: int, gamma: float, penalty: float) -> list["Stage"]:
    entry, width = concentration_space(X, y, instants), X.shape[1]
    inputs = in_32_bits(run_stages(entry, X))
    system = gaussian_to(inputs, gamma)(inputs) + penalty * np.eye(len(X))
    kernel = Expansion(gamma, inputs, np.linalg.solve(system, y - y.mean()), 0.0)
    return [*entry, kernel.to_stage(range(width)), *summing_stages(width, np.ones(1), y.mean())]
