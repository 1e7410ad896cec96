"""The sniff cycle: phases that switch pins, while the sensors are sampled at fixed moments."""

from array import array

from streetnose.edge.core.sampler import SensorReader
from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence

    from streetnose.edge.core.sampler import Sweep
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
        sweep: "Sweep | None" = None,
    ) -> None:
        super().__init__(sensors, clock, sweep)
        self._phases, self._step, self._switch = phases, step, switch

    def run(self) -> "Sniff | None":
        """None if the clock said stop. Every moment counts from the start, so none drifts."""
        clock, step = self._clock, self._step
        channels = [channel for sensor in self._sensors for channel in sensor.channels]
        sniff = Sniff(clock.now(), step, channels, sum(phase.samples for phase in self._phases))
        first = 0
        for phase in self._phases:
            for slot in range(first, first + phase.samples):
                if not clock.sleep_until(sniff.start + slot * step):
                    return None
                if slot == first:
                    self._switch(phase.on)
                self._sample(sniff, slot)
            first += phase.samples
        return sniff if clock.sleep_until(sniff.start + first * step) else None

    def _sample(self, sniff: Sniff, slot: int) -> None:
        def add(channel: str, value: float, saturated: bool) -> None:
            sniff.curves[channel][slot] = value
            if saturated:
                sniff.saturated.add(channel)

        # A late value would be of another moment, and a slow chip must not hold up a valve.
        self._sample_into(add, sniff.start + (slot + 1) * self._step)
