"""Standardization that lowers to a stage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, to_matrix

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    gain: Floats

    @classmethod
    def of(cls, X: Floats) -> Self:
        """A constant column gets a gain of zero: training says nothing about its effect."""
        centre, spread = X.mean(axis=0), X.std(axis=0)
        varies = spread > 1e-12 * np.abs(centre)
        return cls(centre, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) * self.gain

    def to_stage(self) -> "Stage":
        return {
            "kind": "standardize",
            "centre": to_matrix(self.centre),
            "gain": to_matrix(self.gain),
        }
