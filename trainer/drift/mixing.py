"""Each node beside the fleet, day by day, in the hours when the air is well mixed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats

MIN_NODES = 3
MIN_HOURS = 4  # well-mixed ones, for a node's day to count

_CORE_SHARE = 0.75  # of the hours of the most complete node


@dataclass(frozen=True)
class Days:
    """Arrays are by node and day, and NaN where a node's day does not count."""

    starts: pd.DatetimeIndex
    excess: Floats  # of the node over the fleet
    level: Floats  # of the fleet, in the hours that the node has
    spread: Floats  # between the nodes, in those hours
    values: Floats  # by node, day and hour
    fleet: Floats  # by day and hour

    @classmethod
    def of(cls, hourly: pd.DataFrame, trusted: NDArray[np.bool_]) -> "Days":
        """Only the `trusted` nodes make up the fleet, in the hours that have enough of them."""
        times = pd.DatetimeIndex(hourly.index)
        day, starts = pd.factorize(times.floor("D"), sort=True)
        values = np.full((hourly.shape[1], len(starts), 24), np.nan)
        values[:, day, times.hour] = hourly.to_numpy(float, na_value=np.nan).T
        values[np.isinf(values)] = np.nan
        # A node that holds still all day says nothing of the air, and would steady the median.
        values[np.fmax.reduce(values, axis=2) == np.fmin.reduce(values, axis=2)] = np.nan
        values[:, np.isfinite(values).sum(axis=0) < MIN_NODES] = np.nan

        # The spread is that of the nodes that stay, or it would jump when others join.
        present = np.isfinite(values).sum(axis=(1, 2)) * trusted
        core = _preferring(_preferring(values, trusted), present >= _CORE_SHARE * present.max())
        middle = _median(core, 0)
        spread = _median(np.abs(core - middle), 0)
        # Less each node's usual excess, so that the level stays put when a busy street drops out.
        usual = _median((values - middle).reshape(len(values), -1), 1)
        fleet = _median(_preferring(values, trusted) - usual[:, None, None], 0)

        # Mixed air is told by agreement, since it is low in NO2 but high in O3. The hours beside
        # one count too, or it would be picked for its lucky noise.
        around = pd.Series(spread.ravel()).rolling(5, center=True, min_periods=1).mean()
        unmixed = np.where(np.isnan(spread), np.nan, around.to_numpy().reshape(spread.shape))
        used = np.isfinite(values) & (unmixed <= _median(unmixed, 1)[:, None])
        hours = used.sum(axis=2)

        def daily(by_hour: Floats) -> Floats:
            totals = np.where(used, by_hour, 0).sum(axis=2)
            return np.asarray(totals / np.where(hours >= MIN_HOURS, hours, np.nan))

        excess = daily(values - fleet)
        return cls(pd.DatetimeIndex(starts), excess, daily(fleet), daily(spread), values, fleet)


def _preferring(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """The other nodes are blanked, in the hours that can spare them."""
    enough = np.isfinite(values[chosen]).sum(axis=0) >= MIN_NODES
    return values if chosen.all() else np.where(~chosen[:, None, None] & enough, np.nan, values)


def _median(values: Floats, axis: int) -> Floats:
    """As nanmedian, but many times quicker, and silent where all are NaN."""
    ordered, count = np.sort(values, axis), np.isfinite(values).sum(axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2))
    return np.asarray((low + high).squeeze(axis) / 2)
