"""Distances between rows, worked out a block at a time."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices, at_most

# From two lists of row numbers to the distance of each pair. It obeys the triangle inequality.
Metric = Callable[[Indices, Indices], Floats]

_BLOCK_CELLS = 2**16  # few enough to stay in the processor's cache
_WIDE = 100  # columns, from which a product is much faster, if a little less exact


def euclidean(X: Floats) -> Metric:
    if X.shape[1] < _WIDE:
        return lambda some, others: np.asarray(cdist(X[some], X[others]))
    centred = X - X.mean(axis=0)
    squares = np.einsum("ij,ij->i", centred, centred)

    def metric(some: Indices, others: Indices) -> Floats:
        crossed = (centred[some] @ centred.T)[:, others]
        summed: Floats = squares[some, None] + squares[others]
        return np.asarray(np.sqrt(np.maximum(summed - 2 * crossed, 0)))

    return metric


def summed_kernel(X: Floats) -> Metric:
    """The root of the sum over columns of 2 - 2 exp(-(a - b)² / 2)."""
    scaled = X / np.sqrt(2)

    def metric(some: Indices, others: Indices) -> Floats:
        sums, theirs = np.empty((len(some), len(others))), scaled[others]
        for row, own in enumerate(scaled[some]):
            terms = theirs - own
            terms *= terms
            sums[row] = np.expm1(np.negative(terms, out=terms), out=terms) @ np.ones(len(own))
        return np.sqrt(-2 * sums)

    return metric


def farthest_pair(metric: Metric, count: int) -> tuple[int, int, float]:
    """The two rows that lie farthest apart, the first such pair on a tie, and their distance.

    No two rows are farther apart than the sum of their distances from a central one. So the rows
    are taken from the outside in, and each is compared only with those that could still win.
    """
    probes = at_most(count, 64)
    centre = probes[[metric(probes, probes).sum(axis=1).argmin()]]
    radii = metric(centre, np.arange(count))[0] * (1 + 1e-9)
    order = np.argsort(-radii, kind="stable")
    radii = radii[order]
    best, start = (0.0, 0, -min(1, count - 1)), 0  # rows are negated, so that the first wins a tie
    while start < count and 2 * radii[start] > best[0]:
        rivals = order[start : np.searchsorted(-radii, radii[start] - best[0], side="right")]
        some = order[start : start + 1 + min(32, _BLOCK_CELLS // len(rivals))]
        distances = metric(some, rivals)
        rows, columns = np.nonzero(distances == distances.max())
        lower, upper = np.sort([some[rows], rivals[columns]], axis=0)
        first = np.lexsort([upper, lower])[0]
        if distances.max() > 0:
            best = max(best, (float(distances.max()), -int(lower[first]), -int(upper[first])))
        start += len(some)
    return -best[1], -best[2], best[0]
