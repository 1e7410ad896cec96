"""Which reading goes next: live ones at once, then the backlog and backfill at a steady pace."""

import math
import time
from collections import deque

from streetnose.edge.linux.delivery.outbox import Outbox, Place
from streetnose.protocol.ranges import Ranges

REQUESTS_A_SECOND, REQUEST_BURST = 1, 20
# NTP usually follows a returning network within this time.
CLOCK_WAIT_SECONDS = 60.0

_MAX_LIVE = 1000  # more than that join the backlog
_MAX_WANTED_RUNS = 10_000
_MAX_PAUSE_SECONDS = 30.0
_RESCAN_SECONDS = 1.0


class Allowance:
    """So many a second, and up to `burst` saved up."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._counted = burst, time.monotonic()

    def seconds_to_next(self) -> float:
        now = time.monotonic()
        self._left = min(self._burst, self._left + (now - self._counted) * self._rate)
        self._counted = now
        return max(0.0, (1 - self._left) / self._rate)

    def take(self) -> bool:
        if self.seconds_to_next():
            return False
        self._left -= 1
        return True


class Dispatch:
    """Only `live` may be touched by another thread."""

    def __init__(self, outbox: Outbox, rate: float, backfill_a_day: int) -> None:
        self.live: deque[Place] = deque(maxlen=_MAX_LIVE)
        self.flying: set[Place] = set()
        self.requests = Allowance(REQUESTS_A_SECOND, REQUEST_BURST)
        self._outbox = outbox
        self._pace = Allowance(rate, max(2.0, rate / 20))
        self._backfill = Allowance(backfill_a_day / 86400, backfill_a_day)
        self._backlog: dict[str, Ranges] = {}
        self._wanted: dict[str, Ranges] = {}
        self._pause = self._paused_until = self._rescan_at = self._clock_wait_ends = 0.0

    def begin(self, seconds_offline: float) -> None:
        """A new connection. All that was made before is backlog."""
        self.live.clear()
        self.flying.clear()
        self._backlog = self._outbox.unsent()
        self._pause = self._paused_until = 0.0
        self._clock_wait_ends = time.monotonic() + min(seconds_offline, CLOCK_WAIT_SECONDS)

    def hurry(self) -> None:
        self._clock_wait_ends = 0.0

    def want(self, outbox_id: str, asked: Ranges) -> Ranges:
        """Take a request, and return the part that is gone. What is unsent will come anyway."""
        gone = self._outbox.gone(outbox_id, asked)
        due = asked.without(gone).without(self._outbox.unsent().get(outbox_id, Ranges()))
        for first, last in due.runs:
            wanted = self._wanted.setdefault(outbox_id, Ranges())
            if len(wanted.runs) < _MAX_WANTED_RUNS:
                wanted.add(first, last)
        return gone

    def next_live(self) -> Place | None:
        while self.live:
            if self._is_due(place := self.live.popleft()):
                return place
        return None

    def next_old(self) -> Place | None:
        now = time.monotonic()
        if now < self._paused_until or self._pace.seconds_to_next():
            return None
        if not self._backlog and now >= self._rescan_at:
            self._backlog = self._outbox.unsent()
            self._rescan_at = now + _RESCAN_SECONDS
        waits_for_clock = now < self._clock_wait_ends and self._outbox.awaits_clock()
        while self._backlog and not waits_for_clock:
            if self._is_due(place := _pop(self._backlog)):
                self._pace.take()
                return place
        if self._wanted and self._backfill.take():
            self._pace.take()
            return _pop(self._wanted)
        return None

    def seconds_to_wait(self) -> float:
        """Until there may be more to send, if nothing happens meanwhile."""
        if self._backlog or self._wanted:
            return self._pace.seconds_to_next() or 0.1
        return _RESCAN_SECONDS if self._outbox.backlog() else math.inf

    def taken(self, place: Place) -> None:
        self.flying.discard(place)
        self._outbox.acknowledge(place)
        self._pause = 0.0

    def refused(self, place: Place) -> None:
        """It stays unsent. The rest would most likely fare no better, so they wait."""
        self.flying.discard(place)
        if time.monotonic() >= self._paused_until:
            self._pause = min(2 * self._pause or 1.0, _MAX_PAUSE_SECONDS)
            self._paused_until = time.monotonic() + self._pause

    def passed_over(self) -> None:
        """One could not be sent. Those behind it go on, and it gets its turn again later."""
        self._rescan_at = time.monotonic() + _MAX_PAUSE_SECONDS

    def _is_due(self, place: Place) -> bool:
        return place not in self.flying and self._outbox.is_unsent(place)


def _pop(runs: dict[str, Ranges]) -> Place:
    outbox_id = next(iter(runs))
    place = Place(outbox_id, runs[outbox_id].pop_lowest())
    if not runs[outbox_id]:
        del runs[outbox_id]
    return place
