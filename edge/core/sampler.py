"""The sampling schedule: read the sensors at fixed moments and average over each period."""

from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from streetnose.edge.interfaces import Clock, Sensor

    Values = list[tuple[float, bool]]
    Sweep = Callable[[float], Iterable[Values]]


class Period:
    """The samples of one period."""

    def __init__(self, start: float) -> None:
        self.start = start
        self.saturated: set[str] = set()
        self._means: dict[str, tuple[float, int]] = {}

    def add(self, channel: str, value: float, saturated: bool) -> None:
        # Unlike a sum, this gives a stuck channel the very same mean however many samples it has.
        mean, count = self._means.get(channel, (value, 0))
        self._means[channel] = (mean + (value - mean) / (count + 1), count + 1)
        if saturated:
            self.saturated.add(channel)

    def means(self, channels: list[str]) -> list[float]:
        """NaN for a channel that never answered."""
        return [self._means.get(channel, (NAN, 0))[0] for channel in channels]


class SensorReader:
    """A sensor that fails gives no values, and is counted.

    A `sweep` does the work of `_in_turn`, for a platform that reads its sensors in one go.
    """

    def __init__(self, sensors: "Sequence[Sensor]", clock: "Clock", sweep: "Sweep | None") -> None:
        self.bus_errors = 0
        self._sensors, self._clock = sensors, clock
        self._sweep = sweep or self._in_turn

    def _sample_into(self, add: "Callable[[str, float, bool], None]", due: float) -> None:
        """`add` takes each channel, its value, and whether that is saturated."""
        for sensor, values in zip(self._sensors, self._sweep(due)):
            if not values:
                self.bus_errors += 1
            for channel, (value, saturated) in zip(sensor.channels, values):
                add(channel, value, saturated)

    def _in_turn(self, due: float) -> "Iterator[Values]":
        for sensor in self._sensors:
            if self._clock.now() >= due:
                return
            try:
                yield sensor.read()
            except OSError:
                yield []


class Sampler(SensorReader):
    """Periods start on round times. Every moment counts from one origin, so none drifts."""

    def __init__(
        self,
        sensors: "Sequence[Sensor]",
        clock: "Clock",
        period: float,
        sample_every: float,
        sweep: "Sweep | None" = None,
    ) -> None:
        super().__init__(sensors, clock, sweep)
        self._samples = max(1, round(period / sample_every))
        self._period = period

    def periods(self) -> "Iterator[Period]":
        """Yield each period once its last sample is taken, until the clock says stop."""
        clock, samples, length = self._clock, self._samples, self._period
        # Whole numbers stay whole, since a board's floats cannot count a year's seconds.
        step = length // samples if length % samples == 0 else length / samples
        origin = clock.now()
        origin -= clock.utc(origin) % length
        slot = 0
        while True:
            slot = max(slot, int((clock.now() - origin) // step))
            start = origin + slot // samples * length
            late = (clock.utc(start) + length // 2) % length - length // 2
            if 0.5 <= abs(late) <= length - 0.5:  # the clock was set
                origin = start - late
                slot = max(0, int((clock.now() - origin) // step))
            number = slot // samples
            period = Period(origin + number * length)
            while slot // samples == number:
                if not clock.sleep_until(origin + slot * step):
                    return
                if clock.now() < period.start + length:
                    self._sample_into(period.add, float("inf"))
                # Moments that passed meanwhile are skipped, not made up for in a burst.
                slot = max(slot + 1, int((clock.now() - origin) // step))
            yield period
