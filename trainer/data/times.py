"""Find a table's times and bring them to UTC."""

import logging
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import reduce
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from streetnose.protocol.errors import StreetnoseError

log = logging.getLogger(__name__)

_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
    r"|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})"
    r"|(?:[A-Za-z]{3,9},? )?\d{1,2}\.?[- ][A-Za-z]{3,9}\.?[- ,]+(?:\d{4}|\d{2})"
    r"|(?:[A-Za-z]{3,9},? )?[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
)
_CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d{2})(?:[:.](?P<second>\d{2}(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])?"
)
_ZONE = r"(?P<utc>[Zz]|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d{1,2}):?(?P<minutes>\d{2})?)?"
_MIDNIGHT = r"[T ](?:0?0:00(?::00)?|12:00(?::00)? AM)"
_FULL = rf"^(?P<date>{_DATE})(?:[Tt ,_]+{_CLOCK})? ?{_ZONE}$"
# A cell that starts like a date, or is a Unix time in seconds or milliseconds.
STAMP = re.compile(rf"(?:{_DATE})(?!\d)|[1-3]\d{{9}}(?:\d{{3}}|\.\d+)?$")

_NIGHT_GAP = pd.Timedelta(hours=3)
_TIME_NAME = re.compile(r"time|date|epoch|unix|utc|^ts?$", re.IGNORECASE)
_END_NAME = re.compile(r"(?<![a-zA-Z])(?i:end(ing|time|date)?)(?![a-z])|[a-z]End")
_UTC_NAME = re.compile(r"(utc|gmt)(?!\s*[-+\u2212]\s*\d)", re.IGNORECASE)


@dataclass(frozen=True)
class TimeOptions:
    """What a file may leave open: the zone of times that name none, and "dmy" or "mdy"."""

    timezone: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise StreetnoseError(f"--date-order is dmy or mdy, not {self.date_order!r}")
        self.zone()

    def zone(self) -> tzinfo:
        name = (self.timezone or "UTC").strip()
        if fixed := re.fullmatch(r"(?i)(?:utc|gmt)?([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?", name):
            minutes = 60 * int(fixed[2]) + int(fixed[3] or 0)
            return timezone(timedelta(minutes=minutes if fixed[1] == "+" else -minutes))
        try:
            return ZoneInfo(name.upper() if len(name) == 3 else name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise StreetnoseError(
                f"unknown time zone {self.timezone!r}; write it like UTC, Europe/Rome or UTC-05:00"
            ) from None

    def moment(self, value: str | datetime, option: str) -> pd.Timestamp:
        """The time that an option such as --until names."""
        try:
            stamp = pd.Timestamp(datetime.fromisoformat(value) if isinstance(value, str) else value)
            return (stamp if stamp.tz else stamp.tz_localize(self.zone())).tz_convert("UTC")
        except ValueError:
            raise StreetnoseError(
                f"{option} takes a time such as 2020-01-25 or 2020-01-25T13:00Z, not {value!r}"
            ) from None


def find_times(
    table: pd.DataFrame, options: TimeOptions, stamps: str | None = None
) -> tuple[pd.DatetimeIndex, list[str], bool]:
    """Return UTC times (NaT if unreadable), the columns used, and whether the zone is known."""
    dates = [name for name in table.columns if _holds_dates(table[name])]
    if not dates:
        raise StreetnoseError(
            "it has no time column; times look like 2020-01-25 13:00, or are Unix times in a "
            f"column called time. Its columns are: {', '.join(table.columns)}"
        )
    name = max(dates, key=lambda name: (not _END_NAME.search(name), bool(_UTC_NAME.search(name))))
    column = table[name]
    clock: list[str] = []
    if column.dtype.kind in "iuf":
        seconds = column / (1000 if column.median() > 1e11 else 1)
        column = pd.to_datetime(seconds.where(seconds.between(0, 9e9)), unit="s", utc=True)
    elif column.dtype.kind != "M":
        column = column.astype("str")
        clocks = [other for other in table.columns if _mostly(table[other], f"{_CLOCK} ?{_ZONE}$")]
        if clocks and _mostly(column, f"(?:{_DATE})(?:{_MIDNIGHT})?$"):
            column, clock = joined([column, table[clocks[0]].astype("str")]), clocks[:1]
    local, offsets = wall_times(column, options)
    seem_ends = _END_NAME.search(" ".join([name, *clock])) or _has_hour_24(column)
    if stamps == "end" if stamps else seem_ends:
        log.warning("times mark the ends of their intervals, and are moved to the starts")
        local = local - (usual_interval(local) or pd.Timedelta(0))
    if _UTC_NAME.search(name):
        offsets = offsets.fillna(0.0)
    zoned = options.timezone is not None or bool(offsets[local.notna()].notna().all())
    return to_utc(local, offsets, options), dates + clock, zoned


def _has_hour_24(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and bool(column.str.contains(r"[T ]24:00").any())


def joined(parts: list[pd.Series]) -> pd.Series:
    """A date, and then perhaps a time of day and a zone, as a spreadsheet may have left them."""
    day, *others = parts
    if others:
        day = day.str.replace(f"{_MIDNIGHT}$", "", regex=True)
        # Day 1 of its calendar is how it shows 24:00. A dash is how a daily mean has no time.
        others[0] = others[0].str.replace(
            r"^(0?1[-/.]0?1[-/.]1900|1900-01-01)\b.*", "24:00", regex=True
        )
        others[0] = others[0].replace("-", "")
    return reduce(lambda one, other: one + " " + other, others, day).str.strip()


def usual_interval(times: pd.Series) -> pd.Timedelta | None:
    steps = times.drop_duplicates().sort_values().diff().mode()
    return pd.Timedelta(steps.iloc[0]) if len(steps) else None


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        middle = column.median()
        is_epoch = 1e9 <= middle < 4e9 or 1e12 <= middle < 4e12
        return is_epoch and bool(_TIME_NAME.search(str(column.name)))
    return column.dtype.kind == "M" or (_mostly(column, _FULL) and not _only_clocks(column))


def _only_clocks(column: pd.Series) -> bool:
    """18.00.00 has the shape of a date, but no date has a zero for its month or day."""
    return _mostly(column, r"\d\d\.\d\d\.\d\d$") and bool(
        column.str.contains(r"^00\.|\.00\.").any()
    )


def _mostly(column: pd.Series, pattern: str) -> bool:
    if column.dtype.kind != "O":
        return False
    cells = column.dropna()
    sample = cells.iloc[:: max(1, len(cells) // 50)]
    return 2 * sum(bool(re.match(pattern, str(cell))) for cell in sample) > len(sample)


def wall_times(
    column: pd.Series, options: TimeOptions, usual_order: str | None = None
) -> tuple[pd.Series, pd.Series]:
    """Wall-clock times, and their offsets from UTC in minutes (NaN where none is written)."""
    if column.dtype.kind != "M":
        text = pa.array(column, type=pa.large_string())
        try:
            parsed = text.cast(pa.timestamp("us", "UTC")).to_pandas()
        except pa.ArrowInvalid:
            return _parse_spelled(text, options.date_order, usual_order)
        column = pd.Series(parsed)
    if column.dt.tz is None:
        return column, pd.Series(float("nan"), index=column.index)
    return column.dt.tz_convert(None), pd.Series(0.0, index=column.index)


def _parse_spelled(
    text: pa.Array, order: str | None, usual_order: str | None
) -> tuple[pd.Series, pd.Series]:
    found = pc.extract_regex(text, _FULL)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))

    def number(name: str) -> pd.Series:
        digits = pc.if_else(pc.equal(parts[name], ""), "0", parts[name])
        return pd.Series(digits.cast(pa.float64()).to_pandas())

    half, sign = pc.utf8_lower(parts["half"]).to_pandas(), parts["sign"].to_pandas()
    hour, minute, second = number("hour"), number("minute"), number("second")
    seconds = hour.where(half == "", hour % 12 + 12 * (half == "pm")) * 3600 + minute * 60 + second
    seconds = seconds.where((seconds <= 86400) & (minute < 60) & (second < 61))
    clock = pd.to_timedelta(seconds, unit="s")
    local = _days(parts["date"].to_pandas(), clock, order, usual_order) + clock
    offsets = (number("hours") * 60 + number("minutes")) * (1 - 2 * (sign == "-"))
    return local, offsets.where((sign != "") | (parts["utc"].to_pandas() != ""))


def _days(
    spelled: pd.Series, clock: pd.Series, order: str | None, usual_order: str | None
) -> pd.Series:
    """The order of day and month is the one given, or the one that the file itself shows."""
    codes, unique = pd.factorize(spelled)
    text = pd.Series(unique, dtype="str")
    year_last = text.str.fullmatch(r"\d{1,2}[-/.]\d{1,2}[-/.]\d+")
    others = pd.to_datetime(text.mask(year_last), format="mixed", errors="coerce").dt.as_unit("us")
    slashed = text[year_last].str.replace(r"[-.]", "/", regex=True)
    slashed = slashed.str.replace(r"/(\d\d)$", r"/20\1", regex=True)

    def each_row(spelling: str) -> pd.Series:
        own = pd.to_datetime(slashed, format=spelling, errors="coerce").dt.as_unit("us")
        days = others.mask(year_last, own) if len(own) else others
        return days.where(days.dt.year.between(1970, 2200)).reindex(codes).reset_index(drop=True)

    day_first = each_row("%d/%m/%Y")
    if order == "dmy" or not year_last.any():
        return day_first
    month_first = each_row("%m/%d/%Y")
    if order == "mdy" or month_first.count() > day_first.count():
        return month_first
    is_dotted = text[year_last].str.contains(".", regex=False).all()
    if day_first.count() > month_first.count() or is_dotted or day_first.equals(month_first):
        return day_first
    nights = [_nights_through(days, clock) for days in (day_first, month_first)]
    if min(nights) == 0 < max(nights):
        return day_first if nights[0] else month_first
    if usual_order:
        return day_first if usual_order == "dmy" else month_first
    example = spelled[day_first.notna() & (day_first != month_first)].iloc[0]
    raise StreetnoseError(
        f"the date {example!r} may have the "
        "day or the month first; say which with --date-order dmy or --date-order mdy"
    )


def _nights_through(days: pd.Series, clock: pd.Series) -> int:
    """How often the rows run on through midnight. In the wrong order they jump a month there."""
    ordered = (days + clock).dropna().sort_values()
    is_next_day = days[ordered.index].diff() > pd.Timedelta(0)
    return int((is_next_day & (ordered.diff() <= _NIGHT_GAP)).sum())


def to_utc(local: pd.Series, offsets: pd.Series, options: TimeOptions) -> pd.DatetimeIndex:
    wall = pd.DatetimeIndex(local).as_unit("us")
    written = offsets.notna().to_numpy()
    shift = offsets.fillna(0).to_numpy().astype("timedelta64[m]")
    times = (wall - shift).tz_localize("UTC")
    if options.timezone and not written.all():
        try:
            zoned = wall.tz_localize(options.zone(), ambiguous="infer", nonexistent="NaT")
        except ValueError:  # the hour that the clocks repeat is there only once
            zoned = wall.tz_localize(options.zone(), ambiguous="NaT", nonexistent="NaT")
        times = times.where(written, zoned.tz_convert("UTC"))
    return pd.DatetimeIndex(times, name="time")
