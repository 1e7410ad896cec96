"""A stream is a log: times and columns of numbers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.csv_file import read_csv
from streetnose.trainer.data.names import simplified
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.times import TimeOptions, find_times

log = logging.getLogger(__name__)

Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Stream:
    name: str
    table: pd.DataFrame  # floats, indexed by UTC time, in the file's order
    zoned: bool  # False if UTC is only assumed

    def find(self, wanted: str) -> str | None:
        """The column of that name, whatever its letter case, spaces and punctuation."""
        names = list(self.table.columns)
        alike = [name for name in names if simplified(name) == simplified(wanted)]
        return wanted if wanted in names else alike[0] if len(alike) == 1 else None

    def columns(self, wanted: Sequence[str]) -> list[str]:
        if lacking := [name for name in wanted if self.find(name) is None]:
            raise StreetnoseError(
                f"{self.name} lacks the channels {', '.join(lacking)}; "
                f"its columns of numbers are: {', '.join(self.table.columns)}"
            )
        return [self.find(name) or name for name in wanted]


def read_stream(sources: Source | Sequence[Source], options: TimeOptions) -> Stream:
    """Read one file or DataFrame, or several that are parts of one log."""
    several = [sources] if isinstance(sources, str | Path | pd.DataFrame) else sources
    first, *others = parts = [_read_one(source, options) for source in several]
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
    return Stream(", ".join(part.name for part in parts), pd.concat(renamed), first.zoned)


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


def _read_one(source: Source, options: TimeOptions) -> Stream:
    name = "the table" if isinstance(source, pd.DataFrame) else Path(source).name
    try:
        table = _from_frame(source) if isinstance(source, pd.DataFrame) else read_csv(Path(source))
        times, time_columns, zoned = find_times(table, options)
        if times.isna().all():
            raise StreetnoseError(f"no time in the column {time_columns[0]!r} can be read")
    except StreetnoseError as error:
        place = name if isinstance(source, pd.DataFrame) else source
        raise StreetnoseError(f"{place}: {error}") from None
    numbers = table.drop(columns=time_columns).select_dtypes("number").astype(float)
    numbers = blank_non_values(numbers.set_axis(times)[times.notna()])
    if times.hasnans:
        log.warning(
            "%s: left out %d rows that have no readable time", name, len(times) - len(numbers)
        )
    if not zoned:
        log.info("%s: times name no zone and are taken as UTC; --timezone changes that", name)
    return Stream(name, numbers, zoned)


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    timed = isinstance(frame.index, pd.DatetimeIndex) or frame.index.name is not None
    return frame.reset_index(drop=not timed).rename(columns=str)
