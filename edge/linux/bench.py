"""The hardware of a sniff cycle, real or emulated: pins, sensors and the clock."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streetnose.edge.core.cycle import Cycle, Sniff
from streetnose.edge.emulated.sniff_replay import SniffReplay
from streetnose.edge.linux.hardware_config import Hardware
from streetnose.edge.linux.pins import Switch, pin_opener, switched
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.rig import Rig, open_rig
from streetnose.edge.linux.sensors import open_sensors
from streetnose.edge.linux.sniff_config import SniffConfig

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


@contextmanager
def open_bench(
    hardware: Hardware,
    sniff: SniffConfig,
    stop: threading.Event,
    problems: Problems,
    unattended: bool = False,
) -> Iterator["Bench"]:
    """The pins are safe before anything else is opened, and again when this ends."""
    rig, emulation = open_rig(hardware, stop), hardware.emulation
    now, channels = rig.clock.now, hardware.channels
    with (
        switched(sniff.pins, pin_opener(emulation, now)) as switch,
        open_sensors(rig.open_bus, channels, sniff.step, now, problems, unattended) as bank,
    ):
        cycle = Cycle(sniff.phases, sniff.step, bank.sensors, rig.clock, switch, bank.supervise)
        yield Bench(sniff, cycle, rig, switch, emulation.speed if emulation else 1)


class Bench:
    def __init__(
        self, config: SniffConfig, cycle: Cycle, rig: Rig, switch: Switch, speed: float
    ) -> None:
        self.cycle, self.rig = cycle, rig
        self._config, self._switch = config, switch
        self._replay = rig.clock if isinstance(rig.clock, SniffReplay) else None
        self._poll = _POLL_SECONDS * speed

    def sniffs(self, every: float | None, requested: threading.Event) -> Iterator[Sniff]:
        """One at once and then `every` so many seconds, if given, and one for each request."""
        clock, origin, number = self.rig.clock, self.rig.clock.now(), 0
        self._switch(self._config.idle)
        while not (self._replay and self._replay.is_over):
            due = float("inf") if every is None else origin + number * every
            while clock.now() < due and not requested.is_set():
                if not clock.sleep_until(min(due, clock.now() + self._poll)):
                    return
            requested.clear()
            if every and clock.now() >= due:
                # Turns that have passed are skipped, not made up for in a burst.
                number = max(number + 1, int((clock.now() - origin) / every + 0.5))
            if self._replay:
                self._replay.begin_next()
            if (sniff := self.cycle.run()) is None:
                return
            self._switch(self._config.idle)
            if missed := sum(x != x for curve in sniff.curves.values() for x in curve):
                log.warning("%d samples of this sniff failed or came too late", missed)
            if sniff.saturated:
                log.warning(
                    "saturated, so lower their gain: %s", ", ".join(sorted(sniff.saturated))
                )
            yield sniff
