"""A model's prediction stages, taken apart so that a correction can be added to them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, from_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.lowering import Expansion, run_stages, summing_stages
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_APPENDING = ("rbf", "nearest", "above")
_FEW_COLUMNS = 100


@dataclass(frozen=True)
class Head:
    """scores = weights @ [z, what the kernels append] + bias; `entry` gives z from the features.

    A regressor has one score, its prediction. A classifier has one for each class, and a vote.
    """

    entry: list["Stage"]
    kernels: list["Stage"]
    weights: Floats
    bias: Floats
    sharpness: float | None

    @classmethod
    def of(cls, stages: list["Stage"]) -> Self:
        sharpness = stages[-1]["sharpness"] if stages[-1]["kind"] == "vote" else None
        *before, last = stages if sharpness is None else stages[:-1]
        skipped = before.pop()["start"] if before and before[-1]["kind"] == "take" else 0
        entry = [stage for stage in before if stage["kind"] not in _APPENDING]
        if (
            not entry
            or entry != before[: len(entry)]
            or (entry[0]["kind"], last["kind"]) != ("standardize", "affine")
        ):
            raise StreetnoseError("this model's stages are not of a form that can be transferred")
        weights = np.pad(from_matrix(last["weights"]), ((0, 0), (skipped, 0)))
        return cls(entry, before[len(entry) :], weights, from_matrix(last["bias"])[0], sharpness)

    def to_stages(self) -> list["Stage"]:
        vote = [] if self.sharpness is None else [{"kind": "vote", "sharpness": self.sharpness}]
        unused = int(self.weights.any(axis=0).argmax())
        unused *= unused > _FEW_COLUMNS
        last = summing_stages(unused, self.weights[:, unused:], self.bias)
        return [*self.entry, *self.kernels, *last, *vote]

    def scores(self, features: Floats) -> Floats:
        return run_stages(replace(self, sharpness=None).to_stages(), features)

    def times(self, factor: float, shift: Floats | float = 0.0) -> Self:
        return replace(self, weights=self.weights * factor, bias=self.bias * factor + shift)

    def plus_line(self, slopes: Floats, centre: Floats) -> Self:
        """With slopes @ (features - centre) added. The entry must be a scaling alone."""
        scaling, weights = Scaling.from_stage(self.entry[0]), self.weights.copy()
        weights[0, : len(slopes)] += slopes * scaling.spread
        return replace(self, weights=weights, bias=self.bias + slopes @ (scaling.centre - centre))

    def plus_kernel(self, expansion: Expansion) -> Self:
        """With an expansion in z added, which has a row of weights for each score."""
        stage = expansion.to_stage(range(expansion.vectors.shape[1]))
        weights = np.hstack([self.weights, np.eye(len(self.weights))])
        return replace(
            self, kernels=[*self.kernels, stage], weights=weights, bias=self.bias + expansion.bias
        )
