"""Where sniffs are compared. Each space gives a training row a mean squared length of 1."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.lowering import affine_stage, in_32_bits, run_stages
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_MAX_FIT = 0.99  # so that one lucky sensor cannot silence all the others
_MAX_DIRECTIONS = 64
_KNEE = 0.2  # of a sensor's usual response; the compression is linear below it
_WITHIN_FLOOR = 1.0  # of the mean variance within the classes


def concentration_space(X: Floats, Y: Floats, instants: int) -> list["Stage"]:
    """Each sensor, weighted by its signal to noise in the target."""
    scaling = Scaling.of(X, instants)
    curves = scaling.apply(X).reshape(len(X), -1, instants)
    target = Scaling.of(Y).apply(Y)[:, 0]
    explained = ((np.tensordot(target, curves, 1) / len(X)) ** 2).mean(axis=1)
    explained = np.clip(explained, 1 / len(X), _MAX_FIT)
    weights = (explained / (1 - explained)).repeat(instants)
    return [Scaling(scaling.centre, scaling.gain * np.sqrt(weights / weights.sum())).to_stage()]


def class_space(X: Floats, Y: Floats, instants: int) -> list["Stage"]:
    """The main directions of the data, each shrunk by how much it varies within the classes.

    The responses are compressed first, since a gas's concentration changes them by a factor.
    """
    sizes = np.median(abs(X), axis=0).reshape(-1, instants).max(axis=1)
    sizes = np.where(
        sizes > 0, sizes, abs(X).mean(axis=0).reshape(-1, instants).max(axis=1) + 1e-30
    )
    knee = Scaling(np.zeros(X.shape[1]), 1 / (_KNEE * sizes.repeat(instants)))
    compression = [knee.to_stage(), {"kind": "compress"}]
    X = run_stages(compression, X)
    scaling = Scaling.of(X, instants)
    inputs = scaling.apply(X)
    main = main_directions(inputs, _MAX_DIRECTIONS)[1]
    inputs = inputs @ main.T
    within = inputs - Y @ (Y.T @ inputs / np.maximum(Y.sum(axis=0), 1)[:, None])
    variances, directions = np.linalg.eigh(within.T @ within / len(X))
    whitening = directions / np.sqrt(abs(variances) + _WITHIN_FLOOR * variances.mean() + 1e-9)
    length = np.sqrt(np.mean(np.sum((inputs @ whitening) ** 2, axis=1))) or 1.0
    return [*compression, scaling.to_stage(), affine_stage(in_32_bits(whitening.T @ main / length))]


def main_directions(centred: Floats, limit: int) -> tuple[Floats, Floats]:
    """The largest variances, rising, and their directions as rows."""
    rows, columns = centred.shape
    if columns <= max(rows, limit):
        variances, directions = np.linalg.eigh(centred.T @ centred / rows)
        return variances[-limit:], directions.T[-limit:]
    variances, mixtures = np.linalg.eigh(centred @ centred.T / rows)
    directions = mixtures.T[-limit:] @ centred
    kept = variances[-limit:] >= 1e-12 * variances[-1]
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return variances[-limit:][kept], (directions / np.maximum(lengths, 1e-300))[kept]
