"""One MQTT connection, driven by its caller's thread.

paho's own thread, queue and reconnecting are left out: a new connection starts empty, and the
callbacks only collect events, so that no exception can kill anything unseen.
"""

from __future__ import annotations

import select
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.events import ANSWER_SECONDS, Message, Receipt

_FIRST_CHOICE_SECONDS = 4.0  # some older brokers fall silent at MQTT 5
MAX_INCOMING_BYTES = 128 * 1024

_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
_FRAMING_BYTES = 10  # of a PUBLISH, besides its topic and payload
_NOT_YET_VALID, _EXPIRED, _WRONG_NAME = 9, 10, (62, 64)  # OpenSSL's codes


class Session(NamedTuple):
    """The broker keeps what has not been acknowledged, also while we are away."""

    seconds: int
    window: int


class _MisunderstoodError(ConnectionError):
    """The broker may not speak this version."""


def connect(
    broker: Broker,
    tls: ssl.SSLContext | None,
    client_id: str,
    will: Message | None = None,
    session: Session | None = None,
) -> Connection:
    """Raises ConnectionError, with the cause and the cure."""
    *first_choices, last_choice = broker.protocols
    for protocol in first_choices:
        with suppress(_MisunderstoodError):
            return Connection(broker, tls, client_id, will, protocol, session)
    return Connection(broker, tls, client_id, will, last_choice, session)


class Connection:
    def __init__(
        self,
        broker: Broker,
        tls: ssl.SSLContext | None,
        client_id: str,
        will: Message | None,
        protocol: str,
        session: Session | None,
    ) -> None:
        self.protocol = protocol
        self._events: list[Message | Receipt] = []
        self._answers: list[tuple[ReasonCode, Any]] = []
        self._farewell = "the connection was lost"
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=_VERSIONS[protocol],
            reconnect_on_failure=False,
            clean_session=None if protocol == "5" else not session,
            manual_ack=bool(session),
        )
        client.max_inflight_messages = 0  # the caller keeps the window
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=will.retained)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if tls:
            client.tls_set_context(tls)
        # Otherwise each small packet waits for the one before to be acknowledged.
        client.on_socket_open = lambda *_: self._set_option(socket.TCP_NODELAY, 1)
        client.on_connect = lambda _c, _d, _f, *answer: self._answers.append(answer)
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = lambda _c, _d, number, reason, _: self._on_receipt(number, [reason])
        client.on_subscribe = lambda _c, _d, number, reasons, _: self._on_receipt(number, reasons)
        try:
            limits = self._greet(broker, session)
        except ConnectionError:
            self.close(politely=False)
            raise
        self.window: int = getattr(limits, "ReceiveMaximum", 65535)
        self.max_packet_bytes: float = getattr(limits, "MaximumPacketSize", float("inf"))

    def fits(self, topic: str, payload: str | bytes) -> bool:
        """Text is ASCII, so its length is its size."""
        return len(topic) + len(payload) + _FRAMING_BYTES <= self.max_packet_bytes

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> int:
        """Return the number of its receipt."""
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def subscribe(self, topics: Sequence[str], qos: int = 1) -> int:
        return self._client.subscribe([(topic, qos) for topic in topics])[1] or 0

    def subscribe_retained(self, topics: Sequence[str]) -> int:
        """At QoS 1, a broker would drop those of a large fleet that overflow its queue."""
        return self.subscribe(topics, qos=0)

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def acknowledge(self, numbers: Sequence[int]) -> None:
        # Corked, they leave in a few packets and not in one each.
        self._set_option(socket.TCP_CORK, 1)
        client = self._client
        client.on_socket_register_write = lambda *_: None  # so paho only queues them
        for number in filter(None, numbers):
            client.ack(number, 1)
        client.on_socket_register_write = None
        client.loop_write()
        self._set_option(socket.TCP_CORK, 0)

    def poll(
        self, seconds: float, alarm: FileIO | None = None, most: int = 1
    ) -> list[Message | Receipt]:
        """Wait for events, or until `alarm` can be read. Raises ConnectionError once it is lost."""
        client, link = self._client, self._client.socket()
        if link is not None:
            if not (hasattr(link, "pending") and link.pending()):  # TLS has a buffer of its own
                # mosquitto holds a packet back until its last is acknowledged, which Linux
                # would put off for 40 ms. In a flood it does not wait.
                if most == 1:
                    self._set_option(socket.TCP_QUICKACK, 1)
                writing = [link] if client.want_write() else []
                reading: list[Any] = [link, alarm] if alarm else [link]
                select.select(reading, writing, [], max(seconds, 0))
            read, events = client.loop_read, self._events
            for count in range(most):
                read()
                if len(events) <= count:
                    break
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        events, self._events = self._events, []
        if link is None and not events:
            raise ConnectionError(self._farewell)
        return events

    def close(self, politely: bool = True) -> None:
        """A polite end cancels the will."""
        if politely:
            self._client.disconnect()
        if link := self._client.socket():
            link.close()
        # They point back here, and the cycle would keep paho's buffers until the next collection.
        for name in ("socket_open", "connect", "disconnect", "message", "publish", "subscribe"):
            setattr(self._client, f"on_{name}", None)

    def _greet(self, broker: Broker, session: Session | None) -> Any:
        """Return the broker's properties."""
        options: dict[str, Any] = {}
        if self.protocol == "5":
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.MaximumPacketSize = MAX_INCOMING_BYTES
            if session:
                wishes.SessionExpiryInterval, wishes.ReceiveMaximum = session
            options = {"properties": wishes, "clean_start": not session}
        try:
            self._client.connect(broker.host, broker.port, **options)
        except OSError as error:
            raise ConnectionError(f"{error}; {_cure(error, broker)}") from None
        is_last_choice = self.protocol == broker.protocols[-1]
        deadline = time.monotonic() + (ANSWER_SECONDS if is_last_choice else _FIRST_CHOICE_SECONDS)
        with suppress(ConnectionError):
            while not self._answers and time.monotonic() < deadline:
                self._events = self.poll(deadline - time.monotonic())
        if not self._answers:
            cure = "it may want a `cert_file` that it knows" if broker.tls else "it may need TLS"
            raise _MisunderstoodError(f"it hung up or did not answer; {cure}")
        reason, limits = self._answers[0]
        if str(reason) == "Unsupported protocol version":
            raise _MisunderstoodError(f"it does not speak MQTT {self.protocol}; see `protocol`")
        if reason.is_failure:
            raise ConnectionError(f"it refused us ({reason}); check `username` and `password`")
        return limits

    def _set_option(self, option: int, value: int) -> None:
        if isinstance(link := self._client.socket(), socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, option, value)

    def _on_receipt(self, number: int, reasons: list[ReasonCode]) -> None:
        refusal = next((str(reason) for reason in reasons if reason.is_failure), None)
        self._events.append(Receipt(number, refusal))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        try:
            topic = message.topic
        except UnicodeDecodeError:
            return
        self._events.append(Message(topic, bytes(message.payload), message.retain, message.mid))

    def _on_disconnect(self, _c: Client, _d: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._farewell = f"it ended the connection ({reason})"


def _cure(error: OSError, broker: Broker) -> str:
    if not isinstance(error, ssl.SSLCertVerificationError):
        return "check `broker`" + ("; one without TLS takes mqtt://" if broker.tls else "")
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        return "check this machine's clock, then the certificate's dates"
    if error.verify_code in _WRONG_NAME:
        return "`broker` must have the name that is in its certificate"
    return "name its authority in `ca_file`"
