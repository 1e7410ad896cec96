"""Which of a node's readings a subscriber has, and when to ask for the rest."""

from streetnose.protocol.ranges import Ranges

# The wait lets a reading that is on its way arrive. It doubles while asking brings nothing.
_FIRST_WAIT_SECONDS, _LAST_WAIT_SECONDS = 2.0, 60.0


class Gaps:
    """For one outbox."""

    def __init__(self) -> None:
        self._received, self._gone = Ranges(), Ranges()
        self._last = 0
        self._wait = _FIRST_WAIT_SECONDS
        self._asked: tuple[float, Ranges] | None = None

    def reaches(self, seq: int) -> None:
        self._last = max(self._last, seq)

    def is_new(self, seq: int) -> bool:
        """Note its arrival."""
        new = seq not in self._received
        self._received.add(seq, seq)
        self.reaches(seq)
        return new

    def give_up(self, gone: Ranges) -> None:
        for first, last in gone.runs:
            self._gone.add(first, min(last, self._last))

    def missing(self) -> Ranges:
        return Ranges([(1, self._last)]).without(self._received).without(self._gone)

    def to_ask(self, now: float) -> Ranges | None:
        if self._asked and now < self._asked[0] + self._wait:
            return None
        missing = self.missing()
        in_vain = self._asked and not self._asked[1].without(missing)
        self._wait = min(2 * self._wait, _LAST_WAIT_SECONDS) if in_vain else _FIRST_WAIT_SECONDS
        self._asked = (now, missing) if missing else None
        return missing or None
