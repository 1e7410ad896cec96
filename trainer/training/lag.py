"""Find a reference whose clock is whole hours off the log's."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Window, at_times
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, at_most, rmse, time_blocks
from streetnose.trainer.training.samples import MIN_INTERVALS, Samples

log = logging.getLogger(__name__)

MAX_HOURS = 14  # as far as a zone is from UTC
STOPPING_GAIN, NOTED_GAIN = 0.25, 0.1

_MAX_ROWS = 1500
_KEPT_SHARE = 0.75  # of the intervals, or a shift could win by leaving out the hard ones
_CHANCE_INTERVALS = 48  # in a short log, one of the many far shifts fits well by chance
_RIDGE = 1e-3


def check_lag(
    samples: Samples,
    truth: pd.Series,
    window: Window,
    error: float,
    error_with: Callable[[pd.Series], float],
) -> None:
    """A line tries every shift, which is quick. The best is then tried with the real method."""
    if not (hours := _best_shift(samples, truth, window)):
        return
    try:
        shifted = error_with(truth.set_axis(truth.index + pd.Timedelta(hours=hours)))
    except StreetnoseError:  # too little is left
        return
    gain = 1 - shifted / error
    finding = (
        f"with the reference moved {abs(hours)} h {'later' if hours > 0 else 'earlier'}, the "
        f"validated RMSE falls by {gain:.0%}, from {error:.3g} to {shifted:.3g}"
    )
    if gain > STOPPING_GAIN:
        raise StreetnoseError(
            f"the two clocks seem to differ: {finding}. Check their zones, and whether times mark "
            f"the start or the end of an hour. Give --lag={hours}h to move it, or --lag=0 if the "
            "clocks are right"
        )
    if gain > NOTED_GAIN:
        log.warning("%s; if the clocks differ, give --lag=%dh", finding, hours)


def _best_shift(samples: Samples, truth: pd.Series, window: Window) -> int:
    if 3600 % samples.grid.seconds:
        return 0
    known = window.rows(samples.grid.means(truth.to_frame()), samples.grid.seconds).iloc[:, 0]
    table = samples.X.iloc[at_most(len(samples.X), _MAX_ROWS)]
    X, y = table.to_numpy(), samples.y[table.index].to_numpy()
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    X = np.column_stack([X, np.ones(len(X))])
    shares, shifts = {}, range(-MAX_HOURS, MAX_HOURS + 1)
    earlier = at_times(known, unix_seconds(table.index) - 3600 * np.array(shifts)[:, None])
    for hours, moved in zip(shifts, earlier, strict=True):
        both = ~np.isnan(moved)
        if hours and both.sum() >= max(_KEPT_SHARE * len(y), MIN_INTERVALS):
            errors = _held_out_errors(X[both], np.column_stack([moved, y])[both])
            shares[hours] = rmse(errors[:, 0]) / max(rmse(errors[:, 1]), 1e-12)
            shares[hours] *= 1 + (abs(hours) > 1) * _CHANCE_INTERVALS / len(y)
    best = min(shares, key=shares.__getitem__, default=0)
    return best if best and shares[best] < 1 - NOTED_GAIN / 2 else 0


def _held_out_errors(X: Floats, targets: Floats) -> Floats:
    blocks, errors = time_blocks(len(X), DEFAULT_FOLDS), np.empty_like(targets)
    gram, moments = X.T @ X + _RIDGE * np.eye(X.shape[1]), X.T @ targets
    for fold in range(DEFAULT_FOLDS):
        own, theirs = X[blocks == fold], targets[blocks == fold]
        weights = np.linalg.solve(gram - own.T @ own, moments - own.T @ theirs)
        errors[blocks == fold] = theirs - own @ weights
    return errors
