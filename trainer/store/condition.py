"""How one node is doing, and whether it needs attention."""

from collections import defaultdict
from typing import Any

import msgspec

from streetnose.protocol.messages import format_time
from streetnose.protocol.topics import OFFLINE
from streetnose.trainer.fleet.layout import is_usable, slots_of
from streetnose.trainer.store.batch import Health
from streetnose.trainer.store.ledger import Ledger, differ

HOURS = 24

_LEAST_COMPLETE, _LEAST_OK = 0.75, 0.5
_SILENT_SECONDS, _SILENT_PERIODS = 600, 3
_MISDATED_SECONDS = 3600
_WARMING_SECONDS = 5 * 3600  # a little over what a start takes
_BACKLOG = 100
_FAULTS = ("missing", "stuck", "saturated")


def span(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


class Condition:
    """Add what the store has of the node, then take the summary."""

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

    def last_heard(self) -> float:
        return max((own.heard for own in self.ledgers), default=0.0)

    def add_hour(self, place: int, name: str, *sums: float) -> None:
        if other := self.hours[name].get(place):  # under another model
            sums = tuple(map(sum, zip(sums, other, strict=True)))
        self.hours[name][place] = sums

    def summary(self, start: int, now: float) -> dict[str, Any]:
        # Backfill may be bringing an older outbox just now.
        self.ledgers.sort(key=lambda own: min(own.time or own.heard, own.heard), reverse=True)
        ledger = self.ledgers[0] if self.ledgers else Ledger()
        latest = msgspec.json.decode(ledger.latest) or {}
        text = self.notices.get("health")
        health = msgspec.json.decode(text, type=Health) if text else None
        is_paced = not (health and health.on_request)  # or else no reading is ever due
        period = (
            next(filter(None, (own.period for own in self.ledgers)), None) if is_paced else None
        )
        counts, share_ok = self._counts(), self._share_ok()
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
        silence = self._silence(ledger, period, now) if is_paced or self._is_offline() else None
        summary = {
            "status": self.notices.get("status"),
            "is_reporting": not silence,
            "last_seen": format_time(ledger.heard) if latest else None,
            "seconds_since_seen": round(now - ledger.heard) if latest else None,
            "period": period,
            "completeness": self._completeness(counts, start, now, period),
            "share_ok": share_ok,
            "raw_quality": latest.get("raw_quality"),
            "slots": slots,
            "backlog": health and health.backlog,
            "missing": self.missing,
            "lost": self.gone + (health.lost if health else 0),
        }
        flagged = (1 - (share_ok or 0)) * sum(counts) * (period or 0)
        concerns = [silence] if silence else []
        concerns += _present_concerns(summary, ledger, flagged) if latest and not silence else []
        return summary | {"attention": concerns + _health_concerns(health)}

    def _is_offline(self) -> bool:
        return self.notices.get("status") == OFFLINE

    def _silence(self, ledger: Ledger, period: float | None, now: float) -> str | None:
        if not ledger.seq:
            return "no reading yet"
        if self._is_offline():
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

    def _completeness(
        self, counts: list[float], start: int, now: float, period: float | None
    ) -> float | None:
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
        return min(sum(counts[skipped:]) / due, 1.0) if due > 0 else None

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
    if not (concerns or is_excused) and share is not None and share < _LEAST_OK:
        concerns.append(f"only {share:.0%} of its readings are ok")
    if (share := summary["completeness"]) is not None and share < _LEAST_COMPLETE:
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
