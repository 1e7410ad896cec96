"""Calibrated hourly values of a healthy fleet that is spread over a town's streets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats

EPISODE_DAYS = 5


def simulate_streets(
    nodes: int = 30, days: int = 60, seed: int = 0, episodes: Sequence[int] = (), gas: str = "no2"
) -> pd.DataFrame:
    """NO2 or O3 in µg/m³, a column for each node. `episodes` are the days on which one starts."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2026-03-02", periods=24 * days, freq="h", tz="UTC", name="time")
    hour, elapsed = times.hour.to_numpy()[:, None], np.arange(len(times))[:, None] / 24

    def wander(hours: float, count: int = 1) -> Floats:
        """Noise of unit variance that forgets itself in about so many hours."""
        kept, values = np.exp(-1 / hours), rng.normal(size=(len(times), count))
        for row in range(1, len(times)):
            values[row] = kept * values[row - 1] + np.sqrt(1 - kept**2) * values[row]
        return values

    episode = np.zeros_like(elapsed)
    for start in episodes:
        episode += np.sin(np.pi * np.clip((elapsed - start) / EPISODE_DAYS, 0, 1)).clip(0) ** 0.5
    afternoon = np.cos(2 * np.pi * (hour - 14) / 24)
    wind = np.exp(0.45 * wander(36) + 0.25 * afternoon)
    background = 14 * np.exp(0.3 * wander(48)) / wind**0.3 * (1 + 1.5 * episode)

    rush = np.exp(-(((hour - 8) / 2) ** 2)) + np.exp(-(((hour - 17) / 2.5) ** 2))
    traffic = (0.5 + 0.35 * afternoon + rush) * np.where(times.day_of_week < 5, 1, 0.6)[:, None]
    busyness = 8 * rng.lognormal(0, 0.7, nodes)
    # A street fills or is flushed by the wind's direction, and each faces its own way.
    canyon = 1 + 0.3 * np.cos(1.5 * wander(48) + rng.uniform(0, 2 * np.pi, nodes))
    street = busyness * traffic * canyon * np.exp(0.2 * wander(3, nodes))
    street *= (1 + 2 * episode) / (0.3 + 0.7 * wind)
    # Exhaust adds NO2 and uses up O3.
    air = {"no2": background + street, "o3": 4 * background * np.exp(-street / 40)}[gas]

    warmth = 3 * afternoon + 4 * wander(96)
    values = rng.normal(1, 0.05, nodes) * air + rng.normal(0, 1.5, nodes)
    values += rng.normal(0, 0.15, nodes) * warmth + 0.7 * wander(72, nodes)
    values += 2 * rng.normal(size=values.shape)
    values[rng.random(values.shape) < 0.03] = np.nan
    return pd.DataFrame(values, times, [f"node{number:02d}" for number in range(nodes)])


def drifted(
    values: pd.Series, day: float, offset: float = 0.0, gain: float = 1.0, ramp_days: float = 0.0
) -> pd.Series:
    """A node's hourly values with a drift from that day: at once, or growing over `ramp_days`."""
    share = np.clip((np.arange(len(values)) + 1 - 24 * day) / max(24 * ramp_days, 1), 0, 1)
    return values.mul(1 + (gain - 1) * share).add(offset * share)
