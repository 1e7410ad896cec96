"""Made-up messages, and a way into a store without a broker."""

import json
import time

from streetnose.edge.linux.events import Message
from streetnose.protocol.messages import format_time
from streetnose.trainer.store.batch import Batch
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.intake import store_batch

START = 1714521600  # 1 May 2024


def reading(seq, node="kerb", start=START, channels=None, **changes):
    """A minute each. Its prediction is its number."""
    fields = {"version": 1, "node": node, "outbox": "ab", "seq": seq}
    fields |= {"time": format_time(start + 60 * (seq - 1)), "clock_synced": True}
    fields |= {"no2_ppb": float(seq), "no2_uncertainty": 2.0, "no2_quality": "ok"}
    fields |= {"no2_model": "a" * 12, "raw_quality": "ok", "raw_saturated": ""}
    fields |= (channels or {"we": seq / 7}) | changes
    return Message(f"streetnose/{node}/readings", json.dumps(fields).encode(), False)


def notice(leaf, node="kerb", **fields):
    content = fields.get("status") or json.dumps({"node": node, "backlog": 0} | fields)
    return Message(f"streetnose/{node}/{leaf}", content.encode(), False)


def recent(count, node="kerb", ago=0, **changes):
    start = int(time.time()) - 60 * count - ago
    return [reading(seq, node, start, **changes) for seq in range(1, count + 1)]


def put(place, messages, now=None):
    batch = Batch()
    for message in messages:
        batch.add(message)
    with Store(place, writable=True) as store:
        return store_batch(store, batch, now or time.time())
