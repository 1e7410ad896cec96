"""The list of nodes. It reads only summaries, so its time does not grow with the history."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from sqlalchemy import select

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import format_time
from streetnose.trainer.fleet.node_names import Wanted, chosen
from streetnose.trainer.store import schema
from streetnose.trainer.store.condition import HOURS, Condition
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.ledger import Ledger

_COLLECTOR_SECONDS = 60
_FORGOTTEN = "forgotten"


def status(store: str | Path | None = None, nodes: Wanted = None) -> dict[str, Any]:
    """What `streetnose status --json` prints. Nodes that need attention come first."""
    with Store(store) as opened:
        summary = overview(opened, time.time())
    wanted = set(chosen([own["node"] for own in summary["nodes"]], nodes, opened.name))
    return _judged(summary | {"nodes": [own for own in summary["nodes"] if own["node"] in wanted]})


def forget(node: Wanted, store: str | Path | None = None) -> list[str]:
    """Take nodes off the list until they publish again. Return their names."""
    if not node:
        raise StreetnoseError("name at least one node")
    names = [own["node"] for own in status(store, node)["nodes"]]
    with Store(store, writable=True) as opened, opened.transaction() as database:
        notices = [(own, _FORGOTTEN, str(time.time())) for own in sorted(names)]
        opened.put(database, schema.notices, notices, "replaced")
    return names


def overview(store: Store, now: float, node: str | None = None) -> dict[str, Any]:
    start = int(now // 3600 - HOURS) * 3600

    def of(table: Any, *columns: str) -> Any:
        query = select(*table.c[columns])
        return query if node is None else query.where(table.c.node == node)

    known: defaultdict[str, Condition] = defaultdict(Condition)
    with store.transaction() as database:
        for name, missing, text in database.execute(
            of(schema.outboxes, "node", "missing", "ledger")
        ):
            known[name].add_outbox(Ledger.decode(text), missing)
        for name, topic, content in database.execute(
            of(schema.notices, "node", "topic", "content")
        ):
            known[name].notices[topic] = content
        sums = of(schema.hours, "node", "hour", "name", "readings", "ok", "usable", "value_sum")
        for row in database.execute(sums.where(schema.hours.c.hour.between(start, int(now)))).all():
            known[row[0]].add_hour((row[1] - start) // 3600, *row[2:])
        skipped: dict[str, int] = dict(database.execute(select(schema.skipped)).all())
        collected = database.scalar(select(schema.about.c.collected_at))
    nodes = [
        {"node": name} | own.summary(start, now)
        for name, own in known.items()
        if own.last_heard() >= float(own.notices.get(_FORGOTTEN, 0))
    ]
    nodes.sort(key=lambda own: (not own["attention"], own["is_reporting"], own["node"]))
    summary = {
        "time": format_time(now),
        "is_collecting": collected is not None and now - collected < _COLLECTOR_SECONDS,
        "collected_at": collected and format_time(collected),
        "skipped": skipped,
        "nodes": nodes,
    }
    return _judged(summary)


def _judged(summary: dict[str, Any]) -> dict[str, Any]:
    nodes = summary["nodes"]
    is_well = nodes and summary["is_collecting"] and not nodes[0]["attention"]
    return summary | {"needs_attention": not is_well}
