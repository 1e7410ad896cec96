"""Send releases, and follow them until each node has answered."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from streetnose.protocol.release import RECEIVING
from streetnose.trainer.progress import Step, step
from streetnose.trainer.releases.desk import Desk
from streetnose.trainer.releases.keys import Key
from streetnose.trainer.releases.shipment import QUEUED, SENT, Outcome, Shipment

log = logging.getLogger(__name__)

Progress = Callable[[Outcome], None]

DEFAULT_SECONDS = 1800.0
OFFLINE_SECONDS = 15.0  # enough for a restart

_LOOK_SECONDS = 0.1
# A broker may have lost what it retained, and an intruder may have replaced it.
_FIRST_REPEAT_SECONDS = 10.0


class Rollout:
    def __init__(self, desk: Desk, key: Key, timeout: float | None, progress: Progress) -> None:
        """With no `timeout`, nodes that are offline are waited for only briefly."""
        self._desk, self._key, self._timeout, self._progress = desk, key, timeout, progress

    def run(self, shipments: Sequence[Shipment]) -> list[Outcome]:
        self._unsent, self._open = list(reversed(shipments)), list[Shipment]()
        self._outcomes = {own: Outcome(own.node, QUEUED, "it was not sent") for own in shipments}
        self._since: dict[Shipment, float] = {}
        self._seen_at: dict[Shipment, float] = {}
        self._repeat_after = dict.fromkeys(shipments, _FIRST_REPEAT_SECONDS)
        self._deadline = time.monotonic() + (self._timeout or DEFAULT_SECONDS)
        with step("waiting for the nodes", len(shipments)) as waiting:
            while True:
                try:
                    self._follow(waiting)
                    break
                except ConnectionError as error:
                    log.warning("%s: %s; trying again", self._desk.site.broker.address, error)
                    if not self._reconnect():
                        break
        return list(self._outcomes.values())

    def _follow(self, waiting: Step) -> None:
        desk, look_at = self._desk, 0.0
        while self._unsent:
            self._unsent[-1].send(desk, self._key)
            self._open.append(self._unsent.pop())
        desk.flush()
        while True:
            if (now := time.monotonic()) >= look_at:
                for shipment in self._open.copy():
                    self._look(shipment, now)
                waiting.done = len(self._outcomes) - len(self._open)
                if now > self._deadline or all(self._is_away(own, now) for own in self._open):
                    break
                look_at = time.monotonic() + _LOOK_SECONDS
            desk.listen(look_at - time.monotonic())
        desk.flush()

    def _look(self, shipment: Shipment, now: float) -> None:
        outcome = shipment.outcome(self._desk, self._key)
        if outcome != self._outcomes[shipment] or shipment not in self._since:
            self._outcomes[shipment], self._since[shipment] = outcome, now
            self._progress(outcome)
        if shipment not in self._seen_at or self._desk.is_online(shipment.node):
            self._seen_at[shipment] = now
        stalled = now - self._since[shipment]
        if outcome.is_final:
            shipment.clear(self._desk)
            self._open.remove(shipment)
        elif outcome.state in (SENT, RECEIVING) and stalled > self._repeat_after[shipment]:
            self._repeat_after[shipment] *= 3
            shipment.publish(self._desk)

    def _is_away(self, shipment: Shipment, now: float) -> bool:
        return not self._timeout and now > self._seen_at[shipment] + OFFLINE_SECONDS

    def _reconnect(self) -> bool:
        self._desk.close()
        while time.monotonic() < self._deadline:
            time.sleep(1)
            with suppress(ConnectionError):
                self._desk.reconnect()
                self._desk.follow([own.node for own in self._outcomes])
                for shipment in self._open:
                    shipment.publish(self._desk)
                return True
        return False
