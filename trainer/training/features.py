"""Plan a stream model's feature stages, and run them as a node would."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.core.engine import Chain
from streetnose.edge.core.quality import SensorWatch
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.protocol.durations import format_duration
from streetnose.trainer.data import names
from streetnose.trainer.data.stream import elapsed_column

if TYPE_CHECKING:
    from streetnose.edge.interfaces import Runner
    from streetnose.protocol.model import Stage


MEMORY_SECONDS = (600, 3600, 21600)

_ANY_VALUE = (-1e15, 1e15)
_POSSIBLE_CELSIUS = (-90.0, 80.0)
_HEADROOM_CELSIUS = 50.0  # above a hot training range, or one in °F that is not labelled so
_POSSIBLE_HUMIDITY = (-10.0, 120.0)


@dataclass(frozen=True)
class Features:
    stages: list["Stage"]
    names: list[str]
    sets: dict[str, list[int]]  # nested sets of columns, the plainest first
    weather: list[int]  # the columns that owe nothing to a gas sensor
    gas: list[int]  # the gas sensors' channels, or all channels if there are none

    def compute(self, channels: pd.DataFrame) -> pd.DataFrame:
        chain = Chain(numpy_ops, self.stages, channels.shape[1])
        return pd.DataFrame(follow(chain, channels), channels.index, self.names, copy=False)

    def watch(self, channels: pd.DataFrame, period: float) -> NDArray[np.intp]:
        """Each row's quality flags, as far as they need no model."""
        return follow(SensorWatch(numpy_ops, self.gas, period), channels)[:, 0].astype(np.intp)


def plan_features(
    channels: pd.DataFrame, temperature: str | None, humidity: str | None, derived: bool
) -> Features:
    """The channels themselves and, if `derived`, what temperature and humidity allow."""
    labels = list(channels.columns)
    limits = np.tile(_ANY_VALUE, (len(labels), 1))
    weather = [
        i for i, n in enumerate(labels) if names.is_weather(n) or n in (temperature, humidity)
    ]
    remembered = [labels.index(name) for name in (temperature, humidity) if name]
    sets = {"channels": list(range(len(labels)))}
    stages: list[Stage] = []

    is_percent = humidity is not None and 0 < channels[humidity].median() <= 110
    if humidity and is_percent:
        limits[labels.index(humidity)] = _POSSIBLE_HUMIDITY
    if temperature and (to_celsius := _celsius_scale(channels[temperature])):
        gain, offset = to_celsius
        warm = channels[temperature].quantile(0.98) * gain + offset
        possible = np.maximum(_POSSIBLE_CELSIUS, (-np.inf, warm + _HEADROOM_CELSIUS))
        limits[labels.index(temperature)] = (possible - offset) / gain
        if derived:
            columns = remembered[: 1 + is_percent]
            stages.append({"kind": "vapour", "columns": columns, "gain": gain, "offset": offset})
            labels += ["(saturation pressure)", "(absolute humidity)"][: len(columns)]
            remembered += [len(labels) - 1] if is_percent else []
            sets["vapour"] = list(range(len(labels)))
    if derived and remembered:
        stages.append({"kind": "memory", "columns": remembered, "seconds": list(MEMORY_SECONDS)})
        labels += [
            f"{labels[i]} - {format_duration(s)} mean" for s in MEMORY_SECONDS for i in remembered
        ]
        sets["memory"] = list(range(len(labels)))

    gate = {"kind": "limits", "low": to_matrix(limits[:, 0]), "high": to_matrix(limits[:, 1])}
    gas = [i for i in sets["channels"] if i not in weather] or sets["channels"]
    weather += range(channels.shape[1], len(labels))
    return Features([gate, *stages], labels, sets, weather, gas)


def find_weather(channels: list[str]) -> tuple[str | None, str | None]:
    """The first channel that is named like a temperature, and like a humidity."""

    def first(matches: Callable[[str], bool]) -> str | None:
        return next(filter(matches, channels), None)

    return first(names.is_temperature), first(names.is_humidity)


def _celsius_scale(temperature: pd.Series) -> tuple[float, float] | None:
    """The gain and offset that give °C, or None for a raw signal."""
    middle = temperature.median()
    if names.is_fahrenheit(str(temperature.name)):
        return 5 / 9, -160 / 9
    if -60 <= middle <= 120:
        return 1.0, 0.0
    return (1.0, -273.15) if 230 <= middle <= 330 and temperature.quantile(0.02) > 200 else None


def follow(runner: "Runner", channels: pd.DataFrame, with_channels: bool = False) -> Floats:
    """Run a log's rows in order, from a fresh start."""
    state = np.zeros((1, runner.state_size))

    def advance(block: Floats, elapsed: Floats) -> Floats:
        nonlocal state
        result, state = runner.step(block, elapsed, state)
        return np.hstack([block, result]) if with_channels else np.asarray(result)

    return numpy_ops.in_chunks(advance, channels.to_numpy(), elapsed_column(channels.index))
