"""The projections that Choi and Jeong (2014) compare theirs with. Each takes standardized rows."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import affine_stage, in_32_bits
from streetnose.trainer.methods.odours.space import class_means, discriminants
from streetnose.trainer.methods.odours.steps import Step
from streetnose.trainer.methods.spaces import main_directions

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_COMMON_STEPS = 50


class FisherLDA(Step):
    """LDA after PCA to `components`, since C_W of all the variables is singular.

    It gives `dimension` features, and at most one fewer than there are classes.
    """

    needs_classes = True

    def __init__(self, dimension: int = 25, components: int = 30) -> None:
        self.dimension = dimension
        self.components = components

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        return [affine_stage(in_32_bits(self._directions(X, numbers)[1]))]

    def _directions(self, X: Floats, numbers: Indices) -> tuple[Floats, Floats]:
        """The ratios of the variances between and within the classes, and their directions."""
        classes, centred = numbers.max() + 1, X - X.mean(axis=0)
        main = main_directions(centred, max(min(self.components, len(X) - classes), 1))[1]
        scores = centred @ main.T
        between = class_means(scores, numbers)[numbers]
        c_b, c_w = between.T @ between, (scores - between).T @ (scores - between)
        floor = 1e-10 * np.trace(c_b + c_w) + 1e-30
        ratios, directions = discriminants(c_b, c_w + floor * np.eye(len(main)))
        kept = max(min(self.dimension, classes - 1), 1)
        return ratios[:kept], directions[:kept] @ main * np.sqrt(len(X))


class FeatureFeedback(FisherLDA):
    """PCA and LDA, mapped back to the variables, and then again on the `share` that weigh most.

    A variable's weight is its size in each direction of length 1, times that direction's ratio.
    """

    def __init__(self, dimension: int = 25, components: int = 30, share: float = 0.5) -> None:
        super().__init__(dimension, components)
        self.share = share

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        ratios, directions = self._directions(X, numbers)
        weights = ratios / (np.linalg.norm(directions, axis=1) + 1e-300) @ abs(directions)
        self.selected_ = np.sort(np.argsort(-weights)[: max(round(self.share * len(weights)), 1)])
        narrow = self._directions(X[:, self.selected_], numbers)[1]
        wide = np.zeros((len(narrow), X.shape[1]))
        wide[:, self.selected_] = narrow
        return [affine_stage(in_32_bits(wide))]


class ComponentCorrection(Step):
    """Takes out one direction of drift, and then keeps `dimension` principal components.

    That direction, `drift_`, is the first principal one of the first class (CC-PCA), or with
    `common` the first that all classes have in common (CC-CPCA).
    """

    needs_classes = True

    def __init__(self, dimension: int = 25, common: bool = False) -> None:
        self.dimension = dimension
        self.common = common

    def _stages(self, X: Floats, numbers: Indices) -> list["Stage"]:
        within = X - class_means(X, numbers)[numbers]
        first = within if self.common else within[numbers == 0]
        drift = main_directions(first, 1)[1][-1]
        self.drift_ = _common_direction(within, numbers, drift) if self.common else drift
        corrected = X - X.mean(axis=0)
        corrected -= np.outer(corrected @ self.drift_, self.drift_)
        main = main_directions(corrected, self.dimension)[1][::-1]
        return [affine_stage(in_32_bits(main - np.outer(main @ self.drift_, self.drift_)))]


def _common_direction(within: Floats, numbers: Indices, direction: Floats) -> Floats:
    """It maximises the sum over the classes of n log(q' S q), by a power iteration."""
    sizes = np.bincount(numbers)
    for _ in range(_COMMON_STEPS):
        scores = within @ direction
        squares = np.bincount(numbers, scores**2)
        shares = np.divide(sizes, squares, out=np.zeros(len(sizes)), where=squares > 0)
        direction = (scores * shares[numbers]) @ within
        direction /= np.linalg.norm(direction) or 1
    return direction
