"""Store a batch in one transaction, each reading once."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from streetnose.trainer.fleet.gaps import held
from streetnose.trainer.fleet.layout import is_usable
from streetnose.trainer.store import schema
from streetnose.trainer.store.batch import Arrival, Batch, OutboxKey
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.ledger import Ledger

MAX_GAPS = 10_000  # in one outbox; further strays are left to backfill

_NODES_A_QUERY = 5000
_LARGEST = 1e30  # so that no sum overflows
_NUMBERS = (float, int)
_encode = msgspec.json.Encoder().encode


def store_batch(store: Store, batch: Batch, now: float) -> int:
    """Return how many of its readings were new."""
    keys = sorted({*batch.readings, *batch.reached, *batch.gone})
    with store.transaction() as database:
        ledgers, new = _locked_ledgers(store, database, keys), _NewRows()
        for key, ledger in ledgers.items():
            ledger.reaches(batch.reached.get(key, 0))
            if key in batch.readings:
                new.take(key, ledger, batch.readings[key], now)
            if key in batch.gone:
                ledger.give_up(batch.gone[key])
        store.append(database, schema.readings, new.readings)
        # Every collector writes in one order, so that none waits for another in a circle.
        changes = (
            (
                schema.outboxes,
                [(*key, own.missing().count(), own.encode()) for key, own in ledgers.items()],
                "replaced",
            ),
            (schema.layouts, sorted(new.layouts.items()), "kept"),
            (schema.hours, sorted((*key, *sums) for key, sums in new.hours.items()), "added"),
            (schema.notices, sorted((*key, own) for key, own in batch.notices.items()), "replaced"),
            (schema.skipped, sorted(batch.skipped.items()), "added"),
        )
        for table, rows, known in changes:
            store.put(database, table, rows, known)
        database.execute(schema.about.update(), {"collected_at": now})
    return len(new.readings)


def _locked_ledgers(
    store: Store, database: Connection, keys: list[OutboxKey]
) -> dict[OutboxKey, Ledger]:
    table, wanted = schema.outboxes, set(keys)
    nodes, found = iter(dict.fromkeys(node for node, _ in keys)), {}
    if store.is_shared:
        database.exec_driver_sql(
            "SELECT pg_advisory_xact_lock(bucket) FROM (SELECT DISTINCT hashtext(node) & 255 AS "
            "bucket FROM unnest(%s::text[]) AS node ORDER BY bucket) AS buckets",
            ([node for node, _ in keys],),
        )
    while some := list(islice(nodes, _NODES_A_QUERY)):
        query = select(*table.c["node", "outbox", "ledger"]).where(table.c.node.in_(some))
        for node, outbox, text in database.execute(query).all():
            if (node, outbox) in wanted:
                found[node, outbox] = Ledger.decode(text)
    return {key: found.get(key) or Ledger() for key in keys}


class _NewRows:
    def __init__(self) -> None:
        self.readings: list[tuple[Any, ...]] = []
        self.layouts: dict[int, str] = {}
        self.hours: defaultdict[tuple[int, str, str, str], list[float]] = defaultdict(
            lambda: [0, 0, 0, 0.0, 0.0]
        )

    def take(self, key: OutboxKey, ledger: Ledger, arrivals: list[Arrival], now: float) -> None:
        (node, outbox), runs, received = key, ledger.received, held(ledger.received)
        for seq, time, is_synced, layout, values, message in arrivals:
            # No repeat is later than all before it: a card from an old image is reusing numbers.
            is_later = time > ledger.last_time and is_synced and ledger.time is not None
            if runs and seq == runs[-1][1] + 1:
                runs[-1] = (runs[-1][0], seq)
            elif seq in received:
                if not is_later:
                    continue
            elif len(runs) > MAX_GAPS and seq > 1 and seq - 1 not in received:
                continue
            else:
                received.add(seq, seq)
            data = _encode(values).decode()
            self.readings.append((node, time, outbox, seq, is_synced, layout.id, data))
            self.layouts[layout.id] = layout.fields
            if time > ledger.last_time:
                ledger.last_time = time
            if is_later or seq > ledger.seq:
                heard = min(now, time) if message.retained else now
                ledger.advance(seq, time if is_synced else None, heard, message.payload)
            if not is_synced:
                continue
            if ledger.first_time is None or time < ledger.first_time:
                ledger.first_time = time
            hour = time - time % 3600
            for name, value, uncertainty, quality, model in layout.slots:
                sums = self.hours[hour, node, name, _model_id(values[model])]
                _count(sums, values[quality], values[value], values[uncertainty])
            if not layout.slots:
                raw = values[layout.raw_quality] if layout.raw_quality >= 0 else "ok"
                _count(self.hours[hour, node, "", ""], raw, None, None)


def _count(sums: list[float], quality: Any, value: Any, uncertainty: Any) -> None:
    sums[0] += 1
    sums[1] += quality == "ok"
    if is_number(value) and is_usable(quality):
        sums[2] += 1
        sums[3] += value
        sums[4] += uncertainty if is_number(uncertainty) else 0


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS and -_LARGEST < value < _LARGEST


@lru_cache(2**12)
def _model_id(value: Any) -> str:
    return str(value) if re.fullmatch(r"[0-9a-f]{1,64}", str(value)) else ""
