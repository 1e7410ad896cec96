"""Composite vector selection, after Choi and Jeong (2014).

The three steps follow each other. Between them, a sample is a matrix of composite vectors by their
length, so a set of samples has three axes. One with two has vectors of length 1.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import in_32_bits
from streetnose.trainer.methods.odours.space import discriminants
from streetnose.trainer.methods.odours.steps import Step

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_PAPERS_SHARE = 150 / 159
_PIECE = 2**15  # values


class CompositeVectors(Step):
    """Windows of `length` variables, one every `shift`, which by default is half the length.

    From shape (n_samples, n) to (n_samples, floor((n - length) / shift) + 1, length): section 2.
    """

    def __init__(self, length: int = 400, shift: int | None = None) -> None:
        self.length = length
        self.shift = shift

    def learn(self, X: Floats, numbers: Indices) -> None:
        width = X.shape[1]
        self.shift_ = max(self.length // 2, 1) if self.shift is None else self.shift
        if not 1 <= self.length <= width or self.shift_ < 1:
            raise ValueError(f"the window must be from 1 to {width} long, and the shift at least 1")
        self.starts_ = np.arange(0, width - self.length + 1, self.shift_)

    def apply(self, X: Floats) -> Floats:
        return sliding_window_view(X, self.length, axis=1)[:, :: self.shift_]


class _OnComposites(Step):
    needs_classes = takes_composites = True

    def _by_class(
        self, X: Floats, numbers: Indices, spread: Callable[[Floats], Floats]
    ) -> tuple[Indices, Floats, Floats]:
        """For each class: its size, the `spread` of its samples about their mean, and that mean
        less the overall one. A few samples at a time stay in the processor's cache."""
        samples, sizes = np.atleast_3d(X), np.bincount(numbers)
        means, spreads = np.zeros((len(sizes), *samples.shape[1:])), []
        for number in range(len(sizes)):
            rows = np.flatnonzero(numbers == number)
            pieces = np.array_split(rows, min(1 + len(rows) * means[0].size // _PIECE, len(rows)))
            parts = [samples[own] if len(own) > 1 else samples[own[0], None] for own in pieces]
            for own in parts:
                means[number] += own.sum(axis=0) if len(own) > 1 else own[0]
            means[number] /= len(rows)
            spreads.append(sum(spread(own - means[number]) for own in parts))
        return sizes, np.array(spreads), means - np.tensordot(sizes / sizes.sum(), means, 1)


class DiscriminantSelection(_OnComposites):
    """Keeps the `count` composite vectors with the largest D_B - beta * D_W: equation 1.

    That is the score of step 3 in the paper's summary; its section 2 prints it swapped once.
    The default count is the paper's share, 150 of 159. After `fit`, `scores_` has every vector's
    score and `selected_` the numbers of those kept, rising.
    """

    def __init__(self, count: int | None = None, beta: float = 2.0) -> None:
        self.count = count
        self.beta = beta

    def learn(self, X: Floats, numbers: Indices) -> None:
        sizes, within, between = self._by_class(
            X, numbers, lambda own: np.vecdot(own, own).sum(axis=0)
        )
        vectors = between.shape[1]
        count = round(_PAPERS_SHARE * vectors) if self.count is None else self.count
        if not 1 <= count <= vectors:
            raise ValueError(f"the count must be from 1 to the {vectors} composite vectors")
        spread = (1 / np.maximum(sizes - 1, 1)) @ within
        apart = (sizes / sizes.sum()) @ np.einsum("cil,cil->ci", between, between)
        self.scores_ = apart - self.beta * spread
        self.selected_ = np.sort(np.argsort(-self.scores_, kind="stable")[:count])

    def apply(self, X: Floats) -> Floats:
        # Indexing all at once would scatter each sample over the whole result.
        kept = np.empty((len(X), len(self.selected_), *X.shape[2:]))
        step = 1 + _PIECE // kept[0].size
        for start in range(0, len(kept), step):
            kept[start : start + step] = X[start : start + step, self.selected_]
        return kept


class CompositeLDA(_OnComposites):
    """Y = W'X, where W maximises |W' C_B W| / |W' C_W W|: equations 2 to 6.

    From shape (n_samples, n_vectors, length) to (n_samples, length * dimension), with the first
    value of every composite feature first. `dimension` is cut to the number of vectors. Each
    class's prior is its share of the samples. `shrinkage`, which the paper does not have, adds so
    much of C_W's mean variance to it. After `fit`, `components_` is W', with W' C_W W = I.
    """

    def __init__(self, dimension: int = 25, shrinkage: float = 0.0) -> None:
        self.dimension = dimension
        self.shrinkage = shrinkage

    def learn(self, X: Floats, numbers: Indices) -> None:
        sizes, within, between = self._by_class(X, numbers, _products)
        if self.dimension < 1:
            raise ValueError("the dimension must be at least 1")
        c_w = within.sum(axis=0) / sizes.sum()
        c_b = _products(between * np.sqrt(sizes / sizes.sum())[:, None, None])
        # With few samples or a constant variable, C_W is singular.
        floor = (self.shrinkage * np.trace(c_w) + 1e-10 * np.trace(c_w + c_b)) / len(c_w) + 1e-30
        directions = discriminants(c_b, c_w + floor * np.eye(len(c_w)))[1]
        self.components_ = in_32_bits(directions[: self.dimension])

    def apply(self, X: Floats) -> Floats:
        features = np.atleast_3d(X).swapaxes(1, 2) @ self.components_.T
        return np.asarray(features.reshape(len(features), -1))


def windows_stage(
    vectors: CompositeVectors, selection: DiscriminantSelection, lda: CompositeLDA
) -> "Stage":
    """The three fitted steps as one."""
    return {
        "kind": "windows",
        "starts": vectors.starts_[selection.selected_].tolist(),
        "length": int(vectors.length),
        "weights": to_matrix(lda.components_),
    }


def _products(samples: Floats) -> Floats:
    """The sum over the samples of X X'."""
    side_by_side = samples.swapaxes(0, 1).reshape(samples.shape[1], -1)
    return side_by_side @ side_by_side.T
