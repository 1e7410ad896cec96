"""Two units side by side have the same weather, which can fill a gap and check a clock."""

import numpy as np
import pandas as pd

from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Grid, usual_step
from streetnose.trainer.data.stream import unix_seconds

_GAP_SECONDS = 900
_MAX_SHIFT_SECONDS = 14 * 3600
_MIN_CHANGES, _MAX_INTERVALS = 8, 2_000
_IN_STEP, _MUCH_BETTER = 0.9, 0.3  # a correlation, and a share of what it lacks of 1


def with_weather_of(
    master: pd.DataFrame, unit: pd.DataFrame, weather: list[int], memory: pd.Timedelta
) -> pd.DataFrame:
    """The unit's log, with the same past weather as the master's.

    A unit that was just switched on has no weather memory while its master has. So the master's
    weather, moved to the unit's level, fills the time before the unit's log and its gaps. What the
    unit logged before the master began is dropped.
    """
    unit = unit.loc[master.index[0] : master.index[-1]]
    own, theirs = (table.iloc[:, weather].dropna() for table in (unit, master))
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


def check_same_hours(own: pd.Series, theirs: pd.Series, name: str, grid: Grid) -> None:
    """Stop if two logs' means of a weather channel agree far better with one shifted in time."""
    if own.empty or theirs.empty:
        return
    reach = int(_MAX_SHIFT_SECONDS // grid.seconds)
    steps = np.round((unix_seconds(own.index) - grid.phase) / grid.seconds)[-_MAX_INTERVALS:]
    their_steps = np.round((unix_seconds(theirs.index) - grid.phase) / grid.seconds)
    values, their_values = own.to_numpy()[-_MAX_INTERVALS:], theirs.to_numpy()

    def agreement(shift: int) -> float:
        places = np.minimum(np.searchsorted(their_steps, steps - shift), len(their_steps) - 1)
        both = their_steps[places] == steps - shift
        changes = np.diff([values[both], their_values[places[both]]])
        usable = both.sum() > _MIN_CHANGES and changes.std(axis=1).all()
        return float(np.corrcoef(changes)[0, 1]) if usable else np.nan

    if not (unshifted := agreement(0)) < _IN_STEP:
        return
    scores = [agreement(shift) for shift in range(-reach, reach + 1)]
    if np.nanmax(scores) > _IN_STEP and 1 - np.nanmax(scores) < _MUCH_BETTER * (1 - unshifted):
        shift = int(np.nanargmax(scores)) - reach
        raise StreetnoseError(
            f"the unit's clock looks {format_duration(abs(shift) * grid.seconds)} "
            f"{'ahead of' if shift > 0 else 'behind'} the master's, to judge by their "
            f"{name!r}; correct its times"
        )
