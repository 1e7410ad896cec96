"""The configured chips as sensors that come back by themselves after any fault."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from streetnose.edge.interfaces import Sensor
from streetnose.edge.linux.channel_config import Channel, by_chip
from streetnose.edge.linux.deadline import Worker
from streetnose.edge.linux.extras import needs_extra
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.errors import StreetnoseError

OpenBus = Callable[[Channel], Any]

# After a time-out a chip is left alone, so that it does not use up the others' turns.
REST_SECONDS = 5.0
_MAX_STUCK_THREADS = 4
_CONVERTING = 0.35  # of the time; I2C at 100 kHz takes about as much again


class Chip:
    """Its bus, its thread and the drivers that run there."""

    def __init__(
        self, first: Channel, open_bus: OpenBus, now: Callable[[], float], rate: float
    ) -> None:
        with needs_extra("pi"):
            self._driver_type = import_module(f"streetnose.edge.chips.{first.chip}").Driver
        self._first, self._open_bus, self._now, self._rate = first, open_bus, now, rate
        self._bus: Any = None
        self._workers: list[Worker] = []
        self._drivers: dict[str, Sensor] = {}
        self._resting_until = -float("inf")

    def open(self) -> None:
        self._bus = self._bus or self._open_bus(self._first)

    def close(self) -> None:
        for worker in self._workers:
            worker.retire()

    def read(self, channels: list[Channel]) -> list[tuple[float, bool]]:
        if self._now() < self._resting_until:
            raise TimeoutError("it hangs")
        worker, key = self._worker(), channels[0].name
        # Only a driver that succeeds is kept: a chip that comes back may need setting up.
        known = self._drivers.pop(key, None)

        def measure() -> tuple[Sensor, list[tuple[float, bool]]]:
            driver = known or self._driver_type(worker.bus, channels, self._rate)
            return driver, driver.read()

        try:
            self._drivers[key], values = worker.run(measure)
        except TimeoutError:
            self._resting_until = self._now() + REST_SECONDS
            raise
        return values

    def _worker(self) -> Worker:
        if not self._workers or self._workers[-1].is_retired:
            self.open()
            self._workers = [own for own in self._workers if own.thread.is_alive()]
            if len(self._workers) >= _MAX_STUCK_THREADS:
                raise TimeoutError("the bus hangs")
            self._workers.append(Worker(self._bus))
            self._drivers.clear()
        return self._workers[-1]


class GuardedSensor:
    def __init__(self, chip: Chip, channels: list[Channel], problems: Problems) -> None:
        self.channels = [channel.name for channel in channels]
        self._chip, self._channels, self._problems = chip, channels, problems
        self._subject = f"no value for {', '.join(self.channels)}"

    def read(self) -> list[tuple[float, bool]]:
        try:
            values = self._chip.read(self._channels)
        except Exception as error:  # the drivers raise ValueError and RuntimeError too
            cure = "" if isinstance(error, StreetnoseError) else "; check its wiring and address"
            cause = f"the {self._channels[0].place} fails ({error}){cure}"
            self._problems.report(self._subject, cause)
            raise OSError(cause) from None
        self._problems.clear(self._subject)
        return values


@contextmanager
def open_sensors(
    open_bus: OpenBus,
    channels: list[Channel],
    step: float,
    now: Callable[[], float],
    problems: Problems,
    unattended: bool = False,
) -> Iterator[list[Sensor]]:
    """All must be read in `step` seconds. A bus that does not open is an error if attended."""
    rate = sum(own.is_gas for own in channels) / (_CONVERTING * step)
    chips, sensors = [], list[Sensor]()
    for own in by_chip(channels):
        chips.append(chip := Chip(own[0], open_bus, now, rate))
        with suppress(*([StreetnoseError] if unattended else [])):
            chip.open()
        groups = [[channel] for channel in own] if own[0].is_gas else [own]
        sensors += [GuardedSensor(chip, group, problems) for group in groups]
    try:
        yield sensors
    finally:
        for chip in chips:
            chip.close()
