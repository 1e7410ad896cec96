"""A simulated co-location: street air, and units with two electrochemical cells that breathe it."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from streetnose.edge.linux.numpy_ops import Floats

_START = "2024-05-01"


def simulate_colocation(
    days: float = 14,
    units: int = 1,
    seed: int = 0,
    period: float = 60.0,
    heat_from_day: float | None = None,
) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """Return each unit's log and the reference, indexed by UTC time, a row every `period` seconds.

    A log has the working and auxiliary electrodes of an NO2 and an OX cell in millivolts,
    temperature and humidity. Units differ in gain, offset, cross-sensitivity, response to
    temperature, slow response to humidity, drift and noise. From `heat_from_day` on, the air
    warms by 10 °C within a day or so, and dries.
    """
    air_seed, *unit_seeds = np.random.SeedSequence(seed).spawn(1 + units)
    hours = np.arange(round(days * 86400 / period)) * period / 3600
    times = pd.date_range(_START, periods=len(hours), freq=pd.Timedelta(seconds=period), tz="UTC")
    signals = _Signals(np.random.default_rng(air_seed), hours)
    air = signals.air(heat_from_day).set_axis(times.rename("time"))
    logs = [_unit(_Signals(np.random.default_rng(own), hours), air) for own in unit_seeds]
    noise = signals.random.normal(0, 0.3, (len(air), 2))
    return logs, air[["no2_ppb", "o3_ppb"]] + noise


class _Signals:
    """Random signals over a span of hours."""

    def __init__(self, random: np.random.Generator, hours: Floats) -> None:
        self.random = random
        self.hours = hours
        self._step = hours[1] - hours[0]

    def lagged(self, signal: Floats, hours: float) -> Floats:
        decay = np.exp(-self._step / hours)
        return np.asarray(lfilter([1 - decay], [1, -decay], signal - signal[0]) + signal[0])

    def wander(self, hours: float) -> Floats:
        """Noise of unit variance that forgets its past in about so many hours."""
        decay = np.exp(-self._step / hours)
        pushes = self.random.normal(0, np.sqrt(1 - decay**2), len(self.hours))
        return self.lagged(lfilter([1], [1, -decay], pushes), hours / 20)

    def air(self, heat_from_day: float | None) -> pd.DataFrame:
        hour = self.hours % 24
        sun = np.cos(2 * np.pi * (hour - 14) / 24)
        temperature = 16 + (5 + self.wander(36)) * sun + 3 * self.wander(72) + 0.5 * self.wander(1)
        if heat_from_day is not None:
            temperature += self.lagged(np.where(self.hours > 24 * heat_from_day, 10.0, 0.0), 12)
        dryness = 0.55 * (temperature - 16) / 5 + 0.6 * self.wander(20) + 0.25 * self.wander(1.5)
        traffic = np.exp(-(((hour - 8) / 1.5) ** 2)) + 0.9 * np.exp(-(((hour - 18) / 2) ** 2))
        no2 = (9 + 14 * traffic) * np.exp(0.35 * self.wander(18) + 0.25 * self.wander(1))
        ozone = np.maximum(34 + 12 * sun + 7 * self.wander(30) - 0.7 * no2, 0.5)
        humidity = 15 + 83 / (1 + np.exp(dryness - 0.3))
        return pd.DataFrame(
            {"no2_ppb": no2, "o3_ppb": ozone, "temperature": temperature, "humidity": humidity}
        )


def _unit(signals: _Signals, air: pd.DataFrame) -> pd.DataFrame:
    normal, uniform, count = signals.random.normal, signals.random.uniform, len(air)
    no2, ozone, temperature, humidity = air.to_numpy().T
    log = {}
    for cell, ozone_share in (("no2", uniform(0.02, 0.12)), ("ox", uniform(0.9, 1.1))):
        gain = normal(0.25, 0.03) * (1 + 0.004 * (temperature - 20))  # mV per ppb
        zero = uniform(1.5, 3) * np.exp((temperature - 20) / uniform(11, 16))
        soaking = uniform(0.15, 0.25) * (humidity - signals.lagged(humidity, uniform(1.5, 4)))
        drift = normal(0, 0.02) * signals.hours / 24 + 0.1 * signals.wander(48)
        working = gain * (no2 + ozone_share * ozone) + zero + soaking + drift
        log[f"{cell}_we_mv"] = normal(290, 15) + working + normal(0, 0.4, count)
        log[f"{cell}_aux_mv"] = normal(290, 15) + uniform(0.5, 0.8) * zero + normal(0, 0.4, count)
    log["temperature"] = temperature + normal(1, 0.4) + normal(0, 0.04, count)
    log["humidity"] = np.clip(humidity + normal(-2, 1.5) + normal(0, 0.1, count), 0, 100)
    return pd.DataFrame(log, air.index).round(3)
