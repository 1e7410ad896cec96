"""The node's MQTT connection."""

import logging
import os
import ssl
import sys
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from streetnose.edge.linux.config import Broker
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import OFFLINE, ONLINE, Topics

log = logging.getLogger(__name__)

# Packet identifiers have 16 bits. The rest is room for the status.
MAX_BACKLOG = 65_000


class Publisher:
    """Connects in the background, and holds readings in memory until the broker has them."""

    def __init__(
        self, broker: Broker, topics: Topics, on_request: Callable[[], None] | None = None
    ) -> None:
        """`on_request` is called, from another thread, when someone asks for a sniff."""
        self.problem = "it has not answered"
        self.address = f"{broker.host}:{broker.port}"
        self.dropped = 0
        self._broker = broker
        self._topics = topics
        self._on_request = on_request
        self._changed = threading.Condition()
        self._unacknowledged = 0
        self._closing = False

        # Kept across reconnections, so that a dead session's will cannot follow the new one's
        # `online`. Random, so that two nodes never evict each other.
        client_id = "streetnose" + os.urandom(6).hex()
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        client.will_set(topics.status, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, 30)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
            except OSError as error:
                raise StreetnoseError(f"cannot load {broker.ca_file}: {error}") from None
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = self._on_publish

    @property
    def backlog(self) -> int:
        """Messages that the broker has not acknowledged."""
        return self._unacknowledged

    def start(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port)
        self._client.loop_start()

    def publish_reading(self, reading: str) -> None:
        if self.backlog >= MAX_BACKLOG or not self._publish(self._topics.readings, reading):
            self.dropped += 1
            log.error("a reading is lost: %d are already waiting for the broker", self.backlog)
        self._retain_if_connected(self._topics.state, reading)

    def publish_health(self, health: str) -> None:
        self._retain_if_connected(self._topics.health, health)

    def wait_for_backlog(self, at_most: int, seconds: float) -> bool:
        """Wait to be connected, with no more than so many messages unacknowledged."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._client.is_connected() and self.backlog <= at_most, seconds
            )

    def close(self, seconds: float) -> bool:
        """Go offline, and say whether the broker has everything."""
        delivered = not self.backlog or self.wait_for_backlog(0, seconds)
        self._closing = True
        if self._client.is_connected():
            # A clean disconnect cancels the will.
            self._publish(self._topics.status, OFFLINE, retain=True)
            self.wait_for_backlog(0, 1)
        self._client.disconnect()
        self._client.loop_stop()
        return delivered

    def _retain_if_connected(self, topic: str, message: str) -> None:
        # Only the latest matters, so these never join a backlog.
        if self._client.is_connected() and self.backlog < MAX_BACKLOG:
            self._publish(topic, message, retain=True)

    def _publish(self, topic: str, message: str, retain: bool = False) -> bool:
        self._count(+1)
        outcome = self._client.publish(topic, message, qos=1, retain=retain).rc
        if outcome == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._count(-1)
        return outcome != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def _count(self, change: int) -> None:
        with self._changed:
            self._unacknowledged += change
            self._changed.notify_all()

    def _report(self, problem: str) -> None:
        if problem != self.problem and not self._closing:
            log.warning("no connection to the broker at %s: %s", self.address, problem)
        self.problem = problem

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any
    ) -> None:
        if reason.is_failure:
            self._report(f"it refused the node ({reason})")
            return
        self.problem = ""
        log.info("connected to %s, publishing to %s", self.address, self._topics.readings)
        if self._on_request:  # first, so that a request that follows `online` is heard
            self._client.subscribe(self._topics.sniff)
        self._publish(self._topics.status, ONLINE, retain=True)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained request would start the pump at every connection.
        if self._on_request and not message.retain:
            self._on_request()

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        cause = sys.exception()
        untrusted = isinstance(cause, ssl.SSLCertVerificationError)
        cure = "name its authority in `ca_file`" if untrusted else "check `broker`"
        if self._broker.tls and not untrusted:
            cure += "; one without TLS takes mqtt://"
        self._report(f"{cause}; {cure}")

    def _on_disconnect(self, *_: Any) -> None:
        if not self.problem:
            self._report("the connection was lost")

    def _on_publish(self, *_: Any) -> None:
        self._count(-1)
