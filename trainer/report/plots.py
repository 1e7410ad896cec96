"""The report's figures, as SVG that needs no script and prints sharply."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.standards import EU, expanded_uncertainty
from streetnose.trainer.data.units import spelled
from streetnose.trainer.report.words import title_of

# They stay apart for readers who do not tell red from green.
COLOURS = ("#0b6fb8", "#d55e00", "#009e73", "#b5539c", "#c79100", "#56b4e9", "#7a5c3e", "#6f42c1")
INK, GREY = "#1c2733", "#8794a1"
WIDE, HALF = (9.6, 3.1), (4.7, 3.7)

_STYLE: Any = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "svg.hashsalt": "streetnose",
    "text.parse_math": False,  # users' names may hold dollars
    "xtick.color": INK,
    "ytick.color": INK,
}
_MAX_POINTS = 3000  # drawn one by one; more become a picture
_MAX_LABELS, _MAX_LETTERS, _LETTERS_AN_INCH = 30, 40, 12

Arguments = ParamSpec("Arguments")


def _as_image(draw: Callable[Arguments, Axes]) -> Callable[Arguments, str]:
    """In an image, nothing that a user has named can act on the page."""

    @wraps(draw)
    def image(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            figure = draw(*args, **kwargs).figure
            assert isinstance(figure, Figure)
            figure.savefig(content, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()

    return image


def _axes(size: tuple[float, float], x: str = "", y: str = "") -> Axes:
    return Figure(size).add_subplot(xlabel=x, ylabel=y)


def _amount(unit: Comparison, what: str = "") -> str:
    name, measure = unit.scores["target"], spelled(unit.scores["unit"])
    return (what or title_of(name)) + f" ({measure})" * bool(measure)


def _each(units: Sequence[Comparison]) -> list[tuple[Comparison, str]]:
    return [(own, COLOURS[place % len(COLOURS)]) for place, own in enumerate(units)]


def _dots(axes: Axes, x: Any, y: Any, colour: str, label: str | None = None) -> None:
    size, alpha = (9, 0.55) if len(x) < 1000 else (4, 0.3)
    axes.scatter(
        x, y, size, colour, alpha=alpha, linewidths=0, label=label, rasterized=len(x) > 500
    )


def _with_gaps(unit: Comparison) -> pd.DataFrame:
    """A line must not bridge hours that have no value."""
    step = pd.Timedelta(seconds=unit.scores["interval"])
    ends = pd.DatetimeIndex(unit.table.index[:-1])[np.diff(unit.table.index) > step] + step
    return unit.table.reindex(unit.table.index.union(ends))


def _dated(axes: Axes) -> Axes:
    locator = dates.AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.margins(x=0.005)
    return axes


def _legend_above(axes: Axes) -> None:
    """As many abreast as fit, or the legend would squeeze the plot."""
    handles, labels = axes.get_legend_handles_labels()
    labels = [own[:_MAX_LETTERS] for own in labels]
    room = _LETTERS_AN_INCH * axes.figure.bbox.width / axes.figure.dpi
    columns = max(int(room // (max(map(len, labels)) + 8)), 1)
    axes.legend(
        handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2
    )


@_as_image
def series(units: Sequence[Comparison], labels: Sequence[str]) -> Axes:
    axes = _axes(WIDE, "", _amount(units[0]))
    longest = _with_gaps(max(units, key=lambda own: len(own.table)))
    style: Any = {
        "linewidth": 1.1 if len(longest) < 1000 else 0.5,
        "rasterized": len(longest) > _MAX_POINTS,
    }
    axes.plot(longest["actual"], color=INK, label="reference", zorder=3, **style)
    for (unit, colour), label in zip(_each(units), labels, strict=True):
        table = _with_gaps(unit)
        axes.plot(table["predicted"], color=colour, label=label, **style)
        if "uncertainty" in table and len(units) == 1:
            low, high = (table["predicted"] + sign * table["uncertainty"] for sign in (-1, 1))
            band = {"color": colour, "alpha": 0.16, "linewidth": 0, "label": "its 95% uncertainty"}
            axes.fill_between(table.index, low, high, **(style | band))
    _legend_above(axes)
    return _dated(axes)


@_as_image
def scatter(units: Sequence[Comparison], labels: Sequence[str] = ()) -> Axes:
    axes = _axes(HALF, _amount(units[0], "Reference"), _amount(units[0], "Sensor"))
    for place, (unit, colour) in enumerate(_each(units)):
        _dots(
            axes,
            unit.table["actual"],
            unit.table["predicted"],
            colour,
            labels[place] if labels else None,
        )
    start = float(units[0].table["actual"].mean())
    axes.axline((start, start), slope=1, color=INK, linewidth=0.8, label="1:1")
    if len(units) == 1 and (slope := units[0].scores["slope"]) is not None:
        fitted = slope * start + units[0].scores["intercept"]
        axes.axline(
            (start, fitted), slope=slope, color=COLOURS[1], linewidth=1, label="fitted line"
        )
    _legend_above(axes)
    return axes


@_as_image
def residuals(units: Sequence[Comparison], against: str, label: str) -> Axes:
    """`against` is a column of the tables, or "time"."""
    axes = _axes(
        (9.6, 2.3) if against == "time" else (4.7, 2.7),
        label,
        _amount(units[0], "Sensor less reference"),
    )
    for unit, colour in _each(units):
        if against == "time" or against in unit.table:
            x = unit.table.index if against == "time" else unit.table[against]
            _dots(axes, x, unit.table["predicted"] - unit.table["actual"], colour)
    axes.axhline(0, color=INK, linewidth=0.8)
    return _dated(axes) if against == "time" else axes


@_as_image
def completeness(units: Sequence[Comparison], labels: Sequence[str]) -> Axes:
    assert units[0].days is not None
    rows = [own.days["sensor"] for own in units if own.days is not None] + [
        units[0].days["reference"]
    ]
    table = pd.concat(rows, axis=1, sort=True)
    edges = table.index.append(pd.DatetimeIndex(table.index[-1:]) + pd.Timedelta(days=1))
    axes = _axes((9.6, 0.85 + 0.28 * len(rows)))
    cells = axes.pcolormesh(
        edges,
        range(len(rows) + 1),
        table.to_numpy().T,
        cmap="Blues",
        vmin=0,
        vmax=1,
        rasterized=len(table) > 100,
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, [*labels, "reference"])
    axes.invert_yaxis()
    axes.grid(False)
    axes.figure.colorbar(
        cells, ax=axes, format=ticker.PercentFormatter(1), aspect=6, pad=0.01, ticks=(0, 1)
    )
    return _dated(axes)


@_as_image
def coverage(units: Sequence[Comparison]) -> Axes:
    axes = _axes(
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


@_as_image
def eu_curve(units: Sequence[Comparison], u_ref: float) -> Axes:
    axes = _axes(HALF, _amount(units[0]), "Relative expanded uncertainty (%)")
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


@_as_image
def by_samples(errors: dict[int, float], before: float | None, label: str) -> Axes:
    axes = _axes(HALF, "Samples", label)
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


@_as_image
def grid(
    values: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    texts: Any,
    axis_names: tuple[str, str],
) -> Axes:
    """Shares from 0 to 1 as shades, with their `texts` where there is room."""
    size = min(9.6, 2.4 + 0.75 * len(columns)), min(9.6, 1.5 + 0.36 * len(rows))
    axes, is_large = _axes(size, *axis_names), max(len(rows), len(columns)) > _MAX_LABELS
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
