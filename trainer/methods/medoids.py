"""The default choice of samples. It needs numpy alone, which spares a command a second."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, distances_to
from streetnose.trainer.methods.folds import Indices, at_most

MAX_ROWS = 3_000


def medoids(X: Floats, count: int, max_rows: int = MAX_ROWS) -> Indices:
    """Always the row that most lowers the summed distance of all to their nearest chosen row."""
    rows = at_most(len(X), max(max_rows, count))
    if len(rows) > max_rows:
        return rows
    centred = X[rows] - X[rows].mean(axis=0)
    distances = distances_to(centred)(centred)
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    chosen = [int(distances.sum(axis=0).argmin())]
    nearest = distances[chosen[0]].copy()
    totals = np.minimum(distances, nearest[:, None]).sum(axis=0)
    while len(chosen) < count:
        totals[chosen[-1]] = np.inf
        chosen.append(int(totals.argmin()))
        # Only the rows that it brings nearer change any total.
        moved = np.flatnonzero(distances[chosen[-1]] < nearest)
        reach = np.minimum(distances[moved], nearest[moved, None])
        nearest[moved] = distances[chosen[-1], moved]
        totals -= reach.sum(axis=0)
        totals += np.minimum(reach, nearest[moved, None], out=reach).sum(axis=0)
    return rows[chosen]
