"""Standardization that lowers to a stage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, from_matrix, to_matrix

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    gain: Floats

    @classmethod
    def of(cls, X: Floats, instants: int = 1) -> Self:
        """A constant column gets a gain of zero: training says nothing about its effect.

        A curve's `instants` columns share one gain, or its quiet instants would be all noise.
        """
        centre = X.mean(axis=0)
        variances = X.var(axis=0, mean=centre[None]).reshape(-1, instants)
        spread = np.sqrt(variances.mean(axis=1)).repeat(instants)
        varies = spread > 1e-12 * np.abs(centre)
        return cls(centre, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    @classmethod
    def from_stage(cls, stage: "Stage") -> Self:
        return cls(from_matrix(stage["centre"])[0], from_matrix(stage["gain"])[0])

    @property
    def spread(self) -> Floats:
        """What undoes the gain. It is 0 for a constant column."""
        return np.divide(1, self.gain, out=np.zeros_like(self.gain), where=self.gain != 0)

    def restore(self, Z: Floats) -> Floats:
        return Z * self.spread + self.centre

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) * self.gain

    def to_stage(self) -> "Stage":
        return {
            "kind": "standardize",
            "centre": to_matrix(self.centre),
            "gain": to_matrix(self.gain),
        }


def check_instants(instants: int, X: Floats) -> int:
    if instants < 1 or X.shape[1] % instants:
        raise ValueError(f"{X.shape[1]} columns are not whole curves of {instants} instants")
    return instants
