"""A stream is a log: times and columns of numbers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import SATURATED_FIELD
from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names
from streetnose.trainer.data.csv_file import parse_rows
from streetnose.trainer.data.files import Content, load, with_index_as_column
from streetnose.trainer.data.flags import without_invalid
from streetnose.trainer.data.layout import timed_layout
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.sites import check_one_site, of_site
from streetnose.trainer.data.stated_units import stated_units
from streetnose.trainer.data.times import TimeOptions, find_times
from streetnose.trainer.progress import each, step

log = logging.getLogger(__name__)

Source = str | Path | pd.DataFrame


class OverlapError(StreetnoseError):
    """Several files are not parts of one unit's log."""


@dataclass(frozen=True)
class Stream:
    name: str
    table: pd.DataFrame  # floats, indexed by UTC time, in the file's order
    zoned: bool  # False if UTC is only assumed
    saturated: pd.Series | None = None  # each row's `raw_saturated`, in a log that a node made
    notes: tuple[str, ...] = ()  # how it was understood, and what was left out
    standard: str = "eu"  # for converting its units
    is_download: bool = False
    units: dict[str, frozenset[str]] = field(default_factory=dict)  # stated beside the columns

    def unit_of(self, column: str) -> str | None:
        stated = sorted(self.units.get(column, ()))
        if not names.unit_of(column) and len(stated) > 1:
            raise StreetnoseError(
                f"{self.name} has {column} in {' and in '.join(stated)}; keep the rows of one unit"
            )
        return names.unit_of(column) or next(iter(stated), None)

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
    return joined_stream(read_parts(sources, options))


def read_parts(sources: object, options: TimeOptions) -> list[Stream]:
    return [_read_one(source, options) for source in each("reading files", several(sources))]


def joined_stream(parts: list[Stream]) -> Stream:
    first, *others = parts
    if not others:
        return first
    check_same_clock(parts)
    renamed = [part.table.rename(columns=lambda name: first.find(name) or name) for part in parts]
    _check_one_unit(renamed, [part.name for part in parts])
    notes = pd.concat(
        pd.Series(None, part.table.index, object) if part.saturated is None else part.saturated
        for part in parts
    )
    name = some_of([part.name for part in parts])
    said = tuple(note for part in parts for note in part.notes)
    units: dict[str, frozenset[str]] = {}
    for column, stated in (own for part in parts for own in part.units.items()):
        spelled = first.find(column) or column
        units[spelled] = stated.union(units.get(spelled, ()))
    return Stream(name, pd.concat(renamed), first.zoned, notes, said, units=units)


def _check_one_unit(tables: list[pd.DataFrame], files: list[str]) -> None:
    """Taken by their starts, each need only agree with the earlier one that reaches farthest."""
    spans = [(table.index.min(), table.index.max()) for table in tables]
    longest, *later = sorted(range(len(tables)), key=spans.__getitem__)
    for other in later:
        start, end = spans[other][0], min(spans[longest][1], spans[other][1])
        shared = [tables[i].sort_index().loc[start:end] for i in (longest, other) if start < end]
        if shared and not shared[0].equals(shared[1]):
            raise OverlapError(
                f"{files[longest]} and {files[other]} cover the same time with different "
                "values; several files must be parts of one unit's log"
            )
        longest = max(longest, other, key=lambda i: spans[i][1])


def check_same_clock(streams: Sequence[Stream]) -> None:
    """Files that all name no zone are taken to share one. A mix cannot be matched."""
    unzoned = [stream.name for stream in streams if not stream.zoned]
    if 0 < len(unzoned) < len(streams):
        raise StreetnoseError(
            f"the times in {unzoned[0]} name no zone, while the other file's do; "
            "give the zone, as in --timezone UTC or --timezone Europe/Rome"
        )


def unix_seconds(times: pd.Index) -> Floats:
    return np.asarray(times.to_numpy("datetime64[us]").view(np.int64) / 1e6)


def as_times(seconds: ArrayLike) -> pd.DatetimeIndex:
    """The reverse of `unix_seconds`."""
    microseconds = np.round(np.asarray(seconds, np.float64) * 1e6).astype("datetime64[us]")
    return pd.DatetimeIndex(microseconds, tz="UTC", name="time")


def elapsed_column(times: pd.Index) -> Floats:
    """The seconds since the row before, as the engine takes them."""
    seconds = unix_seconds(times)
    return np.diff(seconds, prepend=seconds[:1])[:, None]


@contextmanager
def opened(source: object) -> Iterator[tuple[str, Content]]:
    """A table's name and content. An error inside names the table."""
    if not isinstance(source, Source):
        raise StreetnoseError(f"a log is a path or a DataFrame, not {type(source).__name__}")
    try:
        if isinstance(source, pd.DataFrame):
            yield "the table", with_index_as_column(source)
        else:
            with step(f"reading {Path(source).name!r}"):
                yield Path(source).name, load(Path(source))
    except StreetnoseError as error:
        place = "the table" if isinstance(source, pd.DataFrame) else source
        raise StreetnoseError(f"{place}: {error}") from None


class Timed(NamedTuple):
    """The rows of a table that have a time, less the columns that gave it."""

    table: pd.DataFrame
    times: pd.DatetimeIndex
    zoned: bool
    unit_row: dict[str, str]
    notes: list[str]
    unapplied_site: str | None


def timed_rows(
    content: Content, options: TimeOptions, site: str | None = None, stamps: str | None = None
) -> Timed:
    notes, table, unit_row = [], content, {}
    if isinstance(table, bytes):
        layout = timed_layout(table)
        table = parse_rows(table, layout)
        unit_row = dict(zip(layout.header, layout.units, strict=False))
        if layout.is_headless:
            notes.append("it has no header, so its columns are called c2, c3 and so on, by place")
    if table.columns.has_duplicates:
        raise StreetnoseError(
            f"two columns are both called {table.columns[table.columns.duplicated()][0]!r}"
        )
    if site and (chosen := of_site(table, site)) is not None:
        table, site = chosen, None
    times, time_columns, zoned = find_times(table, options, stamps)
    if times.isna().all():
        raise StreetnoseError(f"no time in the column {time_columns[0]!r} can be read")
    if times.hasnans:
        notes.append(f"left out {np.sum(times.isna())} rows that have no readable time")
        table, times = table[np.asarray(times.notna())], times.dropna()
    return Timed(table.drop(columns=time_columns), times, zoned, unit_row, notes, site)


def to_stream(
    name: str,
    content: Content,
    options: TimeOptions,
    site: str | None = None,
    stamps: str | None = None,
    is_station: bool = False,
) -> Stream:
    table, times, zoned, unit_row, notes, site = timed_rows(content, options, site, stamps)
    saturated = None
    if column := names.find(SATURATED_FIELD, table.columns):
        saturated, table = table[column], table.drop(columns=column)
    check_one_site(table, times, site)
    table = without_invalid(table, notes, is_station)
    numbers = table.select_dtypes("number").astype(float)
    numbers = _without_zero_rows(blank_non_values(numbers.set_axis(times)), notes)
    for note in notes:
        log.warning("%s: %s", name, note)
    if not zoned:
        log.info("%s: times name no zone and are taken as UTC; --timezone changes that", name)
    return Stream(
        name, numbers, zoned, saturated, tuple(notes), units=stated_units(table, unit_row)
    )


def _read_one(source: object, options: TimeOptions) -> Stream:
    with opened(source) as (name, content):
        return to_stream(name, content, options)


def _without_zero_rows(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A hung bus gives zeros for every sensor. Calibrated values may really all be zero."""
    sensors = list(filter(names.may_be_gas_sensor, table.columns))
    if len(sensors) < 2 or all(map(names.is_bare_pollutant, sensors)):
        return table
    zero = (table[sensors].to_numpy() == 0).all(axis=1)
    if not zero.any():
        return table
    notes.append(f"left out {zero.sum()} rows in which every sensor is zero, as when a bus hangs")
    kept = list(filter(names.is_reference, table.columns))
    return table.mask(zero[:, None] & ~table.columns.isin(kept))
