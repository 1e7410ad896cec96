"""Store and publish a node's readings, from going online to going offline."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from streetnose.edge.core.sampler import SensorReader
from streetnose.edge.core.station import BaseStation
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.delivery import window
from streetnose.edge.linux.delivery.courier import Courier
from streetnose.edge.linux.delivery.notices import Notices
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.rig import Rig
from streetnose.edge.linux.room import free_bytes
from streetnose.edge.linux.updates.receiver import Receiver
from streetnose.edge.linux.updates.slots import Slots
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import MESSAGE_VERSION, Reading
from streetnose.protocol.model import Model

log = logging.getLogger(__name__)

_FIRST_CONNECTION_SECONDS = 10.0

Sample = TypeVar("Sample")


class Session:
    def __init__(
        self,
        config: NodeConfig,
        rig: Rig,
        station: BaseStation,
        sources: dict[str, Path],
        sampler: SensorReader,
        problems: Problems,
        stop: threading.Event,
    ) -> None:
        self._config, self._clock, self._station = config, rig.clock, station
        self._sampler, self._problems, self._stop = sampler, problems, stop
        notices = Notices(config, self._health, self._models)
        folder, keep = config.state_folder, config.kept_readings
        self.outbox = Outbox(folder, keep, rig.clock, rig.boot, problems)
        self._has_read = threading.Event()
        self._slots = slots = Slots(config, station, sources, rig.boot, problems)
        self._releases = Receiver(config, slots, self.outbox, self._has_read, problems)

        def tell() -> None:
            notices.hurry()
            self.courier.wake()

        try:
            self.courier = Courier(config, self.outbox, notices, self._releases, problems)
            slots.on_change = tell
        except StreetnoseError:
            slots.close()
            self.outbox.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind in (None, StreetnoseError):
            self._slots.close()
        self.courier.close()
        self.outbox.close()

    def publish_all(
        self,
        samples: Iterable[Sample],
        read: Callable[[Sample], tuple[Reading, Any]],
        limit: int | None,
    ) -> int:
        """`read` gives a reading and what is to be saved beside it. Return how many there were."""
        for model in self._models():
            log.info("%s predicts %s with model %s", self._config.node, model.slot, model.id)
        courier, made, replaying = self.courier, 0, self._config.hardware.emulation is not None
        courier.start()
        for sample in samples:
            # Real air does not wait for a broker. A replay keeps in step with one that is there.
            if replaying and not made:
                self._wait(
                    lambda: courier.is_online or bool(courier.trouble), _FIRST_CONNECTION_SECONDS
                )
            with self._slots.lock:
                place = self.outbox.add(*read(sample), courier.is_online)
            courier.offer(place)
            self._has_read.set()
            made += 1
            if made == limit:
                break
            if replaying and len(courier.dispatch.live) > window.SIZE:
                self._wait(lambda: not (courier.is_online and courier.dispatch.live), 1.0)
        return made

    def finish(self) -> None:
        """Deliver what is left. A node that is told to stop leaves that to its next start."""
        courier, outbox = self.courier, self.outbox
        courier.dispatch.hurry()
        courier.wake()
        receipts, idle = courier.receipts, 0.0
        while idle < 1 and outbox.backlog() and not self._stop.wait(0):
            self._wait(lambda: not outbox.backlog(), 0.2)
            idle += 0.2 / self._patience()
            if courier.receipts != receipts:
                receipts, idle = courier.receipts, 0.0
        if self._stop.is_set():
            self._wait(lambda: not (courier.is_online and outbox.backlog()), 1.0)
        if not (left := outbox.backlog()):
            return
        cause = courier.trouble or "; ".join(self._problems.lines()) or "the node was stopped"
        fate = "wait in the outbox for the next start" if outbox.is_stored() else "are lost"
        news = (
            f"{left} readings have not reached {self._config.broker.address} ({cause}), and {fate}"
        )
        if not (self._stop.is_set() and outbox.is_stored()):
            raise StreetnoseError(news)
        log.info("%s", news)

    def _patience(self) -> float:
        """Seconds to wait while no reading is taken. A broker that was there may well return."""
        if not self.courier.trouble:
            return 10.0
        return 120.0 if self.courier.connections else 1.0

    def _wait(self, condition: Callable[[], bool], seconds: float) -> None:
        with self.courier.changed:
            self.courier.changed.wait_for(condition, seconds)

    def _models(self) -> list[Model]:
        return [predictor.model for predictor in self._station.predictors]

    def _health(self) -> dict[str, Any]:
        free = None
        with suppress(OSError):
            free = free_bytes(self._config.state_folder)
        return {
            "version": MESSAGE_VERSION,
            "node": self._config.node,
            **{f"{model.slot}_model": model.id for model in self._models()},
            "backlog": self.outbox.backlog(),
            "bus_errors": self._sampler.bus_errors,
            "clock_synced": self._clock.is_synced(),
            "disk_free": free,
            "lost": self.outbox.lost,
            "on_request": self._config.hardware.is_on_request,
            "outboxes": self.outbox.held(),
            "problems": self._problems.lines(),
            **self._releases.health(),
        }
