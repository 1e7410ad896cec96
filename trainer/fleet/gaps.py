"""Which of a node's readings a subscriber has, and when to ask for the rest."""

from streetnose.protocol.ranges import Ranges

# The wait lets a reading that is on its way arrive. It doubles while asking brings nothing.
_FIRST_WAIT_SECONDS, _LAST_WAIT_SECONDS = 2.0, 60.0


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


class Gaps:
    """For one outbox."""

    def __init__(self) -> None:
        self._received, self._gone = Ranges(), Ranges()
        self._last = 0
        self._patience = Patience()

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
        if now < self._patience.due:
            return None
        self._patience.asks(now, missing := self.missing())
        return missing or None
