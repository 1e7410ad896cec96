"""Cut a log's samples into parts, and leave out those that are stuck or spoilt."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.core.quality import STUCK, STUCK_SECONDS
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import Grid, usual_step
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.transfers.pairs import Pairs, Side
from streetnose.trainer.transfers.record import Record, flagged, gas_columns

_PARTS = 6  # of an interval
_GLITCH_WIDTHS = 4


def in_parts(
    model: Model,
    source: str,
    rows: pd.DataFrame,
    master: Record | None,
    known: pd.Series | None,
    grid: Grid,
    notes: list[str],
) -> Pairs:
    """`rows` are the unit's within the samples. Nothing else of it is looked at."""
    width = model.width
    stuck = flagged(model, rows.iloc[:, :width], STUCK)
    if len(stuck):
        # The flag comes only after an hour.
        began = pd.DatetimeIndex(stuck) - pd.Timedelta(seconds=STUCK_SECONDS)
        rows = rows[~grid.shares_interval(rows.index, stuck.append(began))]
        notes.append("left out the samples in which every gas sensor is stuck")
    if rows.empty:
        raise StreetnoseError(f"the gas sensors in {source} look dead: their values are stuck")
    tables = [rows, master.near(rows, grid)] if master else [rows]
    count = _PARTS if max(usual_step(own.index) for own in tables) * _PARTS <= grid.seconds else 1
    row_parts = [_part_numbers(own, grid, count) for own in tables]
    numbers = np.intersect1d(row_parts[0], row_parts[-1])
    if not len(numbers):
        raise _no_overlap(source)
    values, spreads = zip(
        *(_moments(*own, numbers) for own in zip(tables, row_parts, strict=True)), strict=True
    )
    sound = ~_frozen(values[0][:, gas_columns(model)].round(9), max(count, 3))
    if sound.any():
        usual = values[-1][sound]
        sound[sound] = ~_glitches(values[0][sound] - usual if master else usual, usual)
    if not sound.any():
        raise _no_overlap(source)
    if not sound.all():
        notes.append(f"left out {(~sound).sum()} short stretches with a glitch or a stuck sensor")

    positions, sample = np.unique((numbers[sound] // count).astype(float), return_inverse=True)
    starts = grid.starts(positions)
    sides = [
        Side(own[sound, :width], own[sound, width:], np.median(spread[sound, width:], axis=0))
        for own, spread in zip(values, spreads, strict=True)
    ]
    seen = rows.to_numpy()[:, :width].T[:, np.isin(row_parts[0], numbers[sound])]
    return Pairs(
        source,
        np.datetime_as_string(starts.to_numpy("datetime64[us]"), "s", "UTC").tolist(),
        sample,
        positions,
        sides[0],
        sides[1] if master else None,
        values_at(known, starts),
        np.array([seen.min(axis=1), seen.max(axis=1)]),
        notes,
    )


def values_at(known: pd.Series | None, starts: pd.Index) -> Floats:
    return np.full(len(starts), np.nan) if known is None else known.reindex(starts).to_numpy()


def _no_overlap(source: str) -> StreetnoseError:
    return StreetnoseError(f"no overlap: {source} and the master have no rows side by side")


def _part_numbers(rows: pd.DataFrame, grid: Grid, count: int) -> Indices:
    return np.floor((unix_seconds(rows.index) - grid.phase) / (grid.seconds / count)).astype(int)


def _moments(rows: pd.DataFrame, parts: Indices, wanted: Indices) -> tuple[Floats, Floats]:
    """The means and standard deviations within the wanted parts."""
    firsts = np.flatnonzero(np.diff(parts, prepend=parts[0] - 1))
    counts, kept = np.diff(firsts, append=len(parts)), np.isin(parts[firsts], wanted)
    means, variances = np.empty((2, rows.shape[1], len(firsts)))
    for place, column in enumerate(rows.to_numpy().T):
        # From each part's first value, so that a large offset does not swamp the squares.
        offsets = column - column[firsts].repeat(counts)
        middles = np.add.reduceat(offsets, firsts) / counts
        means[place] = column[firsts] + middles
        variances[place] = np.add.reduceat(offsets * offsets, firsts) / counts - middles**2
    return means.T[kept], np.sqrt(np.maximum(variances.T[kept], 0))


def _glitches(rows: Floats, usual: Floats) -> NDArray[np.bool_]:
    """The rows with a value far outside the middle 80% of its column, and not by a mere trifle."""
    low, high = np.quantile(rows, (0.1, 0.9), axis=0)
    trifle = np.ptp(np.quantile(usual, (0.1, 0.9), axis=0), axis=0) / 4
    margin = np.maximum(_GLITCH_WIDTHS * (high - low), np.where(trifle > 0, trifle, np.inf))
    return np.asarray(((rows < low - margin) | (rows > high + margin)).any(axis=1))


def _frozen(parts: Floats, run: int) -> NDArray[np.bool_]:
    """The parts in a run of equal values, in a column that moves at other times."""
    same = np.diff(parts, axis=0) == 0
    frozen = np.zeros(len(parts), dtype=bool)
    for column in same.T[same.any(axis=0) & (same.mean(axis=0) < 0.7)] if len(same) else []:
        runs = np.append(0, np.cumsum(~column))
        frozen |= np.bincount(runs)[runs] >= run
    return frozen
