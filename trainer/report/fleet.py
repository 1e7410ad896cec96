"""The fleet's status, for the terminal."""

from typing import Any

from streetnose.trainer.report.readings import printable
from streetnose.trainer.report.words import aligned
from streetnose.trainer.store.condition import span

_HEADER = ("node", "last seen", "complete", "ok", "quality", "model", "backlog", "missing", "lost")


def status_text(summary: dict[str, Any]) -> str:
    nodes = summary["nodes"]
    rows = [_HEADER, *map(_row, nodes)]
    lines = aligned(*rows, indent="") if nodes else []
    troubled = [own for own in nodes if own["attention"]]
    lines += [""] * bool(nodes)
    lines += [f"{own['node']}: {concern}" for own in troubled for concern in own["attention"]]
    lines.append(headline(summary))
    return "\n".join(map(printable, lines + fleet_notes(summary)))


def headline(summary: dict[str, Any]) -> str:
    total, troubled = len(summary["nodes"]), sum(bool(own["attention"]) for own in summary["nodes"])
    if troubled:
        return f"{troubled} of {total} {'needs' if troubled == 1 else 'need'} attention"
    return {0: "No node has reported yet", 1: "The node is well"}.get(
        total, f"All {total} nodes are well"
    )


def fleet_notes(summary: dict[str, Any]) -> list[str]:
    notes = []
    if not summary["is_collecting"]:
        since = f" since {summary['collected_at']}" if summary["collected_at"] else ""
        notes.append(
            f"Nothing has been collected{since}. Check `streetnose collect` and its broker"
        )
    if counts := [f"{count} {reason}" for reason, count in sorted(summary["skipped"].items())]:
        notes.append(f"Messages skipped: {', '.join(counts)}")
    return notes


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _row(node: dict[str, Any]) -> tuple[str, ...]:
    slots, age = node["slots"], node["seconds_since_seen"]

    def each(key: str) -> str:
        return " ".join(f"{own['target']}:" * (len(slots) > 1) + str(own[key]) for own in slots)

    return (
        node["node"],
        "never" if age is None else f"{span(age)} ago",
        percent(node["completeness"]),
        percent(node["share_ok"]),
        each("quality") or str(node["raw_quality"] or "-"),
        each("model") or "-",
        *("-" if node[key] is None else str(node[key]) for key in ("backlog", "missing", "lost")),
    )
