"""Find the large products of a model that can be taken in 32 bits.

One prediction by a wide model waits for its matrices to come from memory, so half the bytes take
half the time. Everything around those products stays in 64 bits.
"""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from streetnose.edge.core.engine import Engine
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import NarrowMatrix, from_matrix, gaussian_to
from streetnose.protocol.model import Matrix, Model

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_FEWEST_COLUMNS, _FEWEST_CELLS = 100, 2**15
# The rounding error of a dot product, for each root of its length, as a share of the result.
_ROUNDING = 2.0**-24 / 6
_TOLERANCE = 2e-5  # of a kernel sum's spread
_PROBES = 32


def quick_predictor(model: Model) -> Predictor:
    return Predictor(model, numpy_ops, model.runner or Engine(narrowed(model), numpy_ops))


def narrowed(model: Model) -> Model:
    """The same model, with those matrices marked. A classifier's close calls keep all 64 bits."""
    if model.classes:
        return model
    chains = {name: [_stage(own, name) for own in stages] for name, stages in model.chains.items()}
    return Model(model.header, chains, model.id)


def _stage(stage: "Stage", chain: str) -> "Stage":
    key = {"rbf": "vectors", "affine": "weights"}.get(stage["kind"], "")
    matrix = stage.get(key)
    if not _is_large(matrix):
        return stage
    # The uncertainty is a length, in which no large terms cancel.
    is_safe = _bears_rounding(stage) if key == "vectors" else chain == "uncertainty"
    marked = NarrowMatrix(matrix.rows, matrix.columns, matrix.values)
    return stage | {key: marked} if is_safe else stage


def _is_large(matrix: object) -> TypeGuard[Matrix]:
    return (
        isinstance(matrix, Matrix)
        and matrix.values.typecode != "d"
        and matrix.columns >= _FEWEST_COLUMNS
        and len(matrix.values) >= _FEWEST_CELLS
    )


def _bears_rounding(rbf: "Stage") -> bool:
    """A sum of kernels with large weights of both signs magnifies each one's error."""
    vectors, weights, gamma = from_matrix(rbf["vectors"]), from_matrix(rbf["weights"]), rbf["gamma"]
    probes = vectors[:: -(-len(vectors) // _PROBES)]
    kernels = gaussian_to(vectors, gamma)(probes)
    errors = kernels * (2 * gamma * _ROUNDING * vectors.shape[1] ** 0.5) * (probes @ vectors.T)
    worst = np.sqrt(errors**2 @ weights.T**2).max(axis=0)
    return bool((worst <= _TOLERANCE * (kernels @ weights.T).std(axis=0)).all())
