"""Choose the columns that hold a table's times."""

import re
from functools import reduce
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.spellings import (
    CLOCK,
    COMPACT_DATE,
    DATE,
    FULL,
    MIDNIGHT,
    ZONE,
    is_spelled,
    parse_spelled,
    sample_of,
)

TIME_NAME = re.compile(r"time|date|epoch|unix|utc|^ts?$", re.IGNORECASE)
_END_NAME = re.compile(r"(?<![a-zA-Z])(?i:end(e|ing|time|date)?)(?![a-z])|[a-z]End")
_UTC_NAME = re.compile(r"(utc|gmt)(?!\s*[-+\u2212]\s*\d)", re.IGNORECASE)
_HOUR_WORDS = {"hour", "hr", "hh", "stunde", "heure", "hora", "ora"}
_CLOCK_WORDS = {"time", "zeit", "uhrzeit", *_HOUR_WORDS}
_DAY_WORDS = {"date", "day", "datum"}
_QUALIFIERS = {"of", "day", "utc", "gmt", "local", "lst", "start", "beginning", "end", "ending"}


class Written(NamedTuple):
    """A table's times in one column, as text or as timestamps."""

    column: pd.Series
    used: list[str]  # the columns that hold times, which are no values
    is_utc: bool  # by their names
    are_ends: bool  # by their names, or by a 24:00


def written_times(table: pd.DataFrame) -> Written:
    dates = [name for name in table.columns if _holds_dates(table[name])]
    if not dates:
        raise StreetnoseError(
            "it has no time column; times look like 2020-01-25 13:00, or are Unix times in a "
            f"column called time. Its columns are: {', '.join(table.columns)}"
        )
    name = max(dates, key=lambda name: (not _END_NAME.search(name), bool(_UTC_NAME.search(name))))
    column, clock = table[name], list[str]()
    if column.dtype.kind in "iuf":
        column = _from_numbers(column)
    elif column.dtype.kind != "M":
        column = column.astype("str")
    if _only_days(column):
        days = column.dt.strftime("%Y-%m-%d") if column.dtype.kind == "M" else column
        if found := _time_of_day(table.drop(columns=dates), name, days):
            column, clock = joined([days, found[0]]), found[1]
    own = " ".join([name, *clock])
    has_24 = column.dtype.kind == "O" and bool(column.str.contains(r"[T ]24:00").any())
    return Written(
        column, dates + clock, bool(_UTC_NAME.search(own)), has_24 or bool(_END_NAME.search(own))
    )


def joined(parts: list[pd.Series]) -> pd.Series:
    """A date, and then perhaps a time of day and a zone, as a spreadsheet may have left them."""
    day, *others = parts
    if others:
        day = day.str.replace(f"{MIDNIGHT}$", "", regex=True)
        # Day 1 of its calendar is how it shows 24:00. A dash is how a daily mean has no time.
        others[0] = others[0].str.replace(
            r"^(0?1[-/.]0?1[-/.]1900|1900-01-01)\b.*", "24:00", regex=True
        )
        others[0] = others[0].replace("-", "")
    return reduce(lambda one, other: one + " " + other, others, day).str.strip()


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        if not TIME_NAME.search(str(column.name)):
            return False
        middle = column.median()
        is_epoch = any(1e9 <= middle / 1000**power < 4e9 for power in range(4))
        is_compact = "date" in str(column.name).lower() and all(
            COMPACT_DATE.fullmatch(cell.removesuffix(".0")) for cell in sample_of(column) or [""]
        )
        return is_epoch or is_compact
    return column.dtype.kind == "M" or (is_spelled(column, FULL) and not _only_clocks(column))


def _only_clocks(column: pd.Series) -> bool:
    """18.00.00 has the shape of a date, but no date has a zero for its month or day."""
    return is_spelled(column, r"\d\d\.\d\d\.\d\d$") and bool(
        column.str.contains(r"^00\.|\.00\.").any()
    )


def _from_numbers(column: pd.Series) -> pd.Series:
    """Dates like 20200125, or Unix times."""
    if (middle := column.median()) < 1e9:
        return column.astype("str").str.replace(r"^(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", regex=True)
    seconds = column / next(1000**power for power in range(4) if middle / 1000**power < 4e9)
    times = pd.to_datetime(seconds.where(seconds.between(0, 9e9)), unit="s", utc=True)
    return pd.Series(times.dt.round("us") if middle > 1e15 else times)


def _only_days(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return column.dt.tz is None and column.equals(column.dt.normalize())
    return is_spelled(column, f"(?:{DATE})(?:{MIDNIGHT})?$")


def _time_of_day(
    table: pd.DataFrame, date: str, days: pd.Series
) -> tuple[pd.Series, list[str]] | None:
    """The one that goes with the column `date`, and the columns that give it."""
    clocks = [name for name in table.columns if is_spelled(table[name], f"{CLOCK} ?{ZONE}$")]
    if not clocks:
        return _from_counts(table.select_dtypes("number"), days)

    def fit(name: str) -> tuple[int, ...]:
        own = set(names.words(name))
        return (
            bool(own & _CLOCK_WORDS),
            own - _CLOCK_WORDS == set(names.words(date)) - _DAY_WORDS,
            not _END_NAME.search(name),
            -_missed_midnights(table[name].astype("str"), days),
            not _UTC_NAME.search(name),
        )

    fits = {name: fit(name) if clocks[1:] else () for name in clocks}
    best, *tied = (name for name in clocks if fits[name] == max(fits.values()))
    if tied and not table[best].equals(table[tied[0]]):
        raise StreetnoseError(
            f"{best!r} and {tied[0]!r} may both be the time of day; call the right one time"
        )
    return table[best].astype("str"), [best]


def _missed_midnights(clock: pd.Series, days: pd.Series) -> int:
    """How often a clock turns over within a day. That of another zone does so daily."""
    text = pa.array("2000-01-01 " + clock, type=pa.large_string())
    steps = parse_spelled(text, None, None, True)[0].diff().abs()
    return int(((steps > pd.Timedelta(hours=12)).to_numpy() & (days == days.shift())).sum())


def _from_counts(numbers: pd.DataFrame, days: pd.Series) -> tuple[pd.Series, list[str]] | None:
    """An hour, perhaps with a minute beside it, or a time like 130500."""
    meant = {name: set(names.words(name)) - _QUALIFIERS for name in numbers.columns}
    found = [name for name, own in meant.items() if own and own <= _CLOCK_WORDS]
    if not found or numbers[found[0]].isna().all():
        return None
    used, count = found[:1], numbers[found[0]]
    if count.max() <= 24:
        seconds = count * 3600
        for words, length in (({"minute", "min"}, 60), ({"second", "sec"}, 1)):
            for name in [name for name, own in meant.items() if own and own <= words][:1]:
                seconds, used = seconds + numbers[name] * length, [*used, name]
    elif 2400 < count.max() <= 240000 and (count % 100).max() < 60 > (count // 100 % 100).max():
        seconds = count // 10000 * 3600 + count // 100 % 100 * 60 + count % 100
    elif days.duplicated().any():
        raise StreetnoseError(
            f"its dates have no time of day, and {found[0]!r} holds numbers up to "
            f"{count.max():g}, whose meaning is open; write them like 13:05"
        )
    else:
        return None
    spelled = {
        own: f"{own // 3600:02.0f}:{own // 60 % 60:02.0f}:{own % 60:02.0f}"
        for own in seconds.round().dropna().unique()
    }
    return seconds.round().map(spelled).astype("str"), used
