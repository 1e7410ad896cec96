"""Which of a node's readings a subscriber has, and when to ask for the rest."""

import msgspec

from streetnose.protocol.ranges import Ranges

Runs = list[tuple[int, int]]

# The wait lets a reading that is on its way arrive. It doubles while asking brings nothing.
_FIRST_WAIT_SECONDS, _LAST_WAIT_SECONDS = 2.0, 60.0


class Gaps(msgspec.Struct):
    """For one outbox."""

    received: Runs = []
    gone: Runs = []
    last: int = 0  # the highest number that is known to exist

    def reaches(self, seq: int) -> None:
        self.last = max(self.last, seq)

    def is_new(self, seq: int) -> bool:
        """Note its arrival."""
        new = seq not in (received := held(self.received))
        received.add(seq, seq)
        self.reaches(seq)
        return new

    def give_up(self, runs: Runs) -> None:
        for first, last in runs:
            held(self.gone).add(first, min(last, self.last))

    def absent(self) -> Ranges:
        return Ranges([(1, self.last)]).without(held(self.received))

    def missing(self) -> Ranges:
        if self.received == [(1, self.last)]:
            return Ranges()
        return self.absent().without(held(self.gone))


class Patience:
    """When to ask one outbox again."""

    def __init__(self) -> None:
        self.due, self.is_in_vain = 0.0, False
        self._wait, self._asked = _FIRST_WAIT_SECONDS, Ranges()

    def asks(self, now: float, missing: Ranges) -> None:
        self.is_in_vain = bool(self._asked and not self._asked.without(missing))
        longer = min(2 * self._wait, _LAST_WAIT_SECONDS)
        self._wait = longer if self.is_in_vain else _FIRST_WAIT_SECONDS
        self.due, self._asked = now + self._wait * bool(missing), missing


def held(runs: Runs) -> Ranges:
    """No copy: what is added to it is added to the runs."""
    ranges = Ranges()
    ranges.runs = runs
    return ranges
