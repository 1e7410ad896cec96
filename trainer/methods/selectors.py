"""Choose the few samples that stand for a whole set. None holds all distances of a large set."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.distances import (
    Metric,
    euclidean,
    farthest_pair,
    summed_kernel,
    weighted_sum,
)
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.medoids import MAX_ROWS, medoids


class Selector(BaseEstimator):  # type: ignore[misc]
    """After `fit`, `indices_` has the numbers of `n_samples` rows, in the order chosen."""

    def __init__(self, n_samples: int = 10) -> None:
        self.n_samples = n_samples

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Take shapes (n_rows, n_features) and, if used, (n_rows,) or (n_rows, n_targets)."""
        if self.__sklearn_tags__().target_tags.required:
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, multi_output=True)
            y = np.asarray(y, dtype=np.float64).reshape(len(y), -1)
        else:
            X = validate_data(self, X, dtype=np.float64)
        rows = np.ascontiguousarray(X, dtype=np.float64)
        if not 1 <= self.n_samples <= len(rows):
            raise ValueError(f"cannot choose {self.n_samples} rows from n_samples={len(rows)}")
        self.indices_ = self._choose(rows, y)
        return self

    def _choose(self, X: Floats, y: Floats) -> Indices:
        raise NotImplementedError


class KennardStone(Selector):
    """The farthest pair, then always the row that is farthest from all chosen so far.

    Distances are Euclidean: equation 3 of Laref et al. (2018). Columns are not scaled.
    """

    def _choose(self, X: Floats, y: Floats) -> Indices:
        metric, everything = self._metric(X, y), np.arange(len(X))
        first, second, _ = farthest_pair(metric, len(X))
        nearest, chosen = np.full(len(X), np.inf), [first]
        while len(chosen) < self.n_samples:
            nearest = np.minimum(nearest, metric.between(np.array(chosen[-1:]), everything)[0])
            nearest[chosen[-1]] = -1
            chosen.append(second if len(chosen) == 1 else int(nearest.argmax()))
        return np.array(chosen)

    def _metric(self, X: Floats, y: Floats) -> Metric:
        return euclidean(X)


class SPXY(KennardStone):
    """Kennard-Stone on d_x / max d_x + d_y / max d_y: equations 4 and 5 of the paper."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _metric(self, X: Floats, y: Floats) -> Metric:
        return _joint(euclidean, X, y)


class KernelSPXY(SPXY):
    """SPXY with kernel distances: equations 6 to 8 of the paper.

    kd(p, q)² is the sum over the columns i of K(p_i, p_i) + K(q_i, q_i) - 2 K(p_i, q_i), with
    K(a, b) = exp(-(a - b)² / (2 delta²)). That is not the RBF distance between whole rows.
    `delta` is in the data's units; None stands for each column's standard deviation.
    """

    def __init__(self, n_samples: int = 10, delta: float | None = None) -> None:
        super().__init__(n_samples)
        self.delta = delta

    def _metric(self, X: Floats, y: Floats) -> Metric:
        if self.delta is not None and not self.delta > 0:
            raise ValueError("delta must be above zero")

        def metric_of(values: Floats) -> Metric:
            spread = values.std(axis=0)
            return summed_kernel(values / (self.delta or np.where(spread > 0, spread, 1)))

        return _joint(metric_of, X, y)


class Medoids(Selector):
    """Always the row that most lowers the summed distance of all rows to their nearest chosen one.

    The others seek the extremes, and so the glitches. This one seeks the middle of each cluster.
    It looks at a seeded sample of `max_rows` rows, or of `n_samples` if that is more.
    """

    def __init__(self, n_samples: int = 10, max_rows: int = MAX_ROWS) -> None:
        super().__init__(n_samples)
        self.max_rows = max_rows

    def _choose(self, X: Floats, y: Floats) -> Indices:
        return medoids(X, self.n_samples, self.max_rows)


def _joint(metric_of: Callable[[Floats], Metric], X: Floats, y: Floats) -> Metric:
    in_x, in_y = metric_of(X), metric_of(y)
    # A part that never varies is zero throughout, whatever it is divided by.
    widest_x, widest_y = (farthest_pair(metric, len(X))[2] or 1.0 for metric in (in_x, in_y))
    return weighted_sum(in_x, in_y, (widest_x, widest_y))
