"""Distances between rows, worked out a block at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices, at_most

# From two lists of row numbers to a value for each pair.
Pairwise = Callable[[Indices, Indices], Floats]

_BLOCK_CELLS = 2**16  # few enough to stay in the processor's cache
_WIDE = 100  # columns, from which a product is much faster, if a little less exact
_TERMS = 10  # for each column, in the kernel's approximation
_WORTH_A_CEILING_ROWS, _MAX_CEILING_CELLS = 200, 2**22
_CEILING_BLOCK_ROWS = 128


class Metric(NamedTuple):
    """`between` obeys the triangle inequality. A `ceiling` is quicker, and never below it."""

    between: Pairwise
    ceiling: Pairwise | None = None


def euclidean(X: Floats) -> Metric:
    if X.shape[1] < _WIDE:
        return Metric(lambda some, others: np.asarray(cdist(X[some], X[others])))
    centred = X - X.mean(axis=0)
    squares = np.einsum("ij,ij->i", centred, centred)

    def between(some: Indices, others: Indices) -> Floats:
        crossed = (centred[some] @ centred.T)[:, others]
        summed: Floats = squares[some, None] + squares[others]
        return np.asarray(np.sqrt(np.maximum(summed - 2 * crossed, 0)))

    return Metric(between)


def summed_kernel(X: Floats) -> Metric:
    """The root of the sum over columns of 2 - 2 exp(-(a - b)² / 2)."""
    scaled = X / np.sqrt(2)

    def between(some: Indices, others: Indices) -> Floats:
        sums, theirs = np.empty((len(some), len(others))), scaled[others]
        for row, own in enumerate(scaled[some]):
            terms = theirs - own
            terms *= terms
            sums[row] = np.expm1(np.negative(terms, out=terms), out=terms) @ np.ones(len(own))
        return np.sqrt(-2 * sums)

    pays = len(X) >= _WORTH_A_CEILING_ROWS and X.size <= _MAX_CEILING_CELLS
    return Metric(between, _kernel_ceiling(scaled) if pays else None)


def _kernel_ceiling(scaled: Floats) -> Pairwise:
    """One product in place of an exponential for each column of each pair.

    A pivoted Cholesky factor gives each column's kernel as a short dot product. What it leaves out
    of a pair is at most the product of the lengths that it leaves out of each row.
    """
    (rows, width), columns = scaled.shape, np.arange(scaled.shape[1])
    factor, left = np.zeros((rows, _TERMS, width), np.float32), np.ones(scaled.shape)
    for term in range(_TERMS):
        pivots = left.argmax(axis=0)
        known = np.einsum("rtc,ct->rc", factor[:, :term], factor[pivots, :term, columns])
        rest = np.exp(-((scaled - scaled[pivots, columns]) ** 2)) - known
        most = left[pivots, columns]
        factor[:, term] = rest * (most > 1e-3) / np.sqrt(np.maximum(most, 1e-3))
        left -= factor[:, term] ** 2
    lengths = np.sqrt(np.maximum(left, 0).sum(axis=1, keepdims=True))
    # The last column adds the kernel of each row with itself, and a margin for rounding.
    constant = np.full((rows, 1), np.sqrt(1.0002 * width))
    terms = np.hstack([factor.reshape(rows, -1), lengths, constant], dtype=np.float32)
    signs = np.append(np.full(_TERMS * width, -2), [2, 2]).astype(np.float32)
    return lambda some, others: np.sqrt(terms[others] @ (terms[some] * signs).T).T


def weighted_sum(first: Metric, second: Metric, widest: tuple[float, float]) -> Metric:
    """Each over its largest value."""

    def summed(one: Pairwise, other: Pairwise) -> Pairwise:
        return lambda some, others: one(some, others) / widest[0] + other(some, others) / widest[1]

    ceiling = first.ceiling and summed(first.ceiling, second.ceiling or second.between)
    return Metric(summed(first.between, second.between), ceiling)


def farthest_pair(metric: Metric, count: int) -> tuple[int, int, float]:
    """The two rows that lie farthest apart, the first such pair on a tie, and their distance.

    No two rows are farther apart than the sum of their distances from a central one. So the rows
    are taken from the outside in, and each is compared only with those that could still win.
    """
    between, probes = metric.between, at_most(count, 64)
    centre = probes[[between(probes, probes).sum(axis=1).argmin()]]
    radii = between(centre, np.arange(count))[0] * (1 + 1e-9)
    order = np.argsort(-radii, kind="stable")
    radii = radii[order]
    best, start = (0.0, 0, -min(1, count - 1)), 0  # rows are negated, so that the first wins a tie
    while start < count and 2 * radii[start] > best[0]:
        rivals = order[start : np.searchsorted(-radii, radii[start] - best[0], side="right")]
        ceiling = metric.ceiling if best[0] else None
        size = _CEILING_BLOCK_ROWS if ceiling else 1 + min(32, _BLOCK_CELLS // len(rivals))
        some, start = order[start : start + size], start + size
        if ceiling:
            could_win = ceiling(some, rivals) >= best[0]
            some, rivals = some[could_win.any(axis=1)], rivals[could_win.any(axis=0)]
            if not len(some):
                continue
        distances = between(some, rivals)
        rows, columns = np.nonzero(distances == distances.max())
        lower, upper = np.sort([some[rows], rivals[columns]], axis=0)
        first = np.lexsort([upper, lower])[0]
        if distances.max() > 0:
            best = max(best, (float(distances.max()), -int(lower[first]), -int(upper[first])))
    return -best[1], -best[2], best[0]
