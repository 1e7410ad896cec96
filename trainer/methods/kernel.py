"""Fit and tune the paper's epsilon-SVR with a Gaussian kernel, over one shared distance matrix."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

from streetnose.edge.linux.numpy_ops import Floats, distances_to, gaussian_to
from streetnose.trainer.methods.folds import MAX_TUNING_ROWS, Indices, at_most, rmse
from streetnose.trainer.methods.lowering import Expansion, in_32_bits
from streetnose.trainer.methods.pattern_search import Point, pattern_search

# Solver steps for each row. A large C can need thousands for next to no gain. Cut short, such a
# setting scores badly, and the search turns away from it.
_TUNING_STEPS, _FINAL_STEPS = 20, 2000

# The support vectors' rows, their weights, and the bias.
Solution = tuple[Indices, Floats, float]


@dataclass(frozen=True)
class Settings:
    C: float
    gamma: float
    epsilon: float


def fit_expansion(X: Floats, y: Floats, settings: Settings, max_rows: int) -> Expansion:
    rows = at_most(len(X), max_rows)
    inputs = in_32_bits(X[rows])
    kernel = gaussian_to(inputs, settings.gamma)(inputs)
    with _quiet():
        support, weights, bias = _solve(kernel, y[rows], settings, _FINAL_STEPS)
    if not len(support):  # every row is inside the tube, but a stage needs a vector
        return Expansion(settings.gamma, inputs[:1], np.zeros(1), bias)
    return Expansion(settings.gamma, inputs[support], weights, bias)


def solve_each(kernel: Floats, Y: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """An SVR for each column of Y: its weights as a row, with one for each sample, and its bias."""
    weights, biases, solved = _solve_on_the_tube(kernel, Y, settings)
    for column in np.flatnonzero(~solved):
        with _quiet():
            support, own, biases[column] = _solve(kernel, Y[:, column], settings, _FINAL_STEPS)
        weights[column] = 0
        weights[column, support] = own
    return weights, biases


def _solve_on_the_tube(kernel: Floats, Y: Floats, settings: Settings) -> tuple[Floats, Floats, Any]:
    """With a thin tube and a large C, every sample lies on the tube's edge. That is one linear
    system for all columns. The last result says for which of them it is indeed the optimum."""
    bordered = np.pad(kernel, (0, 1), constant_values=1.0)
    bordered[-1, -1] = 0
    inverse, sides = np.linalg.pinv(bordered, hermitian=True)[:, :-1], np.zeros_like(Y)
    for _ in range(3):
        edges = Y - settings.epsilon * sides
        solution = inverse @ edges
        sides = np.sign(solution[:-1])
    missed = abs(bordered[:-1] @ solution - (Y - settings.epsilon * sides)).max(axis=0)
    solved = (missed <= settings.epsilon / 10) & (abs(solution[:-1]).max(axis=0) <= settings.C)
    return solution[:-1].T.copy(), solution[-1], solved


def tune(
    X: Floats, y: Floats, blocks: Indices, start: Settings, low: Settings, high: Settings
) -> tuple[Settings, Floats]:
    """Search between two settings, in powers of two. Return the best, and its held-out values."""
    rows = at_most(len(X), MAX_TUNING_ROWS)
    sample, sample_blocks, sample_y = X[rows], blocks[rows], y[rows]
    distances = distances_to(sample)(sample)

    def settings_at(point: Point) -> Settings:
        return Settings(*(2.0**power for power in point))

    @lru_cache(maxsize=3)
    def kernel(gamma: float) -> Floats:
        return np.exp(-gamma * distances)

    @cache
    def solutions(point: Point) -> list[Solution]:
        settings = settings_at(point)
        values = kernel(settings.gamma)

        def without(fold: int) -> Solution:
            seen = np.flatnonzero(sample_blocks != fold)
            own = values.take(seen, axis=0).take(seen, axis=1)
            support, weights, bias = _solve(own, sample_y[seen], settings, _TUNING_STEPS)
            return seen[support], weights, bias

        return list(threads.map(without, range(blocks.max() + 1)))

    def cost(point: Point) -> float:
        values, errors = kernel(settings_at(point).gamma), []
        for fold, (support, weights, bias) in enumerate(solutions(point)):
            unseen = sample_blocks == fold
            errors.append(values[unseen][:, support] @ weights + bias - sample_y[unseen])
        return rmse(np.concatenate(errors))

    # The solver lets other threads run.
    with _quiet(), ThreadPoolExecutor(cpu_count()) as threads:
        bounds = list(zip(_point(low), _point(high), strict=True))
        best = pattern_search(cost, _point(start), bounds)
        by_fold = solutions(best)
    settings, predicted = settings_at(best), np.empty(len(X))
    for fold, (support, weights, bias) in enumerate(by_fold):
        unseen = blocks == fold
        predicted[unseen] = gaussian_to(sample[support], settings.gamma)(X[unseen]) @ weights + bias
    return settings, predicted


def _solve(kernel: Floats, y: Floats, settings: Settings, steps: int) -> Solution:
    # Solving far more finely than the tube is wide only costs time.
    tolerance = max(1e-3, settings.epsilon / 10)
    machine = SVR(
        kernel="precomputed",
        C=settings.C,
        epsilon=settings.epsilon,
        tol=tolerance,
        max_iter=steps * len(y),
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(kernel, y)
    return machine.support_, machine.dual_coef_[0], float(machine.intercept_[0])


def _quiet() -> AbstractContextManager[None]:
    """The solver is cut short on purpose. This is not for several threads at once."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def _point(settings: Settings) -> Point:
    return tuple(np.log2([settings.C, settings.gamma, max(settings.epsilon, 1e-300)]).tolist())
