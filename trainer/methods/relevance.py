"""Ridge regression that learns a penalty for each input, with errors that persist in time."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices

_ITERATIONS = 30
# A weak prior on each weight's variance, so that no input is switched off for good.
_PRIOR_COUNT, _PRIOR_VARIANCE = 0.05, 0.01


def relevance_ridge(
    X: Floats, y: Floats, blocks: Indices, positions: Floats, persistence: float
) -> Floats:
    """Lines as `least_squares` gives them, from standardized X and y.

    The penalties maximise the evidence (automatic relevance determination, by MacKay's updates).
    One shared penalty cannot serve here: it would have to be small to keep the difference of two
    nearly equal electrodes, and large to silence the inputs that say nothing.

    Errors that lie k positions apart are taken to have the correlation `persistence ** k`. Then
    slow drift costs little, and the weights come from how things change from hour to hour.
    """
    folds = [blocks != fold for fold in range(blocks[-1] + 2)]
    table = np.column_stack([X, y])
    moments = np.array([centred_moments(table[k], positions[k], persistence)[0] for k in folds])
    weights = _maximise_evidence(moments, np.array([kept.sum() for kept in folds]))
    biases = [np.mean(y[kept] - X[kept] @ w) for kept, w in zip(folds, weights, strict=True)]
    return np.column_stack([weights, biases])


def centred_moments(table: Floats, positions: Floats, persistence: float) -> tuple[Floats, Floats]:
    """The table's cross products and its centre, with its rows' errors made independent."""
    rows = np.column_stack([table, np.ones(len(table))])
    carried = (persistence ** np.diff(positions))[:, None]
    rows[1:] = (rows[1:] - carried * rows[:-1]) / np.sqrt(1 - carried**2)
    products = rows.T @ rows
    centre = products[:-1, -1] / products[-1, -1]
    return products[:-1, :-1] - np.outer(centre, products[:-1, -1]), centre


def _maximise_evidence(moments: Floats, counts: Indices) -> Floats:
    """The weights of all folds at once."""
    gram, cross, total = moments[:, :-1, :-1], moments[:, :-1, -1], moments[:, -1, -1]
    diagonal = np.arange(gram.shape[1])
    penalty = np.ones_like(cross)
    noise = np.full((len(moments), 1), 0.1)
    for _ in range(_ITERATIONS):
        ridge = np.maximum(penalty * noise, 1e-10 * counts[:, None])
        system = gram.copy()
        system[:, diagonal, diagonal] += ridge
        inverse = np.linalg.inv(system)
        weights: Floats = (inverse @ cross[:, :, None])[:, :, 0]
        determined = np.clip(1 - ridge * inverse[:, diagonal, diagonal], 0, 1)
        penalty = (determined + _PRIOR_COUNT) / (weights**2 + _PRIOR_COUNT * _PRIOR_VARIANCE)
        squared_error = total - np.sum(weights * (cross + ridge * weights), axis=1)
        freedom = np.maximum(counts - 1 - determined.sum(axis=1), 1)
        noise = (np.maximum(squared_error, 0) / freedom)[:, None]
    return weights
