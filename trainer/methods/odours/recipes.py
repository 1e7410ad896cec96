"""Each method of telling odours apart, as a row of steps, and how to validate and lower one."""

from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer import methods
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.odours.catalogue import Sizes
from streetnose.trainer.methods.odours.composite import (
    CompositeLDA,
    CompositeVectors,
    DiscriminantSelection,
    windows_stage,
)
from streetnose.trainer.methods.odours.deciders import (
    Decider,
    KernelClassifier,
    NearestMean,
    NearestNeighbour,
    PlainSVM,
)
from streetnose.trainer.methods.odours.projections import (
    ComponentCorrection,
    FeatureFeedback,
    FisherLDA,
)
from streetnose.trainer.methods.odours.steps import ClassSpace, Compression, Standardizer, Step

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_WINDOWS_A_CURVE = 5  # the paper's window is 400 of 2,000 instants


class Recipe:
    """A Pipeline without scikit-learn, whose import takes longer than a small set's training."""

    def __init__(self, steps: list[Step], decider: Decider) -> None:
        self.steps, self.decider = steps, decider

    def fitted(self, X: Floats, y: Floats | Indices) -> "Recipe":
        own = Recipe(list(map(copy, self.steps)), copy(self.decider))
        numbers = np.unique(y, return_inverse=True)[1]
        for step in own.steps:
            step.learn(X, numbers)
            X = step.apply(X)
        own.decider.learn(X, numbers)
        return own

    def scores(self, X: Floats) -> Floats:
        for step in (*self.steps, self.decider):
            X = step.apply(X)
        return X

    def held_out_scores(self, copies: Floats, numbers: Indices, blocks: Indices) -> Floats:
        """By copy, row and class: scores from a fit of the first copy without the row's fold.

        A class that the fit never saw comes last.
        """
        found = np.empty((*copies.shape[:2], numbers.max() + 1))
        for fold in range(blocks.max() + 1):
            seen, tested = blocks != fold, np.vstack(list(copies[:, blocks == fold]))
            classes, scores = np.unique(numbers[seen]), np.zeros((len(tested), 1))
            if len(classes) > 1:
                scores = self.fitted(copies[0, seen], numbers[seen]).scores(tested)
            wide = np.tile(scores.min(axis=1, keepdims=True) - 1, found.shape[2])
            wide[:, classes] = scores
            found[:, ~seen] = wide.reshape(len(copies), -1, found.shape[2])
        return found

    def to_stages(self, sharpness: float) -> list["Stage"]:
        stages, steps = [], iter(self.steps)
        for step in steps:
            if isinstance(step, CompositeVectors):
                following: Any = next(steps), next(steps)
                stages.append(windows_stage(step, *following))
            else:
                stages += step.stages_
        return [*stages, *self.decider.to_stages(sharpness)]

    def as_pipeline(self) -> Any:
        """Of one that is not fitted."""
        from sklearn.pipeline import make_pipeline

        steps = (*self.steps, self.decider)
        return make_pipeline(*(getattr(methods, type(own).__name__)(**vars(own)) for own in steps))


def recipe(name: str, width: int, instants: int, sizes: Sizes) -> Recipe:
    """For rows of `width` columns, of which each sensor has `instants`."""
    if name == "cosine-lda":
        return Recipe([ClassSpace(instants, 5, 0.05)], NearestMean())
    if name == "kernel":
        return Recipe([ClassSpace(instants, 4, 10.0)], KernelClassifier())
    length = min(max(round(instants / _WINDOWS_A_CURVE), 2), width)
    vectors = CompositeVectors(length if sizes.window is None else sizes.window, sizes.shift)
    composites = vectors, DiscriminantSelection(sizes.count)
    if name == "pooled-cvs":
        steps = [Compression(instants), Standardizer(), *composites, CompositeLDA(16, 0.1)]
        return Recipe(steps, NearestNeighbour())
    if name == "svm":
        return Recipe([Standardizer()], PlainSVM())
    dimension = 25 if sizes.dimension is None else sizes.dimension
    projection: dict[str, list[Step]] = {
        "cvs": [*composites, CompositeLDA(dimension)],
        "lda": [FisherLDA(dimension)],
        "ff": [FeatureFeedback(dimension)],
        "cc-pca": [ComponentCorrection(dimension)],
        "cc-cpca": [ComponentCorrection(dimension, common=True)],
    }
    return Recipe([Standardizer(), *projection[name]], NearestNeighbour())
