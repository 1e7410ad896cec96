"""How unlike all of training a sniff is, on a scale where 1 is the edge of what is known."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, distances_to, from_matrix, to_matrix
from streetnose.trainer.methods.folds import Indices, at_most
from streetnose.trainer.methods.lowering import in_32_bits, run_stages
from streetnose.trainer.methods.odours.space import class_space

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# Shares of the held-out sniffs. They and the allowance aim above 95%, since sniffs are few.
_KNOWN, _KNOWN_IN_A_FOLD = 0.97, 0.95
_ALLOWANCE = 1.05
_COSINES, _SHRINKAGE = 4, 10.0
_NEIGHBOURS, _MAX_VECTORS = 3, 2_000
_MAX_WIDENING = 1.5


def novelty_stages(X: Floats, numbers: Indices, blocks: Indices, instants: int) -> list["Stage"]:
    """The distance to a training sniff counts by how far apart the sniffs around that one lie."""
    held_out = np.empty(len(X))
    for fold in range(blocks.max() + 1):
        seen = blocks != fold
        held_out[~seen] = run_stages(_stages(X[seen], numbers[seen], instants, 1.0), X[~seen])[:, 0]
    edge = np.quantile(held_out, min(1, _KNOWN * (1 + 1 / len(X))), method="higher")
    # A fold may be a whole unit or day, and the next one may be as odd as the oddest so far.
    folds = (np.quantile(held_out[blocks == fold], _KNOWN_IN_A_FOLD) for fold in np.unique(blocks))
    return _stages(X, numbers, instants, _ALLOWANCE * max(edge, *folds, 1e-3))


def knowing(stages: list["Stage"], samples: Floats) -> list["Stage"]:
    """The same stages for another unit, to which its samples and their like are known too."""
    *space, last = stages
    vectors, reach = from_matrix(last["vectors"]), from_matrix(last["reach"])[0]
    widening = np.clip(np.quantile(run_stages(stages, samples), 0.9), 1, _MAX_WIDENING)
    added = in_32_bits(run_stages(space, samples))
    reaches = [widening * reach, np.maximum(_spacing(added), widening * np.median(reach))]
    return [*space, _remoteness(np.vstack([vectors, added]), np.concatenate(reaches))]


def _stages(X: Floats, numbers: Indices, instants: int, edge: float) -> list["Stage"]:
    numbers = np.unique(numbers, return_inverse=True)[1]
    space = class_space(X, numbers, instants, _COSINES, _SHRINKAGE)
    vectors = in_32_bits(run_stages(space, X[at_most(len(X), _MAX_VECTORS)]))
    spacing = _spacing(vectors)
    return [*space, _remoteness(vectors, edge * (spacing + np.median(spacing) + 1e-3))]


def _spacing(vectors: Floats) -> Floats:
    """Each one's mean distance to its nearest few others."""
    count = min(_NEIGHBOURS, len(vectors) - 1)
    squares = np.partition(distances_to(vectors)(vectors), count, axis=1)[:, : count + 1]
    return np.asarray(np.sqrt(abs(squares)).sum(axis=1) / max(count, 1))


def _remoteness(vectors: Floats, reach: Floats) -> "Stage":
    return {
        "kind": "remoteness",
        "vectors": to_matrix(vectors),
        "squares": to_matrix((vectors**2).sum(axis=1)),
        "reach": to_matrix(reach),
    }
