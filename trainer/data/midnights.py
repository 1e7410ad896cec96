"""A spreadsheet shows a portal's 24:00 as 00:00, and may or may not move its date on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_IN_ORDER = 0.95  # of the steps from row to row


def are_midnights(times: pd.Series) -> pd.Series:
    return times.eq(times.dt.normalize())


def midnights_end_days(wall: pd.Series, series: Iterable[pd.Series]) -> bool | None:
    """Whether each 00:00 is the end of its own date. None if the file does not show it.

    `wall` has the file's times in its order, and each of `series` some values by those times.
    """
    if are_midnights(wall.dropna()).nunique() < 2:
        return False
    if _stand_last(wall):
        return True
    # Gases move together, so a night has one vote.
    votes = np.sign(pd.concat(map(_votes, series)).groupby(level=0).sum())
    if abs(votes.sum()) > 2 * np.sqrt(np.count_nonzero(votes)):
        return bool(votes.sum() > 0)
    # A download begins at 01:00, so a midnight before that is likely to be out of place.
    return None if wall.min() == wall.min().normalize() else False


def _stand_last(wall: pd.Series) -> bool:
    """So they do until the file is sorted, by time or by anything else."""
    times = wall.dropna().drop_duplicates()
    rising = (times[~are_midnights(times)].diff().dropna() > pd.Timedelta(0)).mean()
    if not max(rising, 1 - rising) > _IN_ORDER:
        return False
    times = times if rising > _IN_ORDER else times[::-1]
    days = times.dt.normalize()
    last, first = (((times == days) & (days.shift(step) == days)).sum() for step in (1, -1))
    return bool(last > first)


def _votes(values: pd.Series) -> pd.Series:
    """1 for each midnight's value that fits better between the hours of a day later, or else -1."""
    values = values.groupby(level=0).mean()
    own = values[are_midnights(values.index.to_series())]

    def miss(times: pd.DatetimeIndex) -> Floats:
        before, after = (values.reindex(times + step).to_numpy() for step in (-_HOUR, _HOUR))
        return np.asarray(abs(own.to_numpy() - (before + after) / 2))

    times = pd.DatetimeIndex(own.index)
    return pd.Series(np.sign(miss(times) - miss(times + _DAY)), times)
