"""Emulated chips wired to a recording, and the clock that moves through it."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial

from streetnose.edge.emulated.ads1115 import EmulatedAds1115
from streetnose.edge.emulated.bus import Chip, EmulatedBus
from streetnose.edge.emulated.recording import Recording
from streetnose.edge.emulated.sht4x import EmulatedSht4x
from streetnose.edge.linux.config import Channel, Emulation, by_chip


class ReplayClock:
    """The log's own time. A slow machine makes the replay late; it never makes it skip."""

    def __init__(self, recording: Recording, speed: float, stop: threading.Event) -> None:
        self._recording = recording
        self._speed = speed
        self._stop = stop
        self._seconds = 0.0
        self._real_start: float | None = None
        self.values: dict[str, float] = {}

    def now(self) -> float:
        return self._seconds

    def sleep_until(self, moment: float) -> bool:
        self._seconds = max(self._seconds, moment)
        # A microsecond on, so that rounding cannot land just before the row that is meant.
        values = self._recording.at(self.utc(self._seconds) + 1e-6)
        if values is None:
            return False
        self.values = values
        if self._real_start is None:
            self._real_start = time.monotonic()
        return not self._stop.wait(self._real_start + moment / self._speed - time.monotonic())

    def utc(self, moment: float) -> float:
        return self._recording.start + moment

    def is_synced(self) -> bool:
        return True


def replay_log(
    emulation: Emulation, channels: list[Channel], stop: threading.Event
) -> tuple[EmulatedBus, ReplayClock, float]:
    """The bus, the clock, and the seconds between the log's rows."""
    recording = Recording(emulation.log, [c.name for c in channels], emulation.start)
    clock = ReplayClock(recording, emulation.speed, stop)
    return wired_bus(channels, lambda: clock.values), clock, recording.row_seconds


def wired_bus(channels: list[Channel], values: Callable[[], dict[str, float]]) -> EmulatedBus:
    """Each input gets what its channel's scale and offset turn back into its present value."""

    def signal(wiring: dict[int | str, Channel], chip_input: int | str) -> float:
        if chip_input not in wiring:
            return 0.0
        channel = wiring[chip_input]
        value = values().get(channel.name, math.nan)
        return channel.to_measured(value) if math.isfinite(value) else math.nan

    def weather(wiring: dict[int | str, Channel]) -> tuple[float, float]:
        return signal(wiring, "temperature"), signal(wiring, "humidity")

    chips: dict[int, Chip] = {}
    for (chip, address), own in by_chip(channels).items():
        wiring = {channel.input: channel for channel in own}
        if chip == "sht4x":
            chips[address] = EmulatedSht4x(partial(weather, wiring))
        else:
            chips[address] = EmulatedAds1115(partial(signal, wiring))
    return EmulatedBus(chips)
