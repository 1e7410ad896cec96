"""Carry a station's memory over a restart, also while the clock cannot tell its length."""

from typing import Any

from streetnose.edge.core.sampler import Period
from streetnose.edge.core.station import Station
from streetnose.edge.interfaces import Clock
from streetnose.protocol.messages import Reading

# Until the clock is set, the station runs afresh. So many periods can then be run again.
MAX_WAITING_PERIODS = 240


class ResumingStation:
    """Its readings are those of a station that had only missed the time in between."""

    def __init__(self, station: Station, clock: Clock, timeline: str, saved: Any) -> None:
        self._station, self._clock, self._timeline = station, clock, timeline
        self._saved = saved
        self._waiting: list[Period] = []

    def reading(self, period: Period) -> tuple[Reading, dict[str, Any]]:
        """The reading, and what to save with it."""
        if self._saved:
            self._resume(period)
        reading = self._station.reading(period, self._clock)
        utc = self._clock.utc(period.start) if reading.fields["clock_synced"] else None
        place = {"timeline": self._timeline, "moment": period.start, "utc": utc}
        return reading, place | {"station": self._station.memory()}

    def _resume(self, period: Period) -> None:
        saved, clock = self._saved, self._clock
        first = (self._waiting or [period])[0]
        if saved["timeline"] == self._timeline:
            last_start = saved["moment"]
        elif saved["utc"] is None or len(self._waiting) >= MAX_WAITING_PERIODS:
            last_start = None
        elif clock.is_synced():
            last_start = first.start - (clock.utc(first.start) - saved["utc"])
        else:
            self._waiting.append(period)
            return
        # A memory from the future is of no use. One second is within the clock's doubt.
        if last_start is not None and last_start <= first.start + 1:
            self._station.recall(saved["station"], min(last_start, first.start))
            for missed in self._waiting:
                self._station.follow(missed)
        self._saved, self._waiting = None, []
