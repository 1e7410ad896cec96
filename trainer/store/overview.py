"""How each node is doing. It reads only summaries, so its time does not grow with the history."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import select

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import format_time
from streetnose.protocol.topics import OFFLINE
from streetnose.trainer.fleet.layout import is_usable, slots_of
from streetnose.trainer.store import schema
from streetnose.trainer.store.batch import Health
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.ledger import Ledger, differ

HOURS = 24
LEAST_COMPLETE, LEAST_OK = 0.75, 0.5

_SILENT_SECONDS, _SILENT_PERIODS = 600, 3
_COLLECTOR_SECONDS = 60
_MISDATED_SECONDS = 3600
_WARMING_SECONDS = 5 * 3600  # a little over what a start takes
_BACKLOG = 100
_FORGOTTEN = "forgotten"
_FAULTS = ("missing", "stuck", "saturated")


def status(store: str | Path | None = None) -> dict[str, Any]:
    """What `streetnose status --json` prints. Nodes that need attention come first."""
    with Store(store) as opened:
        return overview(opened, time.time())


def forget(node: str, store: str | Path | None = None) -> None:
    """Leave a node out of the overview until it publishes again."""
    with Store(store) as opened:
        if not overview(opened, time.time(), node)["nodes"]:
            raise StreetnoseError(f"{opened.name} lists no node {node!r}")
    with Store(store, writable=True) as opened, opened.transaction() as database:
        opened.put(database, schema.notices, [(node, _FORGOTTEN, str(time.time()))], "replaced")


def overview(store: Store, now: float, node: str | None = None) -> dict[str, Any]:
    start = int(now // 3600 - HOURS) * 3600

    def of(table: Any, *columns: str) -> Any:
        query = select(*table.c[columns])
        return query if node is None else query.where(table.c.node == node)

    known: defaultdict[str, _Node] = defaultdict(_Node)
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
        {"node": name} | own.summary(start, now) for name, own in known.items() if own.is_listed()
    ]
    nodes.sort(key=lambda own: (not own["attention"], own["is_reporting"], own["node"]))
    is_collecting = collected is not None and now - collected < _COLLECTOR_SECONDS
    return {
        "time": format_time(now),
        "needs_attention": not (nodes and is_collecting) or bool(nodes[0]["attention"]),
        "is_collecting": is_collecting,
        "collected_at": collected and format_time(collected),
        "skipped": skipped,
        "nodes": nodes,
    }


def span(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


class _Node:
    def __init__(self) -> None:
        self.ledgers: list[Ledger] = []
        self.notices: dict[str, str] = {}
        self.missing = self.gone = 0
        # For each name, each hour's readings, ok ones, usable ones and their sum.
        self.hours: defaultdict[str, dict[int, tuple[float, ...]]] = defaultdict(dict)

    def add_outbox(self, ledger: Ledger, missing: int) -> None:
        self.ledgers += [ledger] if ledger.seq else []
        self.missing += missing
        if ledger.gone and ledger.received:  # what expired before we began was never ours to lose
            absent = ledger.absent().count() - missing
            self.gone += max(absent - (ledger.received[0][0] - 1), 0)

    def is_listed(self) -> bool:
        heard = max((own.heard for own in self.ledgers), default=0.0)
        return heard >= float(self.notices.get(_FORGOTTEN, 0))

    def add_hour(self, place: int, name: str, *sums: float) -> None:
        if other := self.hours[name].get(place):  # under another model
            sums = tuple(map(sum, zip(sums, other, strict=True)))
        self.hours[name][place] = sums

    def summary(self, start: int, now: float) -> dict[str, Any]:
        # Backfill may be bringing an older outbox just now.
        self.ledgers.sort(key=lambda own: min(own.time or own.heard, own.heard), reverse=True)
        ledger = self.ledgers[0] if self.ledgers else Ledger()
        latest = msgspec.json.decode(ledger.latest) or {}
        period = next(filter(None, (own.period for own in self.ledgers)), None)
        text = self.notices.get("health")
        health = msgspec.json.decode(text, type=Health) if text else None
        completeness, share_ok = self._completeness(start, now, period), self._share_ok()
        slots = [
            {
                "target": own.target,
                "name": own.value,
                "unit": own.unit,
                **{
                    key: latest[getattr(own, key)]
                    for key in ("value", "uncertainty", "quality", "model")
                },
                "is_usable": is_usable(latest[own.quality]),
                "hourly": self._means(own.value),
            }
            for own in slots_of(list(latest))
        ]
        silence = self._silence(ledger, period, now)
        summary = {
            "status": self.notices.get("status"),
            "is_reporting": not silence,
            "last_seen": format_time(ledger.heard) if latest else None,
            "seconds_since_seen": round(now - ledger.heard) if latest else None,
            "period": period,
            "completeness": completeness,
            "share_ok": share_ok,
            "raw_quality": latest.get("raw_quality"),
            "slots": slots,
            "backlog": health and health.backlog,
            "missing": self.missing,
            "lost": self.gone + (health.lost if health else 0),
        }
        flagged = (1 - (share_ok or 0)) * sum(self._counts()) * (period or 0)
        concerns = [silence] if silence else _present_concerns(summary, ledger, flagged)
        return summary | {"attention": concerns + _health_concerns(health)}

    def _silence(self, ledger: Ledger, period: float | None, now: float) -> str | None:
        if not ledger.seq:
            return "no reading yet"
        if self.notices.get("status") == OFFLINE:
            return f"offline, with no reading for {span(now - ledger.heard)}"
        if now - ledger.heard > max(_SILENT_SECONDS, _SILENT_PERIODS * (period or 0)):
            return f"no reading for {span(now - ledger.heard)}"
        return None

    def _counts(self) -> list[float]:
        """Each hour's readings."""
        counts = [0.0] * (HOURS + 1)
        for hours in self.hours.values():
            for place, sums in hours.items():
                counts[place] = max(counts[place], sums[0])
        return counts

    def _completeness(self, start: int, now: float, period: float | None) -> float | None:
        """Hours under another period are left out, since another number was due in them."""
        if not period:
            return None
        current, *older = (own for own in self.ledgers if own.period)
        paced_since = current.paced_since
        if older and differ(older[0].period, period):
            paced_since = max(paced_since, current.first_time or 0)
        skipped = max(-((start - paced_since) // 3600), 0)
        first = min((own.first_time for own in self.ledgers if own.first_time), default=now)
        due = (now - max(start + 3600 * skipped, first)) // period - 1
        return min(sum(self._counts()[skipped:]) / due, 1.0) if due > 0 else None

    def _share_ok(self) -> float | None:
        """Of the worst prediction, or with no model of the channels."""
        predictions = [own for name, own in self.hours.items() if name] or self.hours.values()
        sums = [list(map(sum, zip(*own.values(), strict=True))) for own in predictions]
        return min((ok / readings for readings, ok, *_ in sums), default=None)

    def _means(self, name: str) -> list[float | None]:
        hours = map(self.hours.get(name, {}).get, range(HOURS + 1))
        return [round(own[3] / own[2], 6) if own and own[2] else None for own in hours]


def _present_concerns(summary: dict[str, Any], ledger: Ledger, flagged_seconds: float) -> list[str]:
    concerns = []
    if ledger.time is None:
        concerns.append("its clock is not synchronised")
    elif abs(ledger.heard - ledger.time) > _MISDATED_SECONDS + (summary["period"] or 0):
        concerns.append(f"its latest reading is dated {format_time(ledger.time)}")
    qualities = {own["target"]: own["quality"] for own in summary["slots"]}
    for name, quality in (qualities or {"a channel": summary["raw_quality"]}).items():
        if faults := [own for own in _FAULTS if own in str(quality)]:
            concerns.append(f"{name} is {' and '.join(faults)}")
    share, latest = summary["share_ok"], qualities.values() or [summary["raw_quality"]]
    is_fine_now = all(own == "ok" or "warming_up" in str(own) for own in latest)
    is_excused = is_fine_now and flagged_seconds < _WARMING_SECONDS
    if not (concerns or is_excused) and share is not None and share < LEAST_OK:
        concerns.append(f"only {share:.0%} of its readings are ok")
    if (share := summary["completeness"]) is not None and share < LEAST_COMPLETE:
        concerns.append(f"only {share:.0%} of the last day is stored")
    return concerns


def _health_concerns(health: Health | None) -> list[str]:
    if health is None:
        return []
    concerns = list(health.problems)
    if health.backlog > _BACKLOG:
        concerns.append(f"{health.backlog} readings wait in its outbox")
    for slot, release in health.releases.items():
        if release.state in ("refused", "reverted"):
            concerns.append(f"its last {slot} release was {release.state}: {release.reason}")
    return concerns
