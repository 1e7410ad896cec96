"""Findings as a table for the terminal."""

from collections.abc import Sequence

import pandas as pd

from streetnose.trainer.drift.finding import THRESHOLD, Finding
from streetnose.trainer.report.readings import printable

_HEADER = ("node", "drift", "score", "since", "until", "change", "gain", "offset", "note")
_NUMBERS = ("score", "change", "gain", "offset")
_QUIET_SHOWN = 5


def drift_text(findings: Sequence[Finding]) -> str:
    """The flagged nodes, the few that come next, and all that have a note."""
    flagged = [finding for finding in findings if finding.is_flagged]
    others = [finding for finding in findings if not finding.is_flagged]
    shown = flagged + [own for at, own in enumerate(others) if at < _QUIET_SHOWN or own.note]
    judged = sum(finding.score is not None for finding in findings)
    columns = [
        [(str.rjust if cells[0] in _NUMBERS else str.ljust)(cell, width) for cell in cells]
        for cells in zip(_HEADER, *map(_cells, shown), strict=True)
        if any(cells[1:]) and (width := max(map(len, cells)))
    ]
    lines = [f"{len(flagged)} of {judged} nodes flagged, at a score of {THRESHOLD:g} or more"]
    lines += ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if hidden := len(findings) - len(shown):
        lines.append(f"and {hidden} more with no drift found")
    return "\n".join(lines)


def _cells(finding: Finding) -> tuple[str, ...]:
    def cell(value: float | pd.Timestamp | None, form: str) -> str:
        return "" if value is None else format(value, form)

    def amount(value: float | None) -> str:
        return cell(value, "+.0f" if abs(value or 0) >= 100 else "+.3g")

    return (
        printable(finding.node),
        "yes" if finding.is_flagged else "?" if finding.score is None else "no",
        cell(finding.score, ".1f"),
        cell(finding.since, "%Y-%m-%d"),
        cell(finding.until, "%Y-%m-%d"),
        amount(finding.change),
        cell(finding.gain, ".2f"),
        amount(finding.offset),
        finding.note,
    )
