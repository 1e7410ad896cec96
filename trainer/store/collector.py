"""Receive every node's messages, acknowledge them once they are stored, and ask for the rest."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

from sqlalchemy import select

from streetnose.edge.linux.connection import Connection, Session, connect
from streetnose.edge.linux.delivery.dispatch import Allowance
from streetnose.edge.linux.events import Message
from streetnose.protocol.backfill import encode_request
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import Topics
from streetnose.trainer.fleet.access import Access, access
from streetnose.trainer.fleet.gaps import Patience
from streetnose.trainer.store import schema
from streetnose.trainer.store.batch import Batch, OutboxKey
from streetnose.trainer.store.database import Store, StoreError
from streetnose.trainer.store.intake import store_batch
from streetnose.trainer.store.ledger import Ledger

log = logging.getLogger(__name__)

_BATCH_MESSAGES, _BATCH_BYTES, _BATCH_SECONDS = 30_000, 32 * 1024**2, 1.0
_LULL_SECONDS = 0.003
_ROUND_SECONDS, _RETRY_SECONDS = 2.0, 1.0
# A broker goes on queueing an absent collector's share, which the others should soon get.
_SESSION_SECONDS, _SHARED_SESSION_SECONDS = 7 * 86400, 60
# Long gaps are asked of a few nodes at a time, or their answers would overrun the broker's queue.
_LONG_GAP, _LONG_GAPS_AT_ONCE = 500, 25


def collect(
    broker: str | None = None,
    store: str | Path | None = None,
    *,
    config: str | Path | None = None,
    stop: threading.Event | None = None,
    **settings: Any,
) -> None:
    """Run until `stop` is set. The settings are the keys of node.toml's [mqtt]."""
    site = access(broker, config, **settings)
    with Store(store, writable=True) as opened:
        Collector(site, opened, stop or threading.Event()).run()


class Collector:
    def __init__(self, site: Access, store: Store, stop: threading.Event) -> None:
        self._site, self._store, self._stop = site, store, stop
        self._patience: dict[OutboxKey, Patience] = {}
        self._warnings, self._trouble = Allowance(1 / 60, 10), ""

    def run(self) -> None:
        """Only a first connection that fails is an error."""
        broker, store = self._site.broker, self._store
        tls, has_connected = broker.tls_context(), False
        seconds = _SHARED_SESSION_SECONDS if store.is_shared else _SESSION_SECONDS
        session = Session(seconds, 2 * _BATCH_MESSAGES)
        while not self._stop.is_set():
            try:
                with store.seat() as seat:
                    connection = connect(broker, tls, f"store{store.id}x{seat}", session=session)
                    has_connected = True
                    try:
                        self._serve(connection)
                    finally:
                        connection.close()
            except (ConnectionError, StoreError) as error:
                cause = str(error)
                if isinstance(error, ConnectionError):
                    cause = f"cannot use the broker {broker.address}: {error}"
                if not has_connected:
                    raise StreetnoseError(cause) from None
                if cause != self._trouble:
                    log.warning("%s; trying again", cause)
                self._trouble = cause
                self._stop.wait(_RETRY_SECONDS)

    def _serve(self, connection: Connection) -> None:
        root = f"{self._site.prefix}/+/"
        share = f"$share/{self._store.id}/" * self._store.is_shared
        connection.subscribe([share + root + "readings", root + "backfill"])
        subscription = connection.subscribe_retained(
            [root + n for n in ("health", "status", "state")]
        )
        next_round = 0.0
        while not self._stop.is_set():
            batch, numbers, receipts = self._gather(connection)
            is_round = time.monotonic() >= next_round
            if numbers or is_round:
                store_batch(self._store, batch, time.time())
                connection.acknowledge(numbers)
            if batch.skipped and self._warnings.take():
                log.warning(
                    "skipped %d messages, the last %s", batch.skipped.total(), batch.complaint
                )
            for number, refusal in receipts:
                if refusal and self._warnings.take():
                    log.warning(
                        "the broker refuses us (%s); its access list must let us read %s#, "
                        "and write %sin/backfill",
                        *(refusal, root, root),
                    )
                elif number == subscription:
                    # The retained ones are on their way. Later ones only repeat the readings.
                    connection.unsubscribe(root + "state")
                    log.info("collecting %sreadings into %s", root, self._store.name)
                    subscription, self._trouble = 0, ""
            if is_round:
                self._ask(connection)
                next_round = time.monotonic() + _ROUND_SECONDS

    def _gather(self, connection: Connection) -> tuple[Batch, list[int], list[Any]]:
        """Until a lull, so that batches grow with the load."""
        batch, numbers, receipts, size = Batch(), list[int](), [], 0
        events = connection.poll(_BATCH_SECONDS / 2)
        deadline = time.monotonic() + _BATCH_SECONDS
        while True:
            for event in events:
                if isinstance(event, Message):
                    batch.add(event)
                    numbers.append(event.number)
                    size += len(event.payload)
                else:
                    receipts.append(event)
            is_full = len(numbers) >= _BATCH_MESSAGES or size >= _BATCH_BYTES
            if not events or is_full or time.monotonic() > deadline:
                return batch, numbers, receipts
            events = connection.poll(_LULL_SECONDS, most=500)

    def _ask(self, connection: Connection) -> None:
        table, now = schema.outboxes, time.monotonic()
        with self._store.transaction() as database:
            query = select(table).where(table.c.missing > 0).order_by(*table.primary_key)
            rows = database.execute(query).all()
        before, self._patience, long_gaps = self._patience, {}, 0
        for node, outbox, count, ledger in rows:
            patience = self._patience[node, outbox] = before.get((node, outbox)) or Patience()
            # A new gap may only be a reading on its way to another collector.
            if (node, outbox) not in before:
                continue
            if count > _LONG_GAP and not patience.is_in_vain:
                long_gaps += 1
                if long_gaps > _LONG_GAPS_AT_ONCE:
                    continue
            if now >= patience.due:
                patience.asks(now, missing := Ledger.decode(ledger).missing())
                topic = Topics(node, self._site.prefix).backfill
                connection.publish(topic, encode_request(outbox, missing))
