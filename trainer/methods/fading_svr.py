"""An epsilon-SVR with no bias, on a fixed few vectors. Far from them it fades to zero.

With the vectors fixed, the problem is linear in as many features, and all folds are solved at once.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats, distances_to, gaussian_to
from streetnose.trainer.methods.folds import MAX_TUNING_ROWS, Indices, at_most, held_out, rmse
from streetnose.trainer.methods.lowering import Expansion, in_32_bits
from streetnose.trainer.methods.pattern_search import Point, pattern_search

VECTORS = 128
EPSILON = 0.25

# Powers of two: of C, and of gamma times the number of columns.
_START, _BOUNDS = (1.0, -2.0), [(-2.0, 4.0), (-4.0, 1.0)]
# Near vectors would otherwise get large weights that cancel, which 32 bits cannot add up.
_JITTER = 1e-4
_STEPS, _RELAXATION = 20, 1.6


def fading_svr(
    X: Floats, targets: Floats, blocks: Indices, max_rows: int
) -> tuple[Expansion, Floats]:
    """Tune and fit it. Also gives each row as predicted without its fold.

    `targets` have a size of about 1. There is a row of them for each fold and a last for the final
    fit, since what is left to explain depends on a line that was fitted without that fold.
    """
    vectors, rows = in_32_bits(X[at_most(len(X), VECTORS)]), at_most(len(X), MAX_TUNING_ROWS)
    wanted, seen = targets[:-1, rows], blocks[rows] != np.arange(len(targets) - 1)[:, None]

    @cache
    def problem(power: float) -> Problem:
        return Problem(X[rows], vectors, 2.0**power / X.shape[1], seen)

    @cache
    def weights(point: Point) -> Floats:
        return problem(point[1]).solve(wanted, 2.0 ** point[0])

    def cost(point: Point) -> float:
        return rmse(held_out(wanted - weights(point) @ problem(point[1]).kernel.T, blocks[rows]))

    best = pattern_search(cost, _START, _BOUNDS)
    gamma, kept = problem(best[1]).gamma, at_most(len(X), max_rows)
    final = Problem(X[kept], vectors, gamma, np.ones((1, len(kept)), bool))
    expansion = Expansion(gamma, vectors, final.solve(targets[-1:, kept], 2.0 ** best[0])[0], 0.0)
    return expansion, held_out(weights(best) @ gaussian_to(vectors, gamma)(X).T, blocks)


class Problem:
    """Minimise |f|² / 2 + C * sum(max(|y - f(x)| - epsilon, 0)), once for each row of `seen`."""

    def __init__(self, X: Floats, vectors: Floats, gamma: float, seen: NDArray[np.bool_]) -> None:
        exponents = distances_to(vectors, -gamma)
        self.gamma, self.kernel, self._seen = gamma, np.exp(exponents(X)), seen
        self._flatness = np.exp(exponents(vectors)) + _JITTER * np.eye(len(vectors))
        unseen = np.array([self.kernel[~own].T @ self.kernel[~own] for own in seen])
        self._grams = self.kernel.T @ self.kernel - unseen

    def solve(self, y: Floats, C: float) -> Floats:
        """The vectors' weights, by ADMM: ridge regression in turn with the loss's own step."""
        inverses = np.linalg.inv(self._grams + self._flatness / C)
        errors, pull = np.zeros_like(y), np.zeros_like(y)
        for _ in range(_STEPS):
            sums = ((y - errors + pull) * self._seen) @ self.kernel
            weights: Floats = (inverses @ sums[:, :, None])[:, :, 0]
            moved = _RELAXATION * (y - weights @ self.kernel.T - errors) + errors + pull
            pull = np.clip(moved - np.clip(moved, -EPSILON, EPSILON), -1, 1)
            errors = moved - pull
        return weights
