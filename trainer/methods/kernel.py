"""Fit and tune an epsilon-SVR with a Gaussian kernel, over one shared distance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn import config_context
from sklearn.svm import SVR

from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.trainer.methods.folds import Indices, rmse
from streetnose.trainer.methods.pattern_search import Point, pattern_search

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# The solver's time grows faster than the square of the rows, and the best settings hardly move.
MAX_TUNING_ROWS = 720


@dataclass(frozen=True)
class Settings:
    C: float
    gamma: float
    epsilon: float


@dataclass(frozen=True)
class Expansion:
    """f(x) = sum(weight * exp(-gamma * |x - vector|²)) + bias, equation 13 of Laref et al."""

    gamma: float
    vectors: Floats
    weights: Floats
    bias: float

    def times(self, share: float) -> Self:
        return replace(self, weights=self.weights * share, bias=self.bias * share)

    def to_stage(self, columns: Sequence[int]) -> "Stage":
        """The stage that appends the sum, without the bias."""
        return {
            "kind": "rbf",
            "columns": [int(column) for column in columns],
            "gamma": self.gamma,
            "vectors": to_matrix(self.vectors),
            "weights": to_matrix(self.weights),
        }


def fit_expansion(X: Floats, y: Floats, settings: Settings, max_rows: int) -> Expansion:
    rows = _at_most(len(X), max_rows)
    # Rounded before the fit, so that the model stores its vectors in 32 bits and loses nothing.
    inputs = X[rows].astype(np.float32).astype(np.float64)
    if len(rows) <= 4 * MAX_TUNING_ROWS:
        machine = _solve(np.exp(-settings.gamma * _distances(inputs, inputs)), y[rows], settings)
    else:
        machine = SVR(C=settings.C, gamma=settings.gamma, epsilon=settings.epsilon)
        machine.fit(inputs, y[rows])
    # With every row inside the tube there are no support vectors, and a stage needs one.
    support = machine.support_ if len(machine.support_) else [0]
    weights = machine.dual_coef_[0] if len(machine.support_) else np.zeros(1)
    return Expansion(settings.gamma, inputs[support], weights, float(machine.intercept_[0]))


def tune(
    X: Floats, targets: Floats, blocks: Indices, start: Settings, low: Settings, high: Settings
) -> tuple[Settings, Floats]:
    """Search between two settings, in powers of two. Return the best, and its held-out values.

    `targets` has one row for each fold, since what is left for an SVR to explain may depend on
    another model that was fitted without that fold.
    """
    rows = _at_most(len(X), MAX_TUNING_ROWS)
    sample, sample_blocks, sample_targets = X[rows], blocks[rows], targets[:, rows]
    distances = _distances(sample, sample)
    splits = {
        fold: (np.flatnonzero(sample_blocks != fold), np.flatnonzero(sample_blocks == fold))
        for fold in range(blocks[-1] + 1)
    }

    @lru_cache(maxsize=3)
    def kernel(gamma: float) -> Floats:
        return np.exp(-gamma * distances)

    @cache
    def fold_fits(point: Point) -> list[tuple[Indices, Floats, float]]:
        settings, fits = _settings(point), []
        for fold, (seen, _) in splits.items():
            own = kernel(settings.gamma).take(seen, axis=0).take(seen, axis=1)
            machine = _solve(own, sample_targets[fold, seen], settings)
            fits.append((seen[machine.support_], machine.dual_coef_[0], machine.intercept_[0]))
        return fits

    def cost(point: Point) -> float:
        values, errors = kernel(_settings(point).gamma), []
        for (fold, (_, unseen)), fit in zip(splits.items(), fold_fits(point), strict=True):
            support, weights, bias = fit
            errors.append(
                values[unseen][:, support] @ weights + bias - sample_targets[fold, unseen]
            )
        return rmse(np.concatenate(errors))

    best = pattern_search(cost, _point(start), list(zip(_point(low), _point(high), strict=True)))
    settings, predicted = _settings(best), np.empty(len(X))
    for fold, (support, weights, bias) in enumerate(fold_fits(best)):
        to_support = _distances(X[blocks == fold], sample[support])
        predicted[blocks == fold] = np.exp(-settings.gamma * to_support) @ weights + bias
    return settings, predicted


def _solve(kernel: Floats, y: Floats, settings: Settings) -> Any:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVR(kernel="precomputed", C=settings.C, epsilon=settings.epsilon).fit(kernel, y)


def _distances(X: Floats, vectors: Floats) -> Floats:
    return numpy_ops.distances_by(numpy_ops.distance_terms(vectors), X)


def _at_most(rows: int, limit: int) -> Indices:
    # At random but always the same, since an even stride could hit one hour of the day only.
    return np.sort(np.random.default_rng(0).permutation(rows)[:limit])


def _point(settings: Settings) -> Point:
    return tuple(np.log2([settings.C, settings.gamma, max(settings.epsilon, 1e-300)]).tolist())


def _settings(point: Point) -> Settings:
    return Settings(*(2.0**power for power in point))
