"""The sampling schedule: read the sensors at fixed moments and average over each period."""

from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from streetnose.edge.interfaces import Clock, Sensor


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
    """A sensor that fails gives no values, and is counted."""

    bus_errors = 0

    def _read(self, sensor: "Sensor") -> "Iterable[tuple[str, tuple[float, bool]]]":
        """Each channel with its value, and whether that is saturated."""
        try:
            return zip(sensor.channels, sensor.read())
        except OSError:
            self.bus_errors += 1
            return ()


class Sampler(SensorReader):
    """Periods start on round times. Every moment counts from one origin, so none drifts."""

    def __init__(
        self, sensors: "list[Sensor]", clock: "Clock", period: float, sample_every: float
    ) -> None:
        self._sensors = sensors
        self._clock = clock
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
                    self._sample(period)
                # Moments that passed meanwhile are skipped, not made up for in a burst.
                slot = max(slot + 1, int((clock.now() - origin) // step))
            yield period

    def _sample(self, period: Period) -> None:
        for sensor in self._sensors:
            for channel, (value, saturated) in self._read(sensor):
                period.add(channel, value, saturated)
