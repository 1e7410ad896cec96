"""The space in which odours are compared."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import affine_stage, in_32_bits, run_stages
from streetnose.trainer.methods.scaling import Scaling, check_instants
from streetnose.trainer.methods.spaces import main_directions

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_KNEE = 0.2  # of a sensor's usual response; the compression is linear below it
_MAX_DIRECTIONS = 80


def compression(X: Floats, instants: int) -> list["Stage"]:
    """A gas's concentration changes the responses by a factor, which this makes a shift."""
    check_instants(instants, X)
    usual, mean = (
        f(abs(X), axis=0).reshape(-1, instants).max(axis=1) for f in (np.median, np.mean)
    )
    sizes = np.where(usual > 0, usual, np.where(mean > 0, mean, 1))
    gains = in_32_bits(1 / (_KNEE * sizes.repeat(instants)))
    return [Scaling(np.zeros(X.shape[1]), gains).to_stage(), {"kind": "compress"}]


def class_space(
    X: Floats, numbers: Indices, instants: int, cosines: int, shrinkage: float
) -> list["Stage"]:
    """It gives a training row a mean squared length of 1."""
    stages = compression(X, instants)
    X = run_stages(stages, X)
    later = [Scaling.of(X, instants).to_stage()]
    if cosines < instants:
        shapes = np.cos(np.outer(np.arange(cosines), np.arange(instants) + 0.5) * np.pi / instants)
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
        later.append({"kind": "project", "weights": to_matrix(shapes)})
    X = run_stages(later, X)

    main = main_directions(X, _MAX_DIRECTIONS)[1]
    within = (X - class_means(X, numbers)[numbers]) @ main.T
    variances, directions = np.linalg.eigh(within.T @ within / len(X))
    floor = shrinkage * variances.sum() / min(X.shape[1], _MAX_DIRECTIONS) + 1e-9
    weights = (directions / np.sqrt(abs(variances) + floor)).T @ main
    length = np.sqrt(np.mean(np.sum((X @ weights.T) ** 2, axis=1))) or 1.0
    return [*stages, *later, affine_stage(in_32_bits(weights / length))]


def discriminants(between: Floats, within: Floats) -> tuple[Floats, Floats]:
    """The ratios of the two variances, falling, and their directions as rows, white within."""
    # Not by scipy, whose threads would contend with numpy's.
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    ratios, directions = np.linalg.eigh(whitening @ between @ whitening.T)
    return ratios[::-1], directions.T[::-1] @ whitening


def class_means(X: Floats, numbers: Indices) -> Floats:
    """For classes that are numbered from 0, with none left out."""
    members = np.eye(numbers.max() + 1)[numbers].T
    return np.asarray(np.tensordot(members / members.sum(axis=1, keepdims=True), X, 1))
