"""All that a node publishes besides readings, and when."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.delivery.dispatch import Allowance
from streetnose.edge.linux.events import Message
from streetnose.edge.linux.home_assistant import discovery, discovery_topic
from streetnose.protocol.messages import encode
from streetnose.protocol.model import Model
from streetnose.protocol.topics import OFFLINE, ONLINE

HEALTH_SECONDS = 600.0

_USUAL_BACKLOG = 30
# These move all the time, and are no reason to publish early.
_COUNTERS = ("backlog", "bus_errors", "disk_free", "lost", "outboxes")


class Notice(NamedTuple):
    topic: str
    payload: str
    retain: bool


class Notices:
    def __init__(
        self,
        config: NodeConfig,
        health: Callable[[], dict[str, Any]],
        models: Callable[[], list[Model]],
    ) -> None:
        self._config, self._topics = config, config.topics
        self._health, self._models = health, models
        self.handlers: dict[str, Callable[[Message], None]] = {}
        if config.home_assistant:
            self.handlers[f"{config.home_assistant}/status"] = self._on_home_assistant
        self._waiting: deque[Notice] = deque(maxlen=100)
        self._health_due = self._look_at = 0.0
        self._is_urgent = False
        self._told: dict[str, Any] = {}
        self._announced: list[str] | None = None
        self._early_health, self._announcements = Allowance(1 / 60, 20), Allowance(1 / 10, 5)

    def begin(self) -> None:
        self._health_due = self._look_at = 0.0
        self._announced = None

    def hurry(self) -> None:
        """Publish the health now, and see whether the models have changed."""
        if self._look_at != float("inf"):
            self._look_at, self._is_urgent = 0.0, True

    def end(self) -> None:
        self.post(self._topics.health, encode(self._health()), retain=True)
        self.post(self._topics.status, OFFLINE, retain=True)
        self._look_at = float("inf")

    def post(self, topic: str, payload: str, retain: bool = False) -> None:
        self._waiting.append(Notice(topic, payload, retain))

    def next(self) -> Notice | None:
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + 0.5
            self._post_health()
            self._post_discovery()
        return self._waiting.popleft() if self._waiting else None

    def _post_health(self) -> None:
        is_urgent, self._is_urgent = self._is_urgent, False
        health, now = self._health(), time.monotonic()
        gist = {key: value for key, value in health.items() if key not in _COUNTERS}
        gist["is_behind"] = health["backlog"] > _USUAL_BACKLOG
        is_due = now >= self._health_due
        if is_due or (gist != self._told and (is_urgent or self._early_health.take())):
            if is_due and self._health_due:
                # A will from a session that the broker had not yet given up may have followed.
                self.post(self._topics.status, ONLINE, retain=True)
            self._told, self._health_due = gist, now + HEALTH_SECONDS
            self.post(self._topics.health, encode(health), retain=True)

    def _post_discovery(self) -> None:
        config, models = self._config, self._models()
        current = [model.id for model in models]
        if config.home_assistant and current != self._announced and self._announcements.take():
            self._announced = current
            topic = discovery_topic(config.home_assistant, self._topics)
            self.post(topic, encode(discovery(config, models)), retain=True)

    def _on_home_assistant(self, message: Message) -> None:
        if message.payload == b"online" and not message.retained:
            self._announced = None
