"""Transformers that work by running their own stages, as a node does."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.base import StageTransformer
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import in_32_bits
from streetnose.trainer.methods.odours.space import class_space, compression
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class Step(StageTransformer):
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Take shape (n_samples, n_features) and, if the step learns from them, the classes."""
        if self.__sklearn_tags__().target_tags.required:
            rows, y = validate_data(self, X, y, dtype=np.float64)
        else:
            rows = validate_data(self, X, dtype=np.float64)
            y = np.zeros(len(rows))
        self.stages_ = self._stages(rows, np.unique(y, return_inverse=True)[1])
        return self

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        raise NotImplementedError


class NeedsClasses:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags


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


class ClassSpace(NeedsClasses, Step):
    """The first `cosines` coefficients of each compressed curve, whitened within the classes.

    A few smooth shapes hold little of any noise. `shrinkage` is added to each variance within the
    classes, as a share of their mean: near 0 this is LDA's space, and a large one leaves it as is.
    """

    def __init__(self, instants: int = 1, cosines: int = 5, shrinkage: float = 0.05) -> None:
        self.instants = instants
        self.cosines = cosines
        self.shrinkage = shrinkage

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        return class_space(X, numbers, self.instants, self.cosines, self.shrinkage)
