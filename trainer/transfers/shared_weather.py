"""Two units side by side have the same weather, so one can fill the gaps of the other."""

import numpy as np
import pandas as pd

from streetnose.trainer.data.align import complete_rows, usual_step
from streetnose.trainer.data.stream import unix_seconds

_GAP_SECONDS = 900


def with_weather_of(
    master: pd.DataFrame, unit: pd.DataFrame, weather: list[int], memory: pd.Timedelta
) -> pd.DataFrame:
    """The unit's log, with the same past weather as the master's.

    A unit that was just switched on has no weather memory while its master has. So the master's
    weather, moved to the unit's level, fills the time before the unit's log and its gaps. What the
    unit logged before the master began is dropped.
    """
    unit = unit.loc[master.index[0] : master.index[-1]]
    own, theirs = (complete_rows(table.iloc[:, weather]) for table in (unit, master))
    if not weather or own.empty or theirs.empty:
        return unit
    theirs = theirs.loc[own.index[0] - memory : own.index[-1]]
    own_times, their_times = unix_seconds(own.index), unix_seconds(theirs.index)
    at = np.searchsorted(own_times, their_times)
    gaps = np.diff(own_times, prepend=-np.inf)[at]
    needed = (gaps > max(_GAP_SECONDS, 2 * usual_step(own.index))) & (own_times[at] != their_times)
    if not needed.any():
        return unit
    filler = np.full((needed.sum(), unit.shape[1]), np.nan)
    for column, mine, masters in zip(weather, own.to_numpy().T, theirs.to_numpy().T, strict=True):
        apart = mine - np.interp(own_times, their_times, masters)
        filler[:, column] = masters[needed] + np.interp(their_times[needed], own_times, apart)
    filled = pd.DataFrame(filler, theirs.index[needed], unit.columns)
    return pd.concat([unit.dropna(subset=own.columns), filled]).sort_index()
