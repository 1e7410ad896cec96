"""Series as the shapes of an SVG picture. Only numbers go into a path."""

from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from streetnose.trainer.dashboard.series import Series

WIDTH, HEIGHT = 1000, 300

# The longest span for each step between labels, and their spelling.
_TICKS = ((2, "3h", "%H:%M"), (8, "1D", "%a %d"), (40, "5D", "%d %b"), (400, "MS", "%b"))
_MAX_MARKS = 20


def sparkline(values: list[float | None], top: float) -> str:
    """A path in a box that is 24 wide and 100 high."""
    steps, move = [], "M"
    for place, value in enumerate(values):
        if value is not None:
            steps.append(f"{move}{place} {100 - 100 * min(max(value / top, 0), 1):.0f}")
        move = "M" if value is None else "L"
    return "".join(steps)


def chart(series: Series, since: float, until: float) -> dict[str, Any]:
    points = series.points
    times, value = points.index.to_numpy(dtype=float), points["value"].to_numpy(dtype=float)
    margin = np.nan_to_num(points["uncertainty"].to_numpy(dtype=float))
    step = float(np.median(np.diff(times))) if len(times) > 1 else 60.0
    known = np.flatnonzero(np.abs(value) + np.abs(margin) < 1e30)
    ends = (
        np.concatenate([(value - margin)[known], (value + margin)[known]]) if len(known) else [0, 1]
    )
    levels = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(min(ends), max(ends))

    def x(seconds: Any) -> Any:
        return np.round((seconds - since) / (until - since) * WIDTH, 1)

    def y(level: Any) -> Any:
        return np.round((levels[-1] - level) / (levels[-1] - levels[0]) * HEIGHT, 1)

    def path(rows: Any, level: Any) -> str:
        return "L".join(map("{} {}".format, x(times[rows]), y(level[rows])))

    breaks = np.flatnonzero((np.diff(known) > 1) | (np.diff(times[known]) > 2.5 * step)) + 1
    runs = [rows for rows in np.split(known, breaks) if len(rows)]
    flags = []
    for quality, group in groupby(range(len(times)), points["quality"].tolist().__getitem__):
        first, *_, last = 2 * list(group)
        if quality != "ok":
            start, end = x(times[first]), min(x(times[last] + step), WIDTH)
            flags.append({"x": start, "width": round(max(end - start, 1), 1), "quality": quality})
    changes = [
        {"x": x(time), "model": model, "when": f"{_moment(time):%d %b %H:%M}"}
        for (_, before), (time, model) in pairwise(zip(times, points["model"], strict=True))
        if model != before
    ]
    every, spelling = next(own[1:] for own in _TICKS if until - since <= own[0] * 86400)
    ticks = pd.date_range(_moment(since).normalize(), _moment(until), freq=every)
    return {
        "series": series,
        "line": "".join(f"M{path(rows, value)}h0" for rows in runs),
        "band": "".join(
            f"M{path(rows, value + margin)}L{path(rows[::-1], value - margin)}Z" for rows in runs
        )
        * bool(margin.any()),
        "flags": flags,
        "qualities": list(dict.fromkeys(own["quality"] for own in flags))[:_MAX_MARKS],
        "changes": changes[-_MAX_MARKS:],
        "levels": [(y(own) / HEIGHT * 100, f"{own:.6g}") for own in levels],
        "ticks": [
            (x(own.timestamp()) / WIDTH * 100, own.strftime(spelling))
            for own in ticks
            if own.timestamp() >= since
        ],
    }


def _moment(seconds: float) -> pd.Timestamp:
    return pd.Timestamp(int(seconds), unit="s", tz="UTC")
