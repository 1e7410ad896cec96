"""The sniff cycle: phases that switch pins, while the sensors are sampled at fixed moments."""

from array import array

from streetnose.edge.core.sampler import SensorReader
from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence

    from streetnose.edge.core.sampler import Supervise
    from streetnose.edge.interfaces import Clock, Sensor


class Phase:
    def __init__(self, name: str, samples: int, on: "Collection[str]") -> None:
        self.name = name
        self.samples = samples
        self.on = on


class Sniff:
    """Each channel's curve, with NaN for a sample that failed or came too late."""

    def __init__(self, start: float, step: float, channels: list[str], count: int) -> None:
        self.start = start
        self.step = step
        self.curves = {channel: array("d", [NAN] * count) for channel in channels}
        self.saturated: set[str] = set()


class Cycle(SensorReader):
    """`switch` turns the pins that it is given on, and all others off."""

    def __init__(
        self,
        phases: list[Phase],
        step: float,
        sensors: "Sequence[Sensor]",
        clock: "Clock",
        switch: "Callable[[Collection[str]], None]",
        supervise: "Supervise | None" = None,
    ) -> None:
        super().__init__(sensors, clock, supervise)
        self._phases, self._step, self._switch = phases, step, switch

    def run(self) -> "Sniff | None":
        """None if the clock said stop. Every moment counts from the start, so none drifts."""
        clock, step = self._clock, self._step
        channels = [channel for sensor in self._sensors for channel in sensor.channels]
        sniff = Sniff(clock.now(), step, channels, sum(phase.samples for phase in self._phases))
        first = 0
        for phase in self._phases:
            if not self._sleep_until(sniff.start + first * step):
                return None
            self._switch(phase.on)
            self._sample(sniff, range(first, first + phase.samples))
            if self._is_stopped:
                return None
            first += phase.samples
        return sniff if self._sleep_until(sniff.start + first * step) else None

    def _sample(self, sniff: Sniff, slots: range) -> None:
        slot = slots[0]

        def turns() -> "Iterator[Sensor]":
            nonlocal slot
            for slot in slots:
                if slot != slots[0] and not self._sleep_until(sniff.start + slot * self._step):
                    return
                for sensor in self._sensors:
                    # A late value is of another moment, and a slow chip must not hold up a valve.
                    if self._clock.now() >= sniff.start + (slot + 1) * self._step:
                        break
                    yield sensor

        def add(channel: str, value: float, saturated: bool) -> None:
            sniff.curves[channel][slot] = value
            if saturated:
                sniff.saturated.add(channel)

        self._read(turns(), add)
