"""Pair a unit's log with the master's, or with a reference, by time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.core.engine import Chain
from streetnose.edge.core.quality import STUCK, STUCK_SECONDS, WARMING_UP, SensorWatch
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import Grid, Window, check_overlap, iso, usual_step
from streetnose.trainer.data.colocation import Colocation, read_log
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.stream import Stream, check_same_clock, unix_seconds
from streetnose.trainer.features import follow
from streetnose.trainer.fleet.choosing import choose
from streetnose.trainer.fleet.pairs import MAX_SAMPLES, Pairs, Request, Side
from streetnose.trainer.fleet.shared_weather import check_same_hours, with_weather_of
from streetnose.trainer.truth import true_series

_PARTS = 6  # of an interval
_MIN_SETTLED = 6  # intervals, for those of the warm-up to be spared
_GLITCH_WIDTHS = 4
_MEMORY = pd.Timedelta(days=2)  # by then the weather memory has forgotten its start


@dataclass(frozen=True)
class Record:
    """A log as a model sees it."""

    channels: pd.DataFrame
    rows: pd.DataFrame  # the channels, then the features, where all are there
    intervals: pd.DataFrame  # the features' means
    unsettled: pd.Index  # the times of its warm-up

    @classmethod
    def of(cls, model: Model, channels: pd.DataFrame, grid: Grid, window: Window) -> Self:
        if len(channels.dropna()) < 2:
            raise StreetnoseError("no overlap: no rows with all the channels lie side by side")
        features = follow(Chain(numpy_ops, model.chains["features"], model.width), channels)
        rows = pd.DataFrame(np.hstack([channels, features]), channels.index).dropna()
        intervals = window.rows(grid.means(rows.iloc[:, model.width :]), grid.seconds)
        unsettled = _flagged(model, channels.dropna(), WARMING_UP)
        return cls(channels, rows, intervals, unsettled)


class StreamPairer:
    """Reads the master's log and the reference once, for any number of units."""

    def __init__(self, model: Model, master: Data | None, request: Request) -> None:
        self._model, self._request = model, request
        self._seconds = model.header["validation"]["interval"]
        reference = request.reference
        self._reference = None if reference is None else read_log(reference, request.times)
        self._log = None if master is None else read_log(master, request.times)
        self._master = None
        if self._log:
            channels = self._channels(self._log, request.window)
            self._grid = Grid.between(channels.index, channels.index, self._seconds)
            self._master = Record.of(model, channels, self._grid, request.window)
            self._stuck = _flagged(model, channels, STUCK)

    def select(self) -> pd.DataFrame:
        """The master's intervals to measure again, by their start."""
        assert self._master
        free = self._master.intervals.index
        free = free[~self._grid.shares_interval(free, self._stuck)]
        chosen = self._choose(self._master, free, self._master.unsettled, None, self._grid, [])
        return pd.DataFrame(index=chosen)

    def master_features(self) -> Floats | None:
        return self._master.intervals.to_numpy() if self._master else None

    def pair(self, data: Data) -> Pairs:
        model, request, master = self._model, self._request, self._master
        log, notes = read_log(data, request.times), list[str]()
        check_same_clock([stream for stream in (log, self._log, self._reference) if stream])
        channels, truth = self._channels(log, request.window), self._truth(log)
        if master:
            check_overlap(channels, master.channels.iloc[:, 0], request.window, "the master")
            grid, weather = self._grid, _weather(model)
            Grid.between(channels.index, channels.index, grid.seconds)
            channels = with_weather_of(master.channels, channels, weather, _MEMORY)
        else:
            assert truth is not None
            check_overlap(channels, truth, request.window)
            grid = Grid.between(channels.index, truth.index, self._seconds)
        unit = Record.of(model, channels, grid, request.window)
        known = None if truth is None else grid.means(truth.to_frame()).iloc[:, 0]

        if master:
            for column in weather[:1]:
                means = (record.intervals.iloc[:, column] for record in (unit, master))
                check_same_hours(next(means), next(means), model.channels[column], grid)
            shared = unit.intervals.index.intersection(master.intervals.index)
            shared = shared[~grid.shares_interval(shared, self._stuck)]
        elif known is not None:
            shared = unit.intervals.index.intersection(known.index)
        unsettled = unit.unsettled.append((master or unit).unsettled)
        starts = self._choose(master or unit, shared, unsettled, known, grid, notes).sort_values()
        return self._pairs(log.name, unit, starts, known, grid, notes)

    def _channels(self, log: Stream, window: Window) -> pd.DataFrame:
        table = log.table[log.columns(self._model.channels)]
        table = Window(window.start and window.start - _MEMORY, window.end).rows(table)
        if len(table.dropna()) < 2:
            raise StreetnoseError(
                f"{log.name} has no rows with all the model's channels"
                + (" between --from and --until" if window.start or window.end else "")
                + "".join(
                    f"; {name!r} is empty"
                    for name in table
                    if len(table) and table[name].isna().all()
                )
            )
        return table.set_axis(self._model.channels, axis=1)

    def _truth(self, log: Stream) -> pd.Series | None:
        if self._request.target is None and self._reference is None:
            return None
        site = Colocation(log, self._reference or log)
        return true_series(self._model, site, self._request.target)

    def _choose(
        self,
        record: Record,
        free: pd.Index,
        unsettled: pd.Index,
        known: pd.Series | None,
        grid: Grid,
        notes: list[str],
    ) -> pd.Index:
        what = f"intervals of {format_duration(grid.seconds)} that the data cover to 75%"
        if free.empty:
            raise StreetnoseError(
                f"no overlap: there are no {what}, with sensors that are not stuck"
            )
        self._request.check_enough(len(free), what)
        count, settled = self._request.samples, free[~grid.shares_interval(free, unsettled)]
        if len(settled) >= (count or _MIN_SETTLED):
            free = settled
        else:
            notes.append("some samples are from a log's first 4 hours, when cells may be unsettled")
        if count is None:
            return free[-MAX_SAMPLES:]
        features = record.intervals.loc[free].to_numpy()
        return free[choose(self._model, features, _at(known, free), count, self._request.selector)]

    def _pairs(
        self,
        source: str,
        unit: Record,
        starts: pd.Index,
        known: pd.Series | None,
        grid: Grid,
        notes: list[str],
    ) -> Pairs:
        """From here on, nothing of the unit's outside the samples is looked at."""
        width = self._model.width
        rows = unit.rows[grid.shares_interval(unit.rows.index, starts)]
        stuck = _flagged(self._model, rows.iloc[:, :width], STUCK)
        if len(stuck):
            # The flag comes only after an hour.
            began = pd.DatetimeIndex(stuck) - pd.Timedelta(seconds=STUCK_SECONDS)
            rows = rows[~grid.shares_interval(rows.index, stuck.append(began))]
            notes.append("left out the samples in which every gas sensor is stuck")
        if rows.empty:
            raise StreetnoseError(f"the gas sensors in {source} look dead: their values are stuck")
        records = [unit, self._master] if self._master else [unit]
        coarsest = max(usual_step(record.rows.index) for record in records)
        count = _PARTS if coarsest * _PARTS <= grid.seconds else 1
        tables = [rows, *(record.rows for record in records[1:])]
        groups = [own.groupby(_part_numbers(own, grid, count)) for own in tables]
        parts = [group.mean() for group in groups]
        numbers = parts[0].index.intersection(parts[-1].index).to_numpy()
        values = [own.loc[numbers].to_numpy() for own in parts]
        sound = ~_glitches(values[0] - values[1] if self._master else values[0], values[-1])
        if not sound.any():
            raise StreetnoseError(f"no overlap: {source} and the master have no rows side by side")
        if not sound.all():
            notes.append(f"left out {(~sound).sum()} short stretches with a glitch")

        positions, sample = np.unique(numbers[sound] // count, return_inverse=True)
        starts = pd.to_datetime(positions * grid.seconds + grid.phase, unit="s", utc=True)
        grains = [group.std(ddof=0).loc[numbers[sound]].median().to_numpy() for group in groups]
        sides = [
            Side(own[sound, :width], own[sound, width:], grain[width:])
            for own, grain in zip(values, grains, strict=True)
        ]
        seen = rows[np.isin(_part_numbers(rows, grid, count), numbers[sound])].to_numpy()[:, :width]
        return Pairs(
            source,
            [iso(start) for start in starts],
            sample,
            positions,
            sides[0],
            sides[1] if self._master else None,
            _at(known, starts),
            np.array([seen.min(axis=0), seen.max(axis=0)]),
            notes,
        )


def _weather(model: Model) -> list[int]:
    return [i for i, channel in enumerate(model.header["channels"]) if not channel["gas"]]


def _flagged(model: Model, channels: pd.DataFrame, flag: int) -> pd.Index:
    gas = sorted(set(range(model.width)) - set(_weather(model)))
    flags = follow(SensorWatch(numpy_ops, gas, usual_step(channels.index)), channels)
    return channels.index[flags[:, 0].astype(np.intp) & flag > 0]


def _at(known: pd.Series | None, starts: pd.Index) -> Floats:
    return np.full(len(starts), np.nan) if known is None else known.reindex(starts).to_numpy()


def _part_numbers(rows: pd.DataFrame, grid: Grid, count: int) -> Floats:
    return (unix_seconds(rows.index) - grid.phase) // (grid.seconds / count)


def _glitches(rows: Floats, usual: Floats) -> NDArray[np.bool_]:
    """The rows with a value far outside the middle 80% of its column, and not by a mere trifle."""
    low, high = np.quantile(rows, (0.1, 0.9), axis=0)
    trifle = np.ptp(np.quantile(usual, (0.1, 0.9), axis=0), axis=0) / 4
    margin = np.maximum(_GLITCH_WIDTHS * (high - low), np.where(trifle > 0, trifle, np.inf))
    return np.asarray(((rows < low - margin) | (rows > high + margin)).any(axis=1))
