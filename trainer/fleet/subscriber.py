"""Receive nodes' readings, each once, through any outage."""

import json
import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from streetnose.edge.linux.connection import Connection, connect
from streetnose.edge.linux.events import Message
from streetnose.protocol.backfill import decode_answer, encode_request, is_outbox_id, is_seq
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import ENVELOPE
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.topics import ONLINE, Topics
from streetnose.trainer.fleet.access import Access, access
from streetnose.trainer.fleet.gaps import Gaps, Patience
from streetnose.trainer.fleet.node_names import Wanted, as_list, is_pattern, matching

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_TICK_SECONDS, _PROGRESS_SECONDS = 0.5, 3.0


def subscribe(
    broker: str | None = None,
    *,
    node: Wanted = None,
    backfill: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Iterator[dict[str, Any]]:
    """Yield each reading of the nodes in `node` or of all, in order of arrival, for ever.

    It starts with each node's latest. With `backfill`, it also asks for all that they still hold,
    and for any that go astray. The settings are the keys of node.toml's [mqtt].
    """
    return Subscriber(access(broker, config, **settings), node, backfill).readings()


class Subscriber:
    def __init__(self, site: Access, nodes: Wanted, backfill: bool) -> None:
        self._site, self._backfill, self._wanted = site, backfill, as_list(nodes) or ["*"]
        names = [Topics(own).node for own in self._wanted if not is_pattern(own)]
        levels = names if names == self._wanted else ["+"]
        roots = [f"{site.prefix}/{level}/" for level in levels]
        passing = ("readings", "backfill") if backfill else ("readings",)
        retained = ("state", "health", "status") if backfill else ("state",)
        self._passing = [root + leaf for leaf in passing for root in roots]
        self._retained = [root + leaf for leaf in retained for root in roots]
        self._gaps: defaultdict[tuple[str, str], Gaps] = defaultdict(Gaps)
        self._patience: defaultdict[tuple[str, str], Patience] = defaultdict(Patience)
        self._offline: set[str] = set()
        self._said, self._said_at = "", float("inf")

    def readings(self) -> Iterator[dict[str, Any]]:
        """Only a first connection that fails is an error."""
        broker = self._site.broker
        tls, client_id = broker.tls_context(), f"watch{os.urandom(8).hex()}"
        try:
            connection = connect(broker, tls, client_id)
        except ConnectionError as error:
            raise StreetnoseError(f"cannot use the broker {broker.address}: {error}") from None
        while True:
            try:
                yield from self._follow(connection)
            except ConnectionError as error:
                log.warning("%s: %s; trying again", broker.address, error)
            finally:
                connection.close()
            while True:
                time.sleep(_RETRY_SECONDS)
                with suppress(ConnectionError):
                    connection = connect(broker, tls, client_id)
                    break

    def _follow(self, connection: Connection) -> Iterator[dict[str, Any]]:
        prefix = self._site.prefix
        subscription, tick = connection.subscribe(self._passing), 0.0
        connection.subscribe_retained(self._retained)
        while True:
            for event in connection.poll(_TICK_SECONDS):
                if isinstance(event, Message):
                    if reading := self._take(event):
                        yield reading
                elif event.refusal:
                    self._say(
                        f"the broker refuses us ({event.refusal}); its access list must let us "
                        f"read {prefix}/#, and for backfill write {prefix}/+/in/backfill"
                    )
                    self._said_at = float("inf")
                elif event.number == subscription:
                    log.info("listening to %s/%s/readings", prefix, ",".join(self._wanted))
                    subscription, self._said_at = 0, time.monotonic()
            if (now := time.monotonic()) >= tick:
                tick = now + _TICK_SECONDS
                self._tell_progress(now)
                if self._backfill:
                    self._ask(connection, now)

    def _ask(self, connection: Connection, now: float) -> None:
        for (node, outbox), gaps in self._gaps.items():
            if now >= (patience := self._patience[node, outbox]).due:
                patience.asks(now, missing := gaps.missing())
                if missing:
                    topic = Topics(node, self._site.prefix).backfill
                    connection.publish(topic, encode_request(outbox, missing))

    def _tell_progress(self, now: float) -> None:
        if now < self._said_at + _PROGRESS_SECONDS:
            return
        if not self._gaps:
            self._say("no node has published there yet")
        elif self._backfill:
            missing = {key: gaps.missing().count() for key, gaps in self._gaps.items()}
            away = sorted({node for (node, _), count in missing.items() if count} & self._offline)
            self._say(
                f"{sum(missing.values())} readings are still to come"
                + (f"; offline: {', '.join(away)}" if away else "")
                if any(missing.values())
                else "up to date: all that the nodes hold has come"
            )

    def _say(self, news: str) -> None:
        self._said_at = time.monotonic()
        if news != self._said:
            log.info("%s", news)
        self._said = news

    def _take(self, message: Message) -> dict[str, Any] | None:
        if not message.payload:  # someone has cleared a retained message
            return None
        try:
            *_, node, leaf = message.topic.split("/")
            if not any(matching([node], own) for own in self._wanted):
                return None
            if leaf == "status":
                is_online = message.payload == ONLINE.encode()
                (self._offline.discard if is_online else self._offline.add)(node)
                return None
            fields: dict[str, Any] = json.loads(message.payload)
            if fields["node"] != node:
                raise ValueError("it names another node")
            if leaf == "backfill":
                outbox, gone = decode_answer(message.payload)
                self._gaps_of(node, outbox, 1).give_up(gone.runs)
            elif leaf == "health":
                for held in fields.get("outboxes", ()):
                    self._gaps_of(node, held["id"], held["last"]).reaches(held["last"])
            elif not fields.keys() >= {*ENVELOPE}:
                raise ValueError("it is no reading")
            elif self._gaps_of(node, fields["outbox"], fields["seq"]).is_new(fields["seq"]):
                return fields
        except MALFORMED as error:
            log.warning("skipped a message on %r: %.100r", message.topic, error)
        return None

    def _gaps_of(self, node: str, outbox: Any, seq: Any) -> Gaps:
        if (node, outbox) not in self._gaps and not (Topics(node) and is_outbox_id(outbox)):
            raise ValueError("its outbox is no id")
        if not is_seq(seq):
            raise ValueError("its number is out of range")
        return self._gaps[node, outbox]
