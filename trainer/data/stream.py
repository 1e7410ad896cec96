"""A stream is a log: times and columns of numbers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import SATURATED_FIELD
from streetnose.trainer.data import names
from streetnose.trainer.data.csv_file import read_csv
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.times import TimeOptions, find_times

log = logging.getLogger(__name__)

Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Stream:
    name: str
    table: pd.DataFrame  # floats, indexed by UTC time, in the file's order
    zoned: bool  # False if UTC is only assumed
    saturated: pd.Series | None = None  # each row's `raw_saturated`, in a log that a node made

    def find(self, wanted: str) -> str | None:
        return names.find(wanted, self.table.columns)

    def columns(self, wanted: Sequence[str]) -> list[str]:
        return find_channels(wanted, self.table.columns, self.name)

    def saturated_cells(self, columns: pd.Index) -> NDArray[np.bool_]:
        cells = np.zeros((len(self.table), len(columns)), dtype=bool)
        if self.saturated is not None:
            codes, notes = pd.factorize(self.saturated)
            listed = [f"+{names.simplified(str(note))}+" for note in notes] + [""]
            for place, name in enumerate(columns):
                named = np.array([f"+{names.simplified(name)}+" in note for note in listed])
                cells[:, place] = named[codes]
        return cells


def find_channels(wanted: Sequence[str], columns: pd.Index, source: str) -> list[str]:
    """Each wanted channel, as it is spelled among the columns."""
    found = [names.find(name, columns) for name in wanted]
    if lacking := [name for name, own in zip(wanted, found, strict=True) if own is None]:
        raise StreetnoseError(
            f"{source} lacks the channels {', '.join(lacking)}; "
            f"its columns of numbers are: {', '.join(columns)}"
        )
    return [own for own in found if own is not None]


def several(data: object) -> list[Any]:
    """One source or a sequence of them, as a list."""
    sources = list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    if not sources:
        raise StreetnoseError("no data were given")
    return sources


def read_stream(sources: object, options: TimeOptions) -> Stream:
    """Read one file or DataFrame, or several that are parts of one log."""
    first, *others = parts = [_read_one(source, options) for source in several(sources)]
    if not others:
        return first
    check_same_clock(parts)
    renamed = [part.table.rename(columns=lambda name: first.find(name) or name) for part in parts]
    spans = [(table.index.min(), table.index.max()) for table in renamed]
    for one, other in combinations(range(len(parts)), 2):
        start, end = max(spans[one][0], spans[other][0]), min(spans[one][1], spans[other][1])
        shared = [renamed[i].sort_index().loc[start:end] for i in (one, other) if start < end]
        if shared and not shared[0].equals(shared[1]):
            raise StreetnoseError(
                f"{parts[one].name} and {parts[other].name} cover the same time with different "
                "values; several files must be parts of one unit's log"
            )
    notes = pd.concat(
        pd.Series(None, part.table.index, object) if part.saturated is None else part.saturated
        for part in parts
    )
    return Stream(", ".join(part.name for part in parts), pd.concat(renamed), first.zoned, notes)


def check_same_clock(streams: Sequence[Stream]) -> None:
    """Files that all name no zone are taken to share one. A mix cannot be matched."""
    unzoned = [stream.name for stream in streams if not stream.zoned]
    if 0 < len(unzoned) < len(streams):
        raise StreetnoseError(
            f"the times in {unzoned[0]} name no zone, while the other file's do; "
            "give the zone, as in --timezone UTC or --timezone Europe/Rome"
        )


def unix_seconds(times: pd.Index) -> Floats:
    return np.asarray(times.to_numpy("datetime64[us]").astype(np.int64) / 1e6)


def elapsed_column(times: pd.Index) -> Floats:
    """The seconds since the row before, as the engine takes them."""
    seconds = unix_seconds(times)
    return np.diff(seconds, prepend=seconds[:1])[:, None]


def _read_one(source: object, options: TimeOptions) -> Stream:
    if not isinstance(source, Source):
        raise StreetnoseError(f"a log is a path or a DataFrame, not {type(source).__name__}")
    name = "the table" if isinstance(source, pd.DataFrame) else Path(source).name
    try:
        table = _from_frame(source) if isinstance(source, pd.DataFrame) else read_csv(Path(source))
        times, time_columns, zoned = find_times(table, options)
        if times.isna().all():
            raise StreetnoseError(f"no time in the column {time_columns[0]!r} can be read")
    except StreetnoseError as error:
        place = name if isinstance(source, pd.DataFrame) else source
        raise StreetnoseError(f"{place}: {error}") from None
    saturated = None
    if notes := names.find(SATURATED_FIELD, table.columns):
        saturated, table = table[notes][np.asarray(times.notna())], table.drop(columns=notes)
    numbers = table.drop(columns=time_columns).select_dtypes("number").astype(float)
    numbers = blank_non_values(numbers.set_axis(times)[times.notna()])
    if times.hasnans:
        log.warning(
            "%s: left out %d rows that have no readable time", name, len(times) - len(numbers)
        )
    if not zoned:
        log.info("%s: times name no zone and are taken as UTC; --timezone changes that", name)
    return Stream(name, numbers, zoned, saturated)


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    timed = isinstance(frame.index, pd.DatetimeIndex) or frame.index.name is not None
    return frame.reset_index(drop=not timed).rename(columns=str)
