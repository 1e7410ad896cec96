"""A model's prediction stages, taken apart so that a correction can be added to them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, from_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.lowering import Expansion, affine_stage, run_stages
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


@dataclass(frozen=True)
class Head:
    """scores = weights @ [z, the kernels' sums] + bias, where `entry` gives z from the features.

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
        entry = [stage for stage in before if stage["kind"] != "rbf"]
        kernels = before[len(entry) :]
        kinds = [stage["kind"] for stage in (*before[:1], *kernels, last)]
        if kinds != ["standardize", *["rbf"] * len(kernels), "affine"]:
            raise StreetnoseError("this model's stages are not of a form that can be transferred")
        weights, bias = from_matrix(last["weights"]), from_matrix(last["bias"])[0]
        return cls(entry, kernels, weights, bias, sharpness)

    def to_stages(self) -> list["Stage"]:
        vote = [] if self.sharpness is None else [{"kind": "vote", "sharpness": self.sharpness}]
        return [*self.entry, *self.kernels, affine_stage(self.weights, self.bias), *vote]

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
