"""The messages that await their receipts, and a memory of those that a broker cannot bear."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, NamedTuple

from streetnose.edge.linux.delivery.outbox import Place
from streetnose.edge.linux.events import Receipt
from streetnose.edge.linux.problems import Problems

if TYPE_CHECKING:
    from streetnose.edge.linux.connection import Connection

SIZE = 20  # what mosquitto takes; an MQTT 5 broker may ask for fewer
RECEIPT_SECONDS = 60.0

_STRIKES = 3
_BARRED_SECONDS = 600.0


class Sent(NamedTuple):
    topic: str
    size: int
    at: float
    place: Place | None


class _Suspect(NamedTuple):
    size: int
    strikes: int
    at: float


class Window:
    """An MQTT 3.1.1 broker answers a message that is too large, or forbidden, by hanging up.

    Sent again first on each connection, it would block all others for ever. So after a loss the
    messages go singly, and a topic and size that ends three connections is left out for a while.
    """

    def __init__(self, problems: Problems) -> None:
        self.sent: dict[int, Sent] = {}
        self._problems = problems
        self._suspects: dict[str, _Suspect] = {}
        self._singly = 0

    def has_room(self, connection: Connection, share: float = 1.0) -> bool:
        size = 1 if self._singly else min(SIZE, connection.window)
        return len(self.sent) < max(1, int(size * share))

    def send(
        self,
        connection: Connection,
        topic: str,
        payload: str,
        retain: bool = False,
        place: Place | None = None,
    ) -> bool:
        size, now, suspect = len(payload), time.monotonic(), self._suspects.get(topic)
        if not connection.fits(topic, payload):
            cause = f"it takes packets of {connection.max_packet_bytes} bytes only"
            self._suspects[topic] = _Suspect(size, 0, now)
        elif (
            suspect
            and suspect.strikes >= _STRIKES
            and size >= suspect.size
            and now < suspect.at + _BARRED_SECONDS
        ):
            cause = f"it hangs up on {suspect.size} bytes; check its size limit and access list"
        else:
            self.sent[connection.publish(topic, payload, retain)] = Sent(topic, size, now, place)
            return True
        self._problems.report(_subject(topic), cause)
        return False

    def receive(self, receipt: Receipt) -> Sent | None:
        if not (sent := self.sent.pop(receipt.number, None)):
            return None
        self._singly = max(0, self._singly - 1)
        suspect = self._suspects.get(sent.topic)
        if receipt.refusal:
            self._problems.report(_subject(sent.topic), f"{receipt.refusal}; check its access list")
        elif not suspect or sent.size >= suspect.size:
            self._suspects.pop(sent.topic, None)
            self._problems.clear(_subject(sent.topic))
        return sent

    def is_overdue(self) -> bool:
        oldest = next(iter(self.sent.values()), None)
        return oldest is not None and time.monotonic() > oldest.at + RECEIPT_SECONDS

    def lost(self) -> None:
        if len(self.sent) == 1:
            ((topic, size, _, _),) = self.sent.values()
            before = self._suspects.get(topic, _Suspect(size, 0, 0.0))
            self._suspects[topic] = _Suspect(
                min(size, before.size), before.strikes + 1, time.monotonic()
            )
        if self.sent:
            self._singly = SIZE
        self.sent.clear()


def _subject(topic: str) -> str:
    return f"the broker refuses {topic}"
