"""Small steps between arrays and stages."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.protocol.model import Matrix

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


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


def run_stages(stages: list["Stage"], X: Floats) -> Floats:
    """Run stages that keep no state."""
    return numpy_ops.in_chunks(Chain(numpy_ops, stages, X.shape[1]).apply, X)


def affine_stage(weights: ArrayLike, bias: ArrayLike = 0.0) -> "Stage":
    matrix = to_matrix(weights)
    return {
        "kind": "affine",
        "weights": matrix,
        "bias": to_matrix(np.broadcast_to(bias, matrix.rows)),
    }


def summing_stages(start: int, weights: Floats, bias: ArrayLike = 0.0) -> list["Stage"]:
    """An affine stage on the columns from `start` on."""
    return [*([{"kind": "take", "start": start}] if start else []), affine_stage(weights, bias)]


def in_32_bits(values: Floats) -> Floats:
    """Rounded before a fit, so that the model stores them in half the space and loses nothing."""
    return values.astype(np.float32).astype(np.float64)


def byte_matrix(values: Floats) -> Matrix:
    """Rounded to whole numbers, which must lie within ±127."""
    whole: Any = array("b", np.rint(values).astype(np.int8).tobytes())
    return Matrix(len(values), values.shape[1], whole)
