"""The configured chips as sensors that come back by themselves after any fault."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from streetnose.edge.linux.channel_config import Channel, by_chip
from streetnose.edge.linux.deadline import DeadlineBus, Worker
from streetnose.edge.linux.extras import needs_extra
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.errors import StreetnoseError

if TYPE_CHECKING:
    from streetnose.edge.interfaces import Sensor

OpenBus = Callable[[Channel], Any]
Values = list[tuple[float, bool]]

# After a time-out a chip is left alone, so that it does not use up the others' turns.
REST_SECONDS = 5.0
_MAX_STUCK_THREADS = 4
_CONVERTING = 0.35  # of the time; I2C at 100 kHz takes about as much again


class Chip:
    def __init__(
        self, first: Channel, open_bus: OpenBus, now: Callable[[], float], rate: float
    ) -> None:
        self._driver_type: Callable[..., Sensor]
        with needs_extra("pi"):
            self._driver_type = import_module(f"streetnose.edge.chips.{first.chip}").Driver
        self._first, self._open_bus, self._now, self._rate = first, open_bus, now, rate
        self._bus: Any = None
        self._stuck: list[threading.Thread] = []
        self._resting_until = -math.inf

    def open(self) -> None:
        self._bus = self._bus or self._open_bus(self._first)

    def new_driver(self, channels: list[Channel], worker: Worker) -> Sensor:
        if self._now() < self._resting_until:
            raise OSError("it hangs")
        self._stuck = [thread for thread in self._stuck if thread.is_alive()]
        if len(self._stuck) >= _MAX_STUCK_THREADS:
            raise OSError("the bus hangs")
        self.open()
        bus = DeadlineBus(self._bus, worker)
        return worker.attempt(partial(self._driver_type, bus, channels, self._rate))

    def rest(self, worker: Worker) -> None:
        self._resting_until = self._now() + REST_SECONDS
        if worker.is_retired:
            self._stuck.append(worker.thread)


class GuardedSensor:
    """One measurement of a chip. It is read in a job that its bank supervises."""

    def __init__(
        self, chip: Chip, wiring: list[Channel], bank: SensorBank, problems: Problems
    ) -> None:
        self.channels = [channel.name for channel in wiring]
        self.chip, self.cause = chip, ""
        self.driver: Sensor | None = None
        self._wiring, self._bank, self._problems = wiring, bank, problems
        self._subject = f"no value for {', '.join(self.channels)}"

    def read(self) -> Values:
        self._bank.current, worker = self, self._bank.worker
        try:
            if self.driver:
                return worker.attempt(self.driver.read)
            driver = self.chip.new_driver(self._wiring, worker)
            values = worker.attempt(driver.read)
        except Exception as error:  # the drivers raise ValueError and RuntimeError too
            self.fail(error)
            raise OSError(self.cause) from None
        self.driver = driver
        self._problems.clear(self._subject)
        return values

    def fail(self, error: Exception) -> None:
        self.driver = None  # a chip that comes back may need setting up
        if isinstance(error, TimeoutError):
            self.chip.rest(self._bank.worker)
            for sensor in self._bank.sensors:
                if sensor.chip is self.chip:
                    sensor.driver = None
        cure = "" if isinstance(error, StreetnoseError) else "; check its wiring and address"
        self.cause = f"the {self._wiring[0].place} fails ({error}){cure}"
        self._problems.report(self._subject, self.cause)


class SensorBank:
    """The sensors, and the worker that their drivers run in."""

    current: GuardedSensor  # the one that was read last

    def __init__(self) -> None:
        self.sensors: list[GuardedSensor] = []
        self.worker = Worker()

    def close(self) -> None:
        self.worker.retire()

    def supervise(self, job: Callable[[], object]) -> bool:
        """Run a job that reads the sensors. False if it was abandoned in a read that stuck."""
        if self.worker.run(job):
            return True
        self.current.fail(TimeoutError("the bus hangs"))
        self.worker = Worker()
        for sensor in self.sensors:
            sensor.driver = None  # each is bound to its worker's deadline
        return False

    def read(self, sensor: GuardedSensor) -> Values:
        """One read as a job of its own."""
        values: Values = []
        if not self.supervise(lambda: values.extend(sensor.read())):
            raise OSError(sensor.cause)
        return values


@contextmanager
def open_sensors(
    open_bus: OpenBus,
    channels: list[Channel],
    step: float,
    now: Callable[[], float],
    problems: Problems,
    unattended: bool = False,
) -> Iterator[SensorBank]:
    """All must be read in `step` seconds. A bus that does not open is an error if attended."""
    rate = sum(own.is_gas for own in channels) / (_CONVERTING * step)
    with closing(SensorBank()) as bank:
        for own in by_chip(channels):
            chip = Chip(own[0], open_bus, now, rate)
            with suppress(*([StreetnoseError] if unattended else [])):
                chip.open()
            groups = [[channel] for channel in own] if own[0].is_gas else [own]
            bank.sensors += [GuardedSensor(chip, group, bank, problems) for group in groups]
        yield bank
