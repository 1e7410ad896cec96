"""A regressor's uncertainty stages: what they remember of training, and how to widen them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, from_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.lowering import in_32_bits
from streetnose.trainer.methods.scaling import Scaling
from streetnose.trainer.methods.uncertainty import FORECAST_ALLOWANCE, length_stages, variance_floor

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_TO_MARGIN = 1.96 * FORECAST_ALLOWANCE  # from a standard deviation
_PROBES = 128
_ENDINGS = (["length"], ["standardize", "length"])


@dataclass(frozen=True)
class Margins:
    """The uncertainty is |weights @ z + bias|, where z is the standardized features."""

    scaling: Scaling
    weights: Floats
    bias: Floats

    @classmethod
    def of(cls, stages: list["Stage"]) -> Self:
        kinds = [stage["kind"] for stage in stages]
        if kinds[:2] != ["standardize", "affine"] or kinds[2:] not in _ENDINGS:
            raise StreetnoseError("this model's stages are not of a form that can be transferred")
        weights, (bias,) = (from_matrix(stages[1][name]) for name in ("weights", "bias"))
        for steps in map(Scaling.from_stage, stages[2:-1]):
            weights, bias = weights * steps.gain[:, None], steps.apply(bias)
        return cls(Scaling.from_stage(stages[0]), weights, bias)

    def to_stages(self) -> list["Stage"]:
        return length_stages(self.scaling, self.weights, self.bias)

    def probes(self, instants: int = 1) -> Floats:
        """Made-up rows of z with the training rows' covariance."""
        whitening, width = self._whitening(), np.count_nonzero(self.scaling.gain)
        squares = (whitening**2).sum(axis=1)
        variances = 1 / squares
        if instants > 1:  # the floor under a curve's variances is too high to pass for the data's
            floor = variance_floor(len(self.scaling.gain), instants)
            variances *= (width + len(squares) * floor) / variances.sum()
            variances = np.maximum(variances - floor, 0)
        normal = np.random.default_rng(0).normal(size=(max(_PROBES, len(squares)), len(squares)))
        rows = np.linalg.qr(normal)[0] @ (whitening * np.sqrt(variances / squares)[:, None])
        rows *= np.sqrt(width / np.mean(np.sum(rows**2, axis=1)))
        return np.vstack([rows, -rows])

    def offsets(self, features: Floats) -> Floats:
        """How far each feature usually is from what the others imply.

        It counts in standard deviations of the same in training.
        """
        probes = self.probes()
        precision = np.linalg.pinv(probes.T @ probes / len(probes), hermitian=True)
        middle = np.median(self.scaling.apply(features) @ precision, axis=0)
        return np.asarray(abs(middle) / np.sqrt(np.diag(precision) + 1e-300))

    def _whitening(self) -> Floats:
        """The first rows of weights, up to the one that is all zeros, are the training's main
        directions, each over its spread. A perfect fit has none."""
        count = int(np.argmax(~self.weights.any(axis=1)))
        return self.weights[:count] if count else np.eye(1, len(self.scaling.gain))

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

    def largest(self, before: float, instants: int) -> float:
        """The largest uncertainty within the training range, from what it was before widening."""
        return float(
            np.hypot(
                before,
                np.linalg.norm(self.probes(instants) @ self.weights.T + self.bias, axis=1).max(),
            )
        )

    def moved(self, shift: Floats | float) -> Self:
        """For features that lie so much higher."""
        return replace(self, scaling=replace(self.scaling, centre=self.scaling.centre + shift))
