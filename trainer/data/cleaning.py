"""A log in time order, less the rows that a logger writes when it is at fault."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.core.quality import STUCK_ROWS, STUCK_SECONDS
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.data import names
from streetnose.trainer.data.stream import Stream, unix_seconds

log = logging.getLogger(__name__)

_LONELY_GAP_SECONDS, _LONELY_SHARE = 366 * 86400, 0.02
_CROWD = 3  # times the usual number of rows for one time
_CONVERTER_ENDS = (1023, 4095, 32767, 65535)
_LIVELY = 0.5  # of a fine channel's rows differ from the one before


def cleaned(stream: Stream) -> Stream:
    """One row for each time. Its notes say what is left out."""
    notes: list[str] = []
    table = stream.table
    if (saturated := stream.saturated_cells(table.columns)).any():
        notes.append(f"left out {saturated.sum()} saturated values")
        table = table.mask(saturated)
    table = _without_pinned(_without_strays(_one_row_a_time(table, notes), notes), notes)
    for note in notes:
        log.warning("%s: %s", stream.name, note)
    return replace(stream, table=table, saturated=None, notes=(*stream.notes, *notes))


def stuck_cells(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Runs of an hour in which all columns hold still, or one that otherwise moves all the time."""
    values, seconds = table.to_numpy(), unix_seconds(table.index)
    same = values[1:] == values[:-1]
    stuck = np.zeros(values.shape, dtype=bool)
    stuck[_in_runs(same.all(axis=1), seconds, STUCK_SECONDS)] = True
    for place, column in enumerate(same.T):
        if names.is_bare_pollutant(table.columns[place]):  # calibrated, so it may rest at zero
            continue
        run = _in_runs(column, seconds, STUCK_SECONDS)
        if run.any() and not run.all() and column[~run[1:]].mean() < 1 - _LIVELY:
            stuck[run, place] = True
    return stuck


def _in_runs(same: NDArray[np.bool_], seconds: Floats, least: float) -> NDArray[np.bool_]:
    """`same` compares each row but the first with the one before."""
    marked = np.zeros(len(seconds), dtype=bool)
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False))
    firsts, lasts = edges[::2], edges[1::2]
    long = (lasts - firsts >= STUCK_ROWS) & (seconds[lasts] - seconds[firsts] >= least)
    for first, last in zip(firsts[long], lasts[long], strict=True):
        marked[first : last + 1] = True
    return marked


def _one_row_a_time(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Times that are coarser than the sampling all repeat. One that repeats alone has frozen."""
    if not table.index.has_duplicates:
        return table.sort_index()
    rows = table.groupby(level=0)
    counts, differs = rows.size(), (rows.max() > rows.min()).any(axis=1)
    usual = counts.median()
    frozen = differs & (counts > (_CROWD * usual if usual > 1 else 1))
    if frozen.any():
        notes.append(
            f"left out {counts[frozen].sum()} rows that repeat a time with other values, as a "
            f"frozen clock does, the first at {counts.index[frozen][0]:%Y-%m-%d %H:%M}"
        )
    if merged := (counts[~frozen] - 1).sum():
        notes.append(f"{merged} rows repeat a time; each time's rows are averaged")
    return rows.mean()[~frozen]


def _without_strays(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    seconds = unix_seconds(table.index)
    parts = np.cumsum(np.diff(seconds, prepend=seconds[:1]) > _LONELY_GAP_SECONDS)
    stray = np.bincount(parts)[parts] < _LONELY_SHARE * len(table)
    if not stray.any() or stray.all():
        return table
    notes.append(
        f"left out {stray.sum()} rows that are over a year from all the others, such as "
        f"{table.index[stray][0]:%Y-%m-%d}"
    )
    return table[~stray]


def _without_pinned(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    highest, pinned = table.max(), {}
    for name in table.columns[highest.isin(_CONVERTER_ENDS)]:
        at_end = (table[name] == highest[name]).to_numpy()
        if _in_runs(at_end[1:] & at_end[:-1], unix_seconds(table.index), 0).any():
            pinned[name] = at_end
    if not pinned:
        return table
    rows = np.any(list(pinned.values()), axis=0).sum()
    where = f"in {rows} rows of {', '.join(pinned)}"
    notes.append(f"left out the values that are stuck at a converter's end, {where}")
    return table.assign(**{name: table[name].mask(own) for name, own in pinned.items()})
