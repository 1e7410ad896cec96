"""The sampling schedule: read the sensors at fixed moments and average over each period."""

from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from streetnose.edge.interfaces import Clock, Sensor

    Supervise = Callable[[Callable[[], None]], bool]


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

    `supervise` runs a job that reads sensors, and says False if it abandoned that in a read.
    """

    def __init__(
        self, sensors: "Sequence[Sensor]", clock: "Clock", supervise: "Supervise | None"
    ) -> None:
        self.bus_errors = 0
        self._sensors, self._clock, self._supervise = sensors, clock, supervise
        self._is_stopped = False

    def _sleep_until(self, moment: float) -> bool:
        self._is_stopped = not self._clock.sleep_until(moment)
        return not self._is_stopped

    def _read(self, turns: "Iterator[Sensor]", add: "Callable[[str, float, bool], None]") -> None:
        """`turns` gives each sensor when it is due. `add` takes a channel, value and saturation."""

        def job() -> None:
            for sensor in turns:
                try:
                    for channel, (value, saturated) in zip(sensor.channels, sensor.read()):
                        add(channel, value, saturated)
                except OSError:
                    self.bus_errors += 1

        if not self._supervise:
            job()
            return
        while not self._supervise(job):  # the next goes on from the next turn
            self.bus_errors += 1


class Sampler(SensorReader):
    """Periods start on round times. Every moment counts from one origin, so none drifts."""

    def __init__(
        self,
        sensors: "Sequence[Sensor]",
        clock: "Clock",
        period: float,
        sample_every: float,
        supervise: "Supervise | None" = None,
    ) -> None:
        super().__init__(sensors, clock, supervise)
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
            end = (number + 1) * samples
            self._read(self._turns(origin, step, slot, end, period.start + length), period.add)
            if self._is_stopped:
                return
            slot = end
            yield period

    def _turns(
        self, origin: float, step: float, slot: int, end: int, due: float
    ) -> "Iterator[Sensor]":
        while slot < end and self._sleep_until(origin + slot * step):
            if self._clock.now() < due:
                yield from self._sensors
            # Moments that passed meanwhile are skipped, not made up for in a burst.
            slot = max(slot + 1, int((self._clock.now() - origin) // step))
