"""A regressor's uncertainty stages: what they remember of training, and how to widen them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, from_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.lowering import affine_stage, in_32_bits
from streetnose.trainer.methods.scaling import Scaling
from streetnose.trainer.methods.uncertainty import FORECAST_ALLOWANCE

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_TO_MARGIN = 1.96 * FORECAST_ALLOWANCE  # from a standard deviation
_PROBES = 128


@dataclass(frozen=True)
class Margins:
    """The uncertainty is |weights @ z + bias|, where z is the standardized features."""

    scaling: Scaling
    weights: Floats
    bias: Floats

    @classmethod
    def of(cls, stages: list["Stage"]) -> Self:
        if [stage["kind"] for stage in stages] != ["standardize", "affine", "length"]:
            raise StreetnoseError("this model's stages are not of a form that can be transferred")
        weights, bias = (from_matrix(stages[1][name]) for name in ("weights", "bias"))
        return cls(Scaling.from_stage(stages[0]), weights, bias[0])

    def to_stages(self) -> list["Stage"]:
        return [self.scaling.to_stage(), affine_stage(self.weights, self.bias), {"kind": "length"}]

    def probes(self) -> Floats:
        """Made-up rows of z with the training rows' covariance.

        The first rows of weights, up to the one that is all zeros, are the training's main
        directions, each over its spread.
        """
        squares = (self.weights**2).sum(axis=1)
        count = int(np.argmax(squares == 0))
        spreads = (
            self.weights[:count] / squares[:count, None]
            if count
            else np.eye(1, len(self.scaling.gain))
        )
        normal = np.random.default_rng(0).normal(size=(max(_PROBES, len(spreads)), len(spreads)))
        rows = np.linalg.qr(normal)[0] @ spreads
        rows *= np.sqrt(np.count_nonzero(self.scaling.gain) / np.mean(np.sum(rows**2, axis=1)))
        return np.vstack([rows, -rows])

    def widened(
        self, error: float, slopes: Floats | None = None, centre: Floats | float = 0.0
    ) -> Self:
        """With independent errors added: a fixed one, and |slopes @ (z - centre)|."""
        rows = np.zeros((1, self.weights.shape[1]))
        rows = in_32_bits(_TO_MARGIN * (rows if slopes is None else np.vstack([rows, slopes])))
        bias = -(rows * centre).sum(axis=1)
        bias[0] = _TO_MARGIN * error
        return replace(
            self, weights=np.vstack([self.weights, rows]), bias=np.append(self.bias, bias)
        )

    def smoothed(self, before: Floats, after: Floats) -> Self:
        """No narrower for a map that takes noise out of z. Each row is one source of noise."""
        lost = np.sum((before @ self.weights.T) ** 2) - np.sum((after @ self.weights.T) ** 2)
        return self.widened(np.sqrt(max(lost, 0)) / _TO_MARGIN)

    def largest(self, before: float) -> float:
        """The largest uncertainty within the training range, from what it was before widening."""
        return float(
            np.hypot(
                before, np.linalg.norm(self.probes() @ self.weights.T + self.bias, axis=1).max()
            )
        )

    def moved(self, shift: Floats | float) -> Self:
        """For features that lie so much higher."""
        return replace(self, scaling=replace(self.scaling, centre=self.scaling.centre + shift))
