"""Pair a unit's log with the master's, or with a reference, by time."""

import pandas as pd

from streetnose.edge.core.quality import STUCK
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.truth import true_series
from streetnose.trainer.data.align import Grid, Window, check_overlap, complete_rows
from streetnose.trainer.data.colocation import Colocation, read_log, read_reference
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.stream import Stream, check_same_clock
from streetnose.trainer.transfers.choosing import choose
from streetnose.trainer.transfers.clocks import check_same_hours, find_lag
from streetnose.trainer.transfers.master_check import refuse_wrong_master
from streetnose.trainer.transfers.pairs import MAX_SAMPLES, Pairs, Request
from streetnose.trainer.transfers.parts import in_parts, values_at
from streetnose.trainer.transfers.record import Record, flagged, gas_columns, weather_columns
from streetnose.trainer.transfers.shared_weather import with_weather_of

_MIN_SETTLED = 6  # intervals, for those of the warm-up to be spared
_MEMORY = pd.Timedelta(days=2)  # by then the weather memory has forgotten its start


class StreamPairer:
    """Reads the master's log and the reference once, for any number of units."""

    def __init__(self, model: Model, master: Data | None, request: Request) -> None:
        self._model, self._request = model, request
        self._seconds = model.header["validation"]["interval"]
        reference = request.reference
        self._reference = (
            None
            if reference is None
            else read_reference(reference, request.times, request.target or model.slot)
        )
        self._log = None if master is None else read_log(master, request.times)
        self._master = None
        if self._log:
            channels = self._channels(self._log, request.window)
            self._grid = Grid.between(channels.index, channels.index, self._seconds)
            self._master = Record.of(model, channels, self._grid, request.window)
            self._stuck = flagged(model, channels, STUCK)

    def select(self) -> pd.DataFrame:
        """The master's intervals to measure again, by their start."""
        assert self._master
        free = self._master.intervals.index
        free = free[~self._grid.shares_interval(free, self._stuck)]
        chosen = self._choose(self._master, free, self._master.unsettled, None, self._grid, [])
        return pd.DataFrame(index=chosen)

    def master_features(self) -> Floats | None:
        return self._master.intervals.to_numpy() if self._master else None

    def check_master(self) -> None:
        """True values make up for whatever the master shows."""
        if self._master and self._request.target is None and self._reference is None:
            refuse_wrong_master(self._model, self._master.intervals)

    def pair(self, data: Data) -> Pairs:
        log = read_log(data, self._request.times)
        check_same_clock([stream for stream in (log, self._log, self._reference) if stream])
        channels, truth = self._channels(log, self._request.window), self._truth(log)
        notes: list[str] = []
        if self._master:
            grid = self._grid
            Grid.between(channels.index, channels.index, grid.seconds)  # refuses a coarser log
            known = None if truth is None else grid.means(truth.to_frame()).iloc[:, 0]
            rows = self._beside_master(self._master, channels, known, notes)
        else:
            assert truth is not None
            check_overlap(channels, truth, self._request.window)
            grid = Grid.between(channels.index, truth.index, self._seconds)
            known = grid.means(truth.to_frame()).iloc[:, 0]
            unit = Record.of(self._model, channels, grid, self._request.window)
            shared = unit.intervals.index.intersection(known.index)
            starts = self._choose(unit, shared, unit.unsettled, known, grid, notes)
            rows = unit.rows_in(starts, grid)
        pairs = in_parts(self._model, log.name, rows, self._master, known, grid, notes)
        if truth is not None and not len(pairs.labelled):
            notes.append("the reference covers none of the samples, and was not used")
        return pairs

    def _beside_master(
        self,
        master: Record,
        channels: pd.DataFrame,
        known: pd.Series | None,
        notes: list[str],
        in_step: bool = False,
    ) -> pd.DataFrame:
        """The unit's rows within the samples. `in_step` says that its clock has been corrected."""
        model, grid, window = self._model, self._grid, self._request.window
        check_overlap(channels, master.channels.iloc[:, 0], window, "the master")
        weather, gas = weather_columns(model), gas_columns(model)
        filled = with_weather_of(master.channels, channels, weather, _MEMORY)
        unit = Record.of(model, filled, grid, window)
        for column in weather[:1]:
            own, theirs = (record.intervals.iloc[:, column] for record in (unit, master))
            check_same_hours(own, theirs, model.channels[column], grid)

        shared = unit.intervals.index.intersection(master.intervals.index)
        shared = shared[~grid.shares_interval(shared, self._stuck)]
        remarks: list[str] = []
        unsettled = unit.unsettled.append(master.unsettled)
        starts = self._choose(master, shared, unsettled, known, grid, remarks)
        rows = unit.rows_in(starts, grid)
        beside = master.near(rows, grid)
        if not in_step and (lag := find_lag(rows.iloc[:, gas], beside.iloc[:, gas])):
            way = "ahead of" if lag > 0 else "behind"
            notes.append(f"its clock looks {abs(lag) / 60:.0f} min {way} the master's; allowed for")
            moved = channels.shift(freq=pd.Timedelta(seconds=-lag))
            return self._beside_master(master, moved, known, notes, in_step=True)
        notes += remarks
        return rows

    def _channels(self, log: Stream, window: Window) -> pd.DataFrame:
        table = log.table[log.columns(self._model.channels)]
        table = Window(window.start and window.start - _MEMORY, window.end).rows(table)
        if len(complete_rows(table)) < 2:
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
        site = Colocation(log, self._reference or log, self._request.times)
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
        return free[
            choose(self._model, features, values_at(known, free), count, self._request.selector)
        ]
