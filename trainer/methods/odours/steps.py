"""The first steps of a classifier. Each works by running its own stages, as a node does."""

from typing import TYPE_CHECKING

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import in_32_bits, run_stages
from streetnose.trainer.methods.odours.space import class_space, compression
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class Step:
    """It trusts its input. `estimators` has each step in scikit-learn's style, with checks."""

    needs_classes = takes_composites = False
    stages_: list["Stage"]

    def learn(self, X: Floats, numbers: Indices) -> None:
        """The classes are numbered from 0, with none left out."""
        self.stages_ = self._stages(X, numbers)

    def apply(self, X: Floats) -> Floats:
        return run_stages(self.stages_, X)

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        raise NotImplementedError


class Standardizer(Step):
    """Each variable less its mean, over its standard deviation, both kept in 32 bits."""

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        scaling = Scaling.of(X)
        return [Scaling(in_32_bits(scaling.centre), in_32_bits(scaling.gain)).to_stage()]


class Compression(Step):
    """asinh of each response, on the scale of its sensor, which has `instants` columns."""

    def __init__(self, instants: int = 1) -> None:
        self.instants = instants

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        return compression(X, self.instants)


class ClassSpace(Step):
    """The first `cosines` coefficients of each compressed curve, whitened within the classes.

    A few smooth shapes hold little of any noise. `shrinkage` is added to each variance within the
    classes, as a share of their mean: near 0 this is LDA's space, and a large one leaves it as is.
    """

    needs_classes = True

    def __init__(self, instants: int = 1, cosines: int = 5, shrinkage: float = 0.05) -> None:
        self.instants = instants
        self.cosines = cosines
        self.shrinkage = shrinkage

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        return class_space(X, numbers, self.instants, self.cosines, self.shrinkage)
