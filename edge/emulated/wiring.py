"""Emulated chips, wired as the configuration says."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from streetnose.edge.emulated.ads1x15 import EmulatedAds1x15
from streetnose.edge.emulated.bme280 import EmulatedBme280
from streetnose.edge.emulated.bus import EmulatedBus
from streetnose.edge.emulated.mcp3008 import EmulatedMcp3008
from streetnose.edge.emulated.sht4x import EmulatedSht4x
from streetnose.edge.linux.channel_config import CHIPS, Channel, by_chip

_UNWIRED: dict[int | str, float] = {"temperature": 20.0, "humidity": 50.0, "pressure": 1013.0}


class Wiring:
    """Each input gets what its channel turns back into its present value."""

    def __init__(self, channels: list[Channel], values: Callable[[], dict[str, float]]) -> None:
        self._values = values
        self.i2c = EmulatedBus({})
        self.spi: dict[str, EmulatedMcp3008] = {}
        for own in by_chip(channels):
            # Where an input serves two channels, the one against ground says what it carries.
            inputs = {c.input: c for c in sorted(own, key=lambda c: c.against is None)}
            self._add(own[0], partial(self._signal, inputs))

    def open_bus(self, channel: Channel) -> Any:
        return self.i2c if isinstance(channel.address, int) else self.spi[channel.address]

    def _add(self, first: Channel, signal: Callable[[int | str], float]) -> None:
        def weather() -> Any:
            return tuple(map(signal, CHIPS[first.chip].inputs))

        if isinstance(first.address, str):
            self.spi[first.address] = EmulatedMcp3008(signal, first.reference)
        elif first.is_gas:
            self.i2c.chips[first.address] = EmulatedAds1x15(signal, CHIPS[first.chip].steps)
        else:
            chip = EmulatedSht4x if first.chip == "sht4x" else EmulatedBme280
            self.i2c.chips[first.address] = chip(weather)

    def _signal(self, inputs: dict[int | str, Channel], chip_input: int | str) -> float:
        if chip_input not in inputs:
            return _UNWIRED.get(chip_input, 0.0)
        own = inputs[chip_input]
        value = self._values().get(own.name, math.nan)
        base = 0.0 if own.against is None else self._signal(inputs, own.against)
        return base + own.to_measured(value) if math.isfinite(value) else math.nan
