"""The configured chips as sensors that come back by themselves after any fault."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from typing import Any

from streetnose.edge.linux.channel_config import Channel, by_chip
from streetnose.edge.linux.deadline import DeadlineBus, Worker
from streetnose.edge.linux.extras import needs_extra
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.errors import StreetnoseError

OpenBus = Callable[[Channel], Any]
Values = list[tuple[float, bool]]

# After a time-out a chip is left alone, so that it does not use up the others' turns.
REST_SECONDS = 5.0
_MAX_STUCK_THREADS = 4
_CONVERTING = 0.35  # of the time; I2C at 100 kHz takes about as much again


class Chip:
    def __init__(self, first: Channel, open_bus: OpenBus) -> None:
        with needs_extra("pi"):
            self.driver_type = import_module(f"streetnose.edge.chips.{first.chip}").Driver
        self.bus: Any = None
        self.is_ready = False
        self._first, self._open_bus = first, open_bus
        self._stuck: list[threading.Thread] = []
        self._resting_until = -math.inf

    def make_ready(self, now: float) -> None:
        """Raises why it cannot be read yet."""
        if now < self._resting_until:
            raise OSError("it hangs")
        self._stuck = [thread for thread in self._stuck if thread.is_alive()]
        if len(self._stuck) >= _MAX_STUCK_THREADS:
            raise OSError("the bus hangs")
        self.bus = self.bus or self._open_bus(self._first)
        self.is_ready = True

    def rest(self, now: float, worker: Worker) -> None:
        self.is_ready, self._resting_until = False, now + REST_SECONDS
        if worker.is_retired:
            self._stuck.append(worker.thread)


class GuardedSensor:
    """One measurement of a chip."""

    def __init__(self, chip: Chip, wiring: list[Channel], bank: "SensorBank") -> None:
        self.channels = [channel.name for channel in wiring]
        self.chip, self.wiring, self._bank = chip, wiring, bank
        self.subject = f"no value for {', '.join(self.channels)}"

    def read(self) -> Values:
        return self._bank.read(self)


class SensorBank:
    """The drivers run in one worker. If that sticks, another takes over from the next sensor."""

    def __init__(self, rate: float, now: Callable[[], float], problems: Problems) -> None:
        self.sensors: list[GuardedSensor] = []
        self._rate, self._now, self._problems = rate, now, problems
        self._causes: dict[GuardedSensor, str] = {}
        self._hire()

    def add(self, chip: Chip, channels: list[Channel]) -> None:
        groups = [[channel] for channel in channels] if channels[0].is_gas else [channels]
        self.sensors += [GuardedSensor(chip, group, self) for group in groups]

    def close(self) -> None:
        self._worker.retire()

    def read(self, sensor: GuardedSensor) -> Values:
        (values,) = self._sweep([sensor], math.inf)
        if not values:
            raise OSError(self._causes[sensor])
        return values

    def sweep(self, due: float) -> list[Values]:
        """The values of each sensor whose turn comes before `due`, and none of one that fails."""
        return self._sweep(self.sensors, due)

    def _hire(self) -> None:
        # A stuck worker may go on at any time, so it shares no driver with the next.
        self._worker, self._drivers = Worker(), dict[GuardedSensor, Any]()

    def _sweep(self, sensors: list[GuardedSensor], due: float) -> list[Values]:
        found: list[Values] = []
        while (waiting := sensors[len(found) :]) and (now := self._now()) < due:
            try:
                if not waiting[0].chip.is_ready:
                    waiting[0].chip.make_ready(now)
                self._worker.extend(found, self._measure(waiting, due, self._worker, self._drivers))
            except Exception as error:  # the drivers raise ValueError and RuntimeError too
                if len(found) < len(sensors):
                    self._fail(sensors[len(found)], error)
                    found.append([])
                if self._worker.is_retired:
                    self._hire()
        if self._causes:
            for sensor, values in zip(sensors, found, strict=False):
                if values and self._causes.pop(sensor, None):
                    self._problems.clear(sensor.subject)
        return found

    def _measure(
        self,
        sensors: list[GuardedSensor],
        due: float,
        worker: Worker,
        drivers: dict[GuardedSensor, Any],
    ) -> Iterator[Values]:
        """This runs in the worker."""
        for sensor in sensors:
            chip = sensor.chip
            if not chip.is_ready or self._now() >= due:
                return
            if sensor not in drivers:
                bus = DeadlineBus(chip.bus, worker)
                drivers[sensor] = chip.driver_type(bus, sensor.wiring, self._rate)
            yield drivers[sensor].read()

    def _fail(self, sensor: GuardedSensor, error: Exception) -> None:
        self._drivers.pop(sensor, None)  # a chip that comes back may need setting up
        if isinstance(error, TimeoutError):
            sensor.chip.rest(self._now(), self._worker)
        cure = "" if isinstance(error, StreetnoseError) else "; check its wiring and address"
        self._causes[sensor] = cause = f"the {sensor.wiring[0].place} fails ({error}){cure}"
        self._problems.report(sensor.subject, cause)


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
    with closing(SensorBank(rate, now, problems)) as bank:
        for own in by_chip(channels):
            chip = Chip(own[0], open_bus)
            with suppress(*([StreetnoseError] if unattended else [])):
                chip.make_ready(now())
            bank.add(chip, own)
        yield bank
