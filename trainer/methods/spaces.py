"""The space in which concentrations are compared, and the main directions of any data."""

from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_MAX_FIT = 0.99  # so that one lucky sensor cannot silence all the others


def concentration_space(X: Floats, y: Floats, instants: int) -> list["Stage"]:
    """Each sensor, weighted by its signal to noise in the target. A row has a mean length of 1."""
    scaling = Scaling.of(X, instants)
    curves = scaling.apply(X).reshape(len(X), -1, instants)
    target = (y - y.mean()) / (y.std() or 1)
    explained = ((np.tensordot(target, curves, 1) / len(X)) ** 2).mean(axis=1)
    explained = np.clip(explained, 1 / len(X), _MAX_FIT)
    weights = (explained / (1 - explained)).repeat(instants)
    return [Scaling(scaling.centre, scaling.gain * np.sqrt(weights / weights.sum())).to_stage()]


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
