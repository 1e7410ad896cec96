"""Each method of telling odours apart, as a Pipeline, and how to validate and lower one."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.odours.catalogue import Sizes
from streetnose.trainer.methods.odours.composite import (
    CompositeLDA,
    CompositeVectors,
    DiscriminantSelection,
    windows_stage,
)
from streetnose.trainer.methods.odours.deciders import (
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
from streetnose.trainer.methods.odours.steps import ClassSpace, Compression, Standardizer

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_WINDOWS_A_CURVE = 5  # the paper's window is 400 of 2,000 instants


def recipe(name: str, width: int, instants: int, sizes: Sizes) -> Any:
    """For rows of `width` columns, of which each sensor has `instants`."""
    if name == "cosine-lda":
        return make_pipeline(ClassSpace(instants, 5, 0.05), NearestMean())
    if name == "kernel":
        return make_pipeline(ClassSpace(instants, 4, 10.0), KernelClassifier())
    length = min(max(round(instants / _WINDOWS_A_CURVE), 2), width)
    vectors = CompositeVectors(length if sizes.window is None else sizes.window, sizes.shift)
    composites = vectors, DiscriminantSelection(sizes.count)
    if name == "pooled-cvs":
        steps = Compression(instants), Standardizer(), *composites, CompositeLDA(16, 0.1)
        return make_pipeline(*steps, NearestNeighbour())
    if name == "svm":
        return make_pipeline(Standardizer(), PlainSVM())
    dimension = 25 if sizes.dimension is None else sizes.dimension
    projection: dict[str, list[Any]] = {
        "cvs": [*composites, CompositeLDA(dimension)],
        "lda": [FisherLDA(dimension)],
        "ff": [FeatureFeedback(dimension)],
        "cc-pca": [ComponentCorrection(dimension)],
        "cc-cpca": [ComponentCorrection(dimension, common=True)],
    }
    return make_pipeline(Standardizer(), *projection[name], NearestNeighbour())


def held_out_scores(pipeline: Any, copies: Floats, numbers: Indices, blocks: Indices) -> Floats:
    """By copy, row and class: scores from a fit of the first copy without the row's fold.

    A class that the fit never saw comes last.
    """
    found = np.empty((*copies.shape[:2], numbers.max() + 1))
    for fold in range(blocks.max() + 1):
        seen, tested = blocks != fold, np.vstack(list(copies[:, blocks == fold]))
        classes, scores = np.unique(numbers[seen]), np.zeros((len(tested), 1))
        if len(classes) > 1:
            with config_context(assume_finite=True):
                fitted = clone(pipeline).fit(copies[0, seen], numbers[seen])
                scores = fitted[-1].scores(fitted[:-1].transform(tested))
        wide = np.tile(scores.min(axis=1, keepdims=True) - 1, found.shape[2])
        wide[:, classes] = scores
        found[:, ~seen] = wide.reshape(len(copies), -1, found.shape[2])
    return found


def lowered(pipeline: Any, sharpness: float) -> list["Stage"]:
    *steps, decider = (step for _, step in pipeline.steps)
    stages = []
    for number, step in enumerate(steps):
        if isinstance(step, CompositeVectors):
            stages.append(windows_stage(*steps[number : number + 3]))
        elif not isinstance(step, DiscriminantSelection | CompositeLDA):
            stages += step.to_stages()
    return [*stages, *decider.to_stages(sharpness)]
