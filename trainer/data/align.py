"""Bring a log and a reference onto one grid of intervals, under the 75% rule."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.stream import as_times, unix_seconds
from streetnose.trainer.data.times import TimeOptions

MIN_COVERAGE = 0.75
FINEST_DEFAULT = 3600.0

# Rows over which the sampling period is judged, so that it may change within a log.
_PERIOD_ROWS = 120


def usual_step(times: pd.Index) -> float:
    """The sampling period of rising times in seconds, or 0 for a single time."""
    steps = np.diff(unix_seconds(times))
    middle = (len(steps) - 1) // 2
    return round(float(np.partition(steps, middle)[middle]), 3) if len(steps) else 0.0


def at_times(values: pd.Series, seconds: Floats) -> Floats:
    """As `reindex` of values in time order by Unix times of any shape, but quicker."""
    own = np.append(unix_seconds(values.index), np.inf)
    places = np.searchsorted(own, seconds)
    return np.where(own[places] == seconds, np.append(values, np.nan)[places], np.nan)


def complete_rows(table: pd.DataFrame) -> pd.DataFrame:
    """As `dropna` on a table of floats, but quicker."""
    return rows_where(table, ~np.isnan(table.to_numpy(float)).any(axis=1))


def rows_where(table: pd.DataFrame, wanted: NDArray[np.bool_]) -> pd.DataFrame:
    """With no copy if they are one stretch, as they mostly are."""
    first, count = int(wanted.argmax()) if len(wanted) else 0, np.count_nonzero(wanted)
    is_stretch = wanted[first : first + count].all()
    return table.iloc[first : first + count] if is_stretch else table[wanted]


@dataclass(frozen=True)
class Grid:
    seconds: float
    phase: float  # of the intervals' starts, since a station's hours or days need not be UTC's

    @classmethod
    def between(cls, rows: pd.Index, reference: pd.Index, seconds: float | None) -> "Grid":
        """The reference's interval, and hourly at the finest unless `seconds` says otherwise."""
        reference_step = _to_whole_minutes(usual_step(reference))
        finest = max(reference_step, _to_whole_minutes(usual_step(rows)))
        if seconds is not None and seconds < finest:
            raise StreetnoseError(
                f"an interval of {format_duration(seconds)} is finer than the data, "
                f"which have one value in {format_duration(finest)}"
            )
        seconds = seconds or max(finest, FINEST_DEFAULT)
        if reference_step < seconds:
            return cls(seconds, 0.0)
        phases, counts = np.unique(unix_seconds(reference).round() % seconds, return_counts=True)
        return cls(seconds, float(phases[counts.argmax()]))

    def shares_interval(self, times: pd.Index, others: pd.Index) -> NDArray[np.bool_]:
        """Whether each time falls in the same interval as one of the others."""
        own, theirs = (np.floor(self._positions(t)).astype(int) for t in (times, others))
        return np.isin(own, theirs)

    def means(self, table: pd.DataFrame) -> pd.DataFrame:
        """Means of the complete rows, for the intervals that those cover to 75%, by start time.

        The rows are in time order. Each weighs as much as the time it stands for, and is split
        where that crosses an edge.
        """
        table = complete_rows(table)
        if len(table) < 2:
            return table.iloc[:0]
        positions = self._positions(table.index)
        lengths = self._seconds_covered(unix_seconds(table.index)) / self.seconds
        numbers = np.floor(positions)
        inside = np.minimum(lengths, numbers + 1 - positions)
        spilling = np.flatnonzero(lengths > inside)
        spilled = np.minimum(lengths[spilling] - inside[spilling], 1)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-np.inf))
        intervals = np.union1d(numbers[firsts], numbers[firsts] + 1)
        slots, next_slots = (
            np.searchsorted(intervals, own) for own in (numbers[firsts], numbers[spilling] + 1)
        )

        def total(values: Floats) -> Floats:
            sums = np.bincount(next_slots, values[spilling] * spilled, len(intervals)).astype(float)
            sums[slots] += np.add.reduceat(values * inside, firsts)
            return sums

        covered = total(np.ones(len(table)))
        enough = covered >= MIN_COVERAGE - 1e-6
        means = np.array([total(own)[enough] / covered[enough] for own in table.to_numpy(float).T])
        return pd.DataFrame(means.T, self.starts(intervals[enough]), table.columns)

    def starts(self, numbers: Floats) -> pd.DatetimeIndex:
        """Of the intervals that are so many from 1970."""
        return as_times(numbers * self.seconds + self.phase)

    def _positions(self, times: pd.Index) -> Floats:
        return (unix_seconds(times) - self.phase) / self.seconds

    def _seconds_covered(self, times: Floats) -> Floats:
        """A row stands for the time until the next, or for the local period if a gap follows."""
        steps = np.diff(times)
        parts = np.array_split(steps, max(1, len(steps) // _PERIOD_ROWS))
        # The lower quartile, so that neither gaps nor the pauses between bursts pass for a period.
        periods = np.concatenate([np.full(len(p), np.sort(p)[len(p) // 4]) for p in parts])
        # The rule counts an hour's minutes, however finely each minute is sampled.
        periods = np.maximum(periods, self.seconds / 60)
        return np.append(np.where(steps < 1.5 * periods, steps, periods), periods[-1])


HOURLY = Grid(3600.0, 0.0)


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`. None is open."""

    start: pd.Timestamp | None
    end: pd.Timestamp | None

    @classmethod
    def between(
        cls, since: str | datetime | None, until: str | datetime | None, options: TimeOptions
    ) -> "Window":
        window = cls(
            None if since is None else options.moment(since, "--from"),
            None if until is None else options.moment(until, "--until"),
        )
        if window.start and window.end and window.start >= window.end:
            raise StreetnoseError("--from must be earlier than --until")
        return window

    def rows(self, table: pd.DataFrame, seconds: float = 0.0) -> pd.DataFrame:
        """The rows inside it. With `seconds`, each is an interval that must be wholly inside."""
        inside = np.ones(len(table), dtype=bool)
        if self.start is not None:
            inside &= table.index >= self.start
        if self.end is not None:
            last_start = self.end - pd.Timedelta(seconds=seconds)
            inside &= (table.index < self.end) & (table.index <= last_start)
        return rows_where(table, inside)


def pair(
    rows: pd.DataFrame, reference: pd.Series, grid: Grid, window: Window
) -> tuple[pd.DataFrame, pd.Series]:
    """Interval means of both, for the intervals in the window that both cover."""
    own, theirs = (window.rows(grid.means(t), grid.seconds) for t in (rows, reference.to_frame()))
    shared = own.index.intersection(theirs.index)
    return own.loc[shared], theirs.loc[shared].iloc[:, 0]


def check_overlap(
    rows: pd.DataFrame, reference: pd.Series, window: Window, other: str = "the reference"
) -> None:
    """Name the reason, if a log and a reference cannot have anything in common."""
    if reference.empty:
        raise StreetnoseError(f"the reference column {reference.name!r} has no values")
    spans = f"the log runs {_span(rows.index)} and {other} {_span(reference.index)}"
    start, end = max(rows.index[0], reference.index[0]), min(rows.index[-1], reference.index[-1])
    if start > end:
        raise StreetnoseError(f"no overlap in time: {spans}")
    if window.start is not None and window.start > end:
        raise StreetnoseError(f"no overlap in time after --from {iso(window.start)}: {spans}")
    if window.end is not None and window.end <= start:
        raise StreetnoseError(f"no overlap in time before --until {iso(window.end)}: {spans}")


def iso(moment: pd.Timestamp) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _span(times: pd.Index) -> str:
    return f"from {iso(times[0])} to {iso(times[-1])}"


def _to_whole_minutes(step: float) -> float:
    """Takes a logger's jitter out of a longer period."""
    return round(step / 60) * 60.0 if step > 570 else step
