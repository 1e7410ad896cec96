"""Figures as both the terminal and the report spell them."""

from typing import Any

from streetnose.edge.linux.names import spelled
from streetnose.protocol.durations import format_duration

Summary = dict[str, Any]


def amount(value: float | None, unit: str | None = None, absent: str = "undefined") -> str:
    if value is None and absent:
        return absent
    digits = "" if value is None else f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return _with_unit(digits, spelled(unit))


def target_range(row: dict[str, Any]) -> str:
    low, high, unit = row["low"], row["high"], row["unit"] or ""
    text = (
        f"at least {low:g}"
        if high is None
        else f"at most {high:g}"
        if low is None
        else f"{low:g} to {high:g}"
    )
    return _with_unit(text, unit)


def _with_unit(number: str, unit: str) -> str:
    return f"{number}{' ' * (unit != '%')}{unit}".strip()


def eu_sentence(figures: dict[str, Any]) -> str:
    """A class also takes laboratory tests, so this never says that a sensor is of one."""
    number = figures["class_figure_met"]
    outcome = "within" if number == 1 else "over"
    text = f"{figures['percent']:.1f}% at {figures['level_ugm3']:g} µg/m³"
    return f"{text}, {outcome} the 25% for indicative measurement" + (
        f" (it meets the class {number} figure on this data)" if number else ""
    )


def intervals_of(summary: Summary) -> str:
    length = format_duration(summary["interval"])
    return f"{summary['intervals']} means of {length}, {summary['from']} to {summary['until']}"


def aligned(*rows: tuple[str, ...], indent: str = "  ") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
