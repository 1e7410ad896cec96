"""The operator's connection: what the broker retains of each node, and publishing to them."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from streetnose.edge.linux.connection import connect
from streetnose.edge.linux.events import ANSWER_SECONDS, Message
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.topics import ONLINE, Topics
from streetnose.trainer.fleet.access import Access

_WINDOW = 16
_NODES_AT_ONCE = 50
_QUIET_SECONDS = 0.15
_RECEIPT_SECONDS = 60.0


class Desk:
    """Its methods raise ConnectionError when the broker goes away."""

    def __init__(self, site: Access) -> None:
        self.site = site
        self.topics = cache(partial(Topics, prefix=site.prefix))
        self.retained: dict[str, bytes] = {}
        self._releases: defaultdict[str, dict[str, None]] = defaultdict(dict)  # topics, by folder
        self._tls = site.broker.tls_context()
        try:
            self.reconnect()
        except ConnectionError as error:
            raise StreetnoseError(f"cannot use the broker {site.broker.address}: {error}") from None

    def reconnect(self) -> None:
        self._awaited: dict[int, str] = {}
        self._connection = connect(self.site.broker, self._tls, f"deploy{os.urandom(8).hex()}")

    def close(self) -> None:
        self._connection.close()

    def all_nodes(self) -> list[str]:
        """Those that have ever connected."""
        self._fetch([[f"{self.site.prefix}/+/status"]])
        names = []
        for topic in sorted(self.retained):
            with suppress(StreetnoseError):
                names.append(self.topics(topic.split("/")[-2]).node)
        return names

    def follow(self, nodes: Sequence[str]) -> None:
        """Fetch what is retained of them, and keep it current."""
        wanted = [(own.health, own.status, own.release("+")) for own in map(self.topics, nodes)]
        starts = range(0, len(wanted), _NODES_AT_ONCE)
        self._fetch([t for own in wanted[i : i + _NODES_AT_ONCE] for t in own] for i in starts)

    def is_online(self, node: str) -> bool:
        return self.retained.get(self.topics(node).status) == ONLINE.encode()

    def health(self, node: str) -> dict[str, Any]:
        with suppress(*MALFORMED):
            return dict(json.loads(self.retained[self.topics(node).health]))
        return {}

    def releases(self, node: str) -> list[str]:
        """The topics of those that the broker retains for it."""
        return [
            own for own in self._releases[self.topics(node).release("")] if own in self.retained
        ]

    def retain(self, topic: str, payload: bytes) -> None:
        if not self._connection.fits(topic, payload):
            limit = self._connection.max_packet_bytes
            raise StreetnoseError(
                f"the broker takes packets of {limit} bytes; a chunk needs 65,000"
            )
        self._settle(min(_WINDOW, self._connection.window) - 1)
        self._awaited[self._connection.publish(topic, payload, retain=True)] = topic

    def flush(self) -> None:
        self._settle(0)

    def listen(self, seconds: float) -> bool:
        """Say whether anything came."""
        events = self._connection.poll(seconds)
        for event in events:
            if isinstance(event, Message):
                self.retained[event.topic] = event.payload
                if "/in/release/" in event.topic:
                    self._releases[event.topic.rpartition("/")[0] + "/"][event.topic] = None
                if not event.payload:
                    del self.retained[event.topic]
            elif (topic := self._awaited.pop(event.number, None)) and event.refusal:
                raise StreetnoseError(
                    f"the broker refuses {topic} ({event.refusal}); use the operator's account"
                )
        return bool(events)

    def _fetch(self, batches: Iterable[list[str]]) -> None:
        # At QoS 0 a broker sends all retained messages at once, and queues none that it may drop.
        for batch in batches:
            self._awaited[self._connection.subscribe(batch, qos=0)] = batch[0]
            self.flush()
        quiet_at = time.monotonic() + _QUIET_SECONDS
        deadline = time.monotonic() + ANSWER_SECONDS
        while (now := time.monotonic()) < min(quiet_at, deadline):
            known = len(self.retained)
            self.listen(quiet_at - now)
            if len(self.retained) > known:
                quiet_at = time.monotonic() + _QUIET_SECONDS

    def _settle(self, at_most: int) -> None:
        deadline = time.monotonic() + _RECEIPT_SECONDS
        while len(self._awaited) > at_most:
            if time.monotonic() > deadline:
                raise ConnectionError("it has stopped answering")
            self.listen(1.0)
