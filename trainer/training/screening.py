"""Keep start-up transients and glitches out of training."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.least_squares import linear
from streetnose.trainer.methods.lowering import run_stages

log = logging.getLogger(__name__)

Flags = NDArray[np.bool_]

_USUAL_SHARES = (0.02, 0.98)
_MIN_TRUSTED = 12
_MISS = 3  # times the usual error


def wild_rows(table: pd.DataFrame, widths: float) -> Flags:
    """The rows with a value that is so many widths outside its column's usual range."""
    values = table.to_numpy()
    if not len(values):
        return np.zeros(0, dtype=bool)
    low, high = np.quantile(values[:: max(1, len(values) // 9973)], _USUAL_SHARES, axis=0)
    margin = np.where(high > low, widths * (high - low), np.inf)
    return np.asarray(((values < low - margin) | (values > high + margin)).any(axis=1))


def unexplained(X: pd.DataFrame, y: pd.Series, suspect: Flags) -> Flags:
    """The suspect intervals that a line fitted to the others misses badly.

    The other suspects stay: a log may start long after its sensors did, and a real plume is the
    most useful hour of all.
    """
    trusted = ~suspect
    if trusted.all() or trusted.sum() < _MIN_TRUSTED:
        return np.zeros_like(suspect)
    rows, values = X.to_numpy(), y.to_numpy()
    line = linear(rows[trusted], values[trusted])
    usual = rmse(values[trusted] - line.held_out)
    missed: Flags = suspect & (abs(values - run_stages(line.stages, rows)[:, 0]) > _MISS * usual)
    if missed.any():
        first = y.index[missed][0].strftime("%Y-%m-%d %H:%M")
        log.warning(
            "left out %d intervals with a glitch or unsettled sensors, the first at %s UTC",
            *(missed.sum(), first),
        )
    return missed
