"""The thread that keeps a node connected, and carries its messages both ways."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from typing import TYPE_CHECKING

from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.delivery.dispatch import Allowance, Dispatch
from streetnose.edge.linux.delivery.notices import Notices
from streetnose.edge.linux.delivery.outbox import Outbox, Place
from streetnose.edge.linux.delivery.window import Window
from streetnose.edge.linux.events import ANSWER_SECONDS, Message
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.updates.receiver import Receiver
from streetnose.protocol.backfill import decode_request, encode_answer
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import OFFLINE, ONLINE

if TYPE_CHECKING:
    from streetnose.edge.linux.connection import Connection

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 30.0
_FAREWELL_SECONDS = 1.0
_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.5, 2.0
_RING = (1).to_bytes(8, sys.byteorder)
_WARY_SECONDS = 120.0
_OLD_SHARE = 0.5  # of the window, so that a live reading always finds room
_BACKFILL_A_DAY = 4  # times the readings that are kept
_MIN_BACKFILL_A_DAY = 100_000


class Courier:
    """`handlers` get the messages of their topics, in this thread."""

    def __init__(
        self,
        config: NodeConfig,
        outbox: Outbox,
        notices: Notices,
        releases: Receiver,
        problems: Problems,
    ) -> None:
        self.is_online = False
        self.connections = self.receipts = 0
        self.trouble: str | None = None  # why it is not online, once it has tried
        self.changed = threading.Condition()
        self._broker, self._topics = config.broker, config.topics
        self._tls = config.broker.tls_context()
        self._outbox, self._notices, self._problems = outbox, notices, problems
        backfill = max(_BACKFILL_A_DAY * config.kept_readings, _MIN_BACKFILL_A_DAY)
        self.dispatch = Dispatch(outbox, config.outbox.replay_rate, backfill)
        self.handlers: dict[str, Callable[[Message], None]] = {
            self._topics.backfill: self._on_request,
            **notices.handlers,
        }
        self._releases = releases
        self._window, self._log_lines = Window(problems), Allowance(1 / 1200, 10)
        self._subject = f"no connection to the broker at {self._broker.address}"
        self._latest: Place | None = None
        self._shown: Place | None = None
        self._failed_greetings = 0
        self._subscribe_at = 0.0
        self._closing = threading.Event()
        self._bell = FileIO(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "r+")
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def offer(self, place: Place) -> None:
        self._latest = place
        if self.is_online:
            self.dispatch.live.append(place)
            self.wake()

    def wake(self) -> None:
        with suppress(OSError, ValueError):  # it may be closed
            self._bell.write(_RING)

    def close(self) -> None:
        self._closing.set()
        self.wake()
        if self.is_online:  # otherwise it may be waiting for a name server
            self._thread.join(3 * _FAREWELL_SECONDS)

    def _run(self) -> None:
        # The same after a restart, so that the broker ends the dead session and sends its will
        # before the new `online`.
        client_id = f"nose{self._outbox.client}"
        will = Message(self._topics.status, OFFLINE.encode(), True)
        retry, offline_since = _FIRST_RETRY_SECONDS, time.monotonic()
        quick_retries = Allowance(1 / 60, 15)
        while not self._closing.is_set():
            connection = None
            try:
                # In this thread, paho loads while the first sample waits for its chips.
                from streetnose.edge.linux.connection import connect

                connection = connect(self._broker, self._tls, client_id, will)
                self._greet(connection)
                self._serve(connection, time.monotonic() - offline_since)
            except Exception as error:  # whatever it is, the next connection may fare better
                cause = str(error) if isinstance(error, ConnectionError) else repr(error)
                cause += "; install streetnose again" * isinstance(error, ImportError)
                if cause != self.trouble:
                    self._problems.clear(self._subject, quietly=True)
                self._problems.report(self._subject, cause)
                self.trouble = cause
                if connection:
                    connection.close(politely=False)
            if self.is_online:
                offline_since = time.monotonic()
                retry = _FIRST_RETRY_SECONDS if quick_retries.take() else _LAST_RETRY_SECONDS
            self.is_online = False
            self._window.lost()
            self._notify()
            # The id spreads a fleet's attempts, so that a broker's return is no stampede.
            self._closing.wait(retry * (1 + int(client_id[-2:], 16) / 512))
            retry = min(2 * retry, _LAST_RETRY_SECONDS)
        self._bell.close()

    def _greet(self, connection: Connection) -> None:
        """By the receipt for `online`, requests are heard and the retained state has come."""
        self._failed_greetings += 1
        # Some brokers hang up on a subscription that they forbid. Readings matter more.
        is_wary = self._failed_greetings % 4 == 0
        self._subscribe_at = time.monotonic() + _WARY_SECONDS * is_wary
        self._subscribe_when_due(connection)
        self._window.send(connection, self._topics.status, ONLINE, retain=True)
        deadline = time.monotonic() + ANSWER_SECONDS
        try:
            while self._window.sent:
                if time.monotonic() > deadline:
                    raise ConnectionError("it does not answer")
                self._listen(connection, deadline - time.monotonic())
        finally:
            self._window.sent.clear()
        self._failed_greetings = 0

    def _subscribe_when_due(self, connection: Connection) -> None:
        if time.monotonic() >= self._subscribe_at:
            self._subscribe_at = float("inf")
            connection.subscribe([self._topics.state, *self.handlers])

    def _serve(self, connection: Connection, seconds_offline: float) -> None:
        self._problems.clear(self._subject, quietly=True)
        where = (self._broker.address, connection.protocol, self._topics.readings)
        if self._log_lines.take():
            log.info("connected to %s by MQTT %s, publishing to %s", *where)
        self.is_online, self.trouble, self._shown = True, None, None
        self.connections += 1
        self.dispatch.begin(seconds_offline)
        self._notices.begin()
        self._releases.begin()
        while not self._closing.is_set():
            self._subscribe_when_due(connection)
            if self._subscribe_at == float("inf"):
                self._releases.tick(connection)
            self._send(connection)
            self._notify()
            tick = _TICK_SECONDS if self._releases.is_busy else _IDLE_TICK_SECONDS
            self._listen(connection, min(self.dispatch.seconds_to_wait(), tick))
            if self._window.is_overdue():
                raise ConnectionError("it has stopped answering")
        self._notices.end()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while time.monotonic() < deadline:
            self._send_current(connection)
            if not self._window.sent:
                connection.close()
                return
            self._listen(connection, deadline - time.monotonic())
        connection.close(politely=False)

    def _send(self, connection: Connection) -> None:
        window, dispatch = self._window, self.dispatch
        while window.has_room(connection) and (place := dispatch.next_live()):
            self._send_reading(connection, place)
        self._send_current(connection)
        while window.has_room(connection, _OLD_SHARE) and (place := dispatch.next_old()):
            self._send_reading(connection, place)

    def _send_current(self, connection: Connection) -> None:
        """Of these only the latest matters, so they never join a backlog."""
        window, latest = self._window, self._latest
        if latest and latest != self._shown and window.has_room(connection):
            self._shown = latest
            if message := self._outbox.release(latest):
                window.send(connection, self._topics.state, message, retain=True)
        while window.has_room(connection) and (notice := self._notices.next()):
            window.send(connection, *notice)

    def _send_reading(self, connection: Connection, place: Place) -> None:
        message = self._outbox.release(place)
        if message and self._window.send(connection, self._topics.readings, message, place=place):
            self.dispatch.flying.add(place)
        else:
            self.dispatch.passed_over()

    def _listen(self, connection: Connection, seconds: float) -> None:
        events = connection.poll(seconds, self._bell)
        self._bell.read(len(_RING))
        for event in events:
            if isinstance(event, Message):
                self._on_message(connection, event)
                continue
            self._releases.on_receipt(event)
            if (sent := self._window.receive(event)) and sent.place:
                (self.dispatch.refused if event.refusal else self.dispatch.taken)(sent.place)
                self.receipts += not event.refusal

    def _on_message(self, connection: Connection, message: Message) -> None:
        if message.topic != self._topics.state:
            self.handlers.get(message.topic, self._releases.on_message)(message)
        elif message.retained:
            self._outbox.compare(message.payload)
        else:
            connection.unsubscribe(message.topic)  # it is only our own echo from here on

    def _on_request(self, message: Message) -> None:
        # A retained request would be answered again on every connection.
        if message.retained or not self.dispatch.requests.take():
            return
        try:
            outbox_id, asked = decode_request(message.payload)
        except StreetnoseError as error:
            self._problems.mention("a backfill request is ignored", str(error))
            return
        answer = encode_answer(self._topics.node, outbox_id, self.dispatch.want(outbox_id, asked))
        self._notices.post(self._topics.backfill_answer, answer)

    def _notify(self) -> None:
        with self.changed:
            self.changed.notify_all()
