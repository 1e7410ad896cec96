"""The report's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from streetnose.edge.linux.names import spelled, title_of
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.standards import EU, expanded_uncertainty
from streetnose.trainer.report.canvas import (
    COLOURS,
    GREY,
    HALF,
    INK,
    WIDE,
    as_image,
    dated,
    legend_above,
    new_axes,
)

_MAX_POINTS = 3000  # drawn one by one; more become a picture
_MAX_LABELS = 30
_FAINT = "50"  # an opacity, in hex


def _amount(unit: Comparison, what: str = "") -> str:
    name, measure = unit.scores["target"], spelled(unit.scores["unit"])
    return (what or title_of(name)) + f" ({measure})" * bool(measure)


def is_crowd(units: Sequence[Comparison]) -> bool:
    """Too many to tell apart, so they share one faint colour and one entry in a legend."""
    return len(units) > len(COLOURS)


def _each(units: Sequence[Comparison]) -> list[tuple[Comparison, str]]:
    if is_crowd(units):
        return [(own, COLOURS[0] + _FAINT) for own in units]
    return list(zip(units, COLOURS, strict=False))


def _entries(units: Sequence[Comparison], labels: Sequence[str]) -> list[str | None]:
    named = [f"each of the {len(units)} units"] if is_crowd(units) else labels
    return [*named, *[None] * (len(units) - len(named))]


def _dots(axes: Axes, x: Any, y: Any, colour: str, units: int, label: str | None = None) -> None:
    count = len(x) * units
    size, alpha = (9, 0.55) if count < 1000 else (4, 0.3)
    axes.scatter(x, y, size, colour, alpha=alpha, linewidths=0, label=label, rasterized=count > 500)


def _with_gaps(unit: Comparison) -> pd.DataFrame:
    """A line must not bridge hours that have no value."""
    step = pd.Timedelta(seconds=unit.scores["interval"])
    ends = pd.DatetimeIndex(unit.table.index[:-1])[np.diff(unit.table.index) > step] + step
    return unit.table.reindex(unit.table.index.union(ends))


@as_image
def series(units: Sequence[Comparison], labels: Sequence[str]) -> Axes:
    axes = new_axes(WIDE, "", _amount(units[0]))
    longest = _with_gaps(max(units, key=lambda own: len(own.table)))
    style: Any = {
        "linewidth": 1.1 if len(longest) < 1000 else 0.5,
        "rasterized": len(longest) * len(units) > _MAX_POINTS,
    }
    axes.plot(longest["actual"], color=INK, label="reference", zorder=3, **style)
    for (unit, colour), label in zip(_each(units), _entries(units, labels), strict=True):
        table = _with_gaps(unit)
        axes.plot(table["predicted"], color=colour, label=label, **style)
        if "uncertainty" in table and len(units) == 1:
            low, high = (table["predicted"] + sign * table["uncertainty"] for sign in (-1, 1))
            band = {"color": colour, "alpha": 0.16, "linewidth": 0, "label": "its 95% uncertainty"}
            axes.fill_between(table.index, low, high, **(style | band))
    legend_above(axes)
    return dated(axes)


@as_image
def scatter(units: Sequence[Comparison], labels: Sequence[str] = ()) -> Axes:
    axes = new_axes(HALF, _amount(units[0], "Reference"), _amount(units[0], "Sensor"))
    for (unit, colour), label in zip(_each(units), _entries(units, labels), strict=True):
        _dots(axes, unit.table["actual"], unit.table["predicted"], colour, len(units), label)
    start = float(units[0].table["actual"].mean())
    axes.axline((start, start), slope=1, color=INK, linewidth=0.8, label="1:1")
    if len(units) == 1 and (slope := units[0].scores["slope"]) is not None:
        fitted = slope * start + units[0].scores["intercept"]
        axes.axline(
            (start, fitted), slope=slope, color=COLOURS[1], linewidth=1, label="fitted line"
        )
    legend_above(axes)
    return axes


@as_image
def residuals(units: Sequence[Comparison], against: str, label: str) -> Axes:
    """`against` is a column of the tables, or "time"."""
    axes = new_axes(
        (9.6, 2.3) if against == "time" else (4.7, 2.7),
        label,
        _amount(units[0], "Sensor less reference"),
    )
    for unit, colour in _each(units):
        if against == "time" or against in unit.table:
            x = unit.table.index if against == "time" else unit.table[against]
            _dots(axes, x, unit.table["predicted"] - unit.table["actual"], colour, len(units))
    axes.axhline(0, color=INK, linewidth=0.8)
    return dated(axes) if against == "time" else axes


@as_image
def completeness(units: Sequence[Comparison], labels: Sequence[str]) -> Axes:
    assert units[0].days is not None
    rows = [own.days["sensor"] for own in units if own.days is not None] + [
        units[0].days["reference"]
    ]
    table = pd.concat(rows, axis=1, sort=True)
    edges = table.index.append(pd.DatetimeIndex(table.index[-1:]) + pd.Timedelta(days=1))
    lines = min(len(rows), _MAX_LABELS)
    axes = new_axes((9.6, 0.85 + 0.28 * lines))
    cells = axes.pcolormesh(
        edges,
        range(len(rows) + 1),
        table.to_numpy().T,
        cmap="Blues",
        vmin=0,
        vmax=1,
        rasterized=table.size > 200,
    )
    every = -(-len(rows) // _MAX_LABELS)
    axes.set_yticks((np.arange(len(rows)) + 0.5)[::-every], [*labels, "reference"][::-every])
    axes.invert_yaxis()
    axes.grid(False)
    axes.figure.colorbar(
        cells,
        ax=axes,
        format=ticker.PercentFormatter(1),
        aspect=max(lines, 6),
        pad=0.01,
        ticks=(0, 1),
    )
    return dated(axes)


@as_image
def coverage(units: Sequence[Comparison]) -> Axes:
    axes = new_axes(
        HALF, "Error, as a share of the stated uncertainty", "Share of values with no more"
    )
    for unit, colour in _each(units):
        table = unit.table
        shares = np.sort(abs(table["predicted"] - table["actual"]) / table["uncertainty"])
        axes.plot(
            shares,
            np.arange(1, len(shares) + 1) / len(shares),
            color=colour,
            drawstyle="steps-post",
        )
    axes.plot([1], [0.95], "o", color=INK, label="what is stated")
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(xlim=(0, 2), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.legend(loc="lower right")
    return axes


@as_image
def eu_curve(units: Sequence[Comparison], u_ref: float) -> Axes:
    axes = new_axes(HALF, _amount(units[0]), "Relative expanded uncertainty (%)")
    figures, highest = units[0].scores["eu"], max(float(own.table["actual"].max()) for own in units)
    end = 1.1 * max(highest, figures["level"] if figures else 0, 1e-9)
    levels = np.linspace(end / 400, end, 400)
    for unit, colour in _each(units):
        curve, seen = (
            expanded_uncertainty(unit.table, levels, u_ref),
            levels <= unit.table["actual"].max(),
        )
        axes.plot(levels[seen], curve[seen], color=colour)
        axes.plot(levels[~seen], curve[~seen], color=colour, linestyle=":")
    if figures:
        for number, most in enumerate(EU[units[0].scores["target"]][1], 1):
            axes.axhline(most, color=GREY, linewidth=0.8)
            axes.annotate(
                f"class {number} figure",
                (0.55 * end, most),
                (0, 2),
                textcoords="offset points",
                color=INK,
            )
        axes.axvline(figures["level"], color=INK, linewidth=0.8, linestyle="--")
    axes.set(xlim=(0, end), ylim=(0, 220))
    return axes


@as_image
def by_samples(errors: dict[int, float], before: float | None, label: str) -> Axes:
    axes = new_axes(HALF, "Samples", label)
    axes.plot(
        list(errors), list(errors.values()), "o-", color=COLOURS[0], label="after the transfer"
    )
    if before is not None:
        axes.axhline(before, color=COLOURS[1], label="before")
    axes.set_xscale("log")
    axes.set_xticks(list(errors), map(str, errors))
    axes.minorticks_off()
    axes.set_ylim(0, 1.25 * max(*errors.values(), before or 0, 1e-9))
    axes.legend(loc="upper right", ncols=2)
    return axes


@as_image
def grid(
    values: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    texts: Any,
    axis_names: tuple[str, str],
) -> Axes:
    """Shares from 0 to 1 as shades, with their `texts` where there is room."""
    size = min(9.6, 2.4 + 0.75 * len(columns)), min(9.6, 1.5 + 0.36 * len(rows))
    axes, is_large = new_axes(size, *axis_names), max(len(rows), len(columns)) > _MAX_LABELS
    axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    font = 6 if is_large else 9
    slant: Any = (
        {"rotation": 90 if is_large else 35, "ha": "center" if is_large else "right"}
        if max(map(len, columns)) > 8 or is_large
        else {}
    )
    axes.set_xticks(range(len(columns)), [own[:30] for own in columns], fontsize=font, **slant)
    axes.set_yticks(range(len(rows)), [own[:30] for own in rows], fontsize=font)
    axes.grid(False)
    for (row, column), text in np.ndenumerate(np.asarray(texts)):
        if text:
            colour = "white" if values[row][column] > 0.55 else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)
    return axes
