"""Times as people and loggers spell them."""

import re
from functools import lru_cache, partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from streetnose.protocol.errors import StreetnoseError

DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
    r"|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})"
    r"|(?:[A-Za-z]{3,9},? )?\d{1,2}\.?[- ][A-Za-z]{3,9}\.?[- ,]+(?:\d{4}|\d{2})"
    r"|(?:[A-Za-z]{3,9},? )?[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
)
CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d{2})(?:[:.](?P<second>\d{2}(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])?"
)
ZONE = (
    r"(?:(?P<utc>[Zz]|UTC|GMT)|(?P<letters>[A-Z]{2,3}T))?"
    r"(?:(?P<sign>[-+])(?P<hours>\d{1,2}):?(?P<minutes>\d{2})?)?"
)
MIDNIGHT = r"[T ](?:0?0:00(?::00)?|12:00(?::00)? AM)"
FULL = rf"^(?P<date>{DATE})(?:[Tt ,_]+{CLOCK})? ?{ZONE}$"
# A cell that starts like a date, or is a Unix time in seconds or their thousandths.
STAMP = re.compile(
    rf"(?:{DATE})(?!\d)|\w{{3}} \w{{3}} +\d\d? \d\d:\d\d:\d\d"
    r"|[1-3]\d{9}(?:(?:\d{3}){1,3}|\.\d+)?$"
)
COMPACT_DATE = re.compile(r"20\d\d(?:0[1-9]|1[0-2])[0-3]\d")


# Rarer spellings, and how each becomes a usual one.
_RESPELLINGS = (
    ("[\u00a0\u202f]", " "),
    (r"(:\d\d:\d\d),(\d)", r"\1.\2"),
    (r":(\d)\b", r":0\1"),
    (r"^\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: [A-Z]+)?) (\d{4})$", r"\1 \2 \4 \3"),
    (r" WET$", " +00:00"),
    (r" (?:CET|MEZ|WEST)$", " +01:00"),
    (r" (?:CEST|MESZ|EET)$", " +02:00"),
    (r" EEST$", " +03:00"),
)
# A portal's date order holds only for dates that no spreadsheet has written anew.
_AS_PORTALS_SPELL = {"dmy": r"\d\d[-/.]\d\d[-/.]\d{4}", "mdy": r"[1-9]\d?/[1-9]\d?/\d{4}"}
_NIGHT_GAP = pd.Timedelta(hours=3)


def sample_of(column: pd.Series) -> list[str]:
    cells = (column.dropna() if column.hasnans else column).array
    return list(map(str, cells[:: max(1, len(cells) // 50)].tolist()))


def is_spelled(column: pd.Series, pattern: str) -> bool:
    """Whether most cells match, in their usual spelling."""
    if column.dtype.kind != "O":
        return False
    sample = _respelled(*sample_of(column))
    return 2 * len(list(filter(re.compile(pattern).match, sample))) > len(sample)


@lru_cache(1)  # a column is tried against several patterns in turn
def _respelled(*cells: str) -> tuple[str, ...]:
    for old, new in _RESPELLINGS:
        cells = tuple(map(partial(re.compile(old).sub, new), cells))
    return cells


def parse_spelled(
    text: pa.Array, order: str | None, usual_order: str | None, has_zone: bool
) -> tuple[pd.Series, pd.Series]:
    found = pc.extract_regex(text, FULL)
    # Only then, since respelling takes as long as parsing.
    if found.null_count > text.null_count or _letters(found):
        for old, new in _RESPELLINGS:
            text = pc.replace_substring_regex(text, old, new)
        found = pc.extract_regex(text, FULL)
    if (letters := _letters(found)) and not has_zone:
        raise StreetnoseError(
            f"its times end in {letters}, which may stand for several zones; "
            "say which, as in --timezone America/Chicago or --timezone UTC-06:00"
        )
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


def _letters(found: pa.Array) -> str | None:
    return next(filter(None, pc.unique(pc.struct_field(found, "letters")).to_pylist()), None)


def _days(
    spelled: pd.Series, clock: pd.Series, order: str | None, usual_order: str | None
) -> pd.Series:
    """The order of day and month is the one given, or the one that the file itself shows."""
    codes, unique = pd.factorize(spelled)
    text = pd.Series(unique, dtype="str")
    year_last = text.str.fullmatch(r"\d{1,2}[-/.]\d{1,2}[-/.]\d+")
    others = pd.to_datetime(text.mask(year_last), format="mixed", errors="coerce").dt.as_unit("us")
    slashed = text[year_last].str.replace(r"[-.]", "/", regex=True)
    long = slashed.str.replace(r"/(\d\d)$", r"/20\1", regex=True)

    def each_row(dates: pd.Series, spelling: str) -> pd.Series:
        own = pd.to_datetime(dates, format=spelling, errors="coerce").dt.as_unit("us")
        days = others.mask(year_last, own) if len(own) else others
        return days.where(days.dt.year.between(1970, 2200)).reindex(codes).reset_index(drop=True)

    if not year_last.any():
        return each_row(long, "%d/%m/%Y")
    readings = {"dmy": each_row(long, "%d/%m/%Y"), "mdy": each_row(long, "%m/%d/%Y")}
    is_dotted = text[year_last].str.contains(".", regex=False).all()
    if (order == "ymd" or not is_dotted) and slashed.str.fullmatch(r"\d\d/\d\d/\d\d").all():
        readings["ymd"] = each_row(slashed, "%y/%m/%d")
    if order in readings:
        return readings[order]
    most = max(days.count() for days in readings.values())
    readings = {key: days for key, days in readings.items() if days.count() == most}
    spans = {key: days.max() - days.min() for key, days in readings.items()}
    if "ymd" in spans and spans["ymd"] > 2 * min(spans.values()):  # its days became years
        del readings["ymd"]
    first, *rest = readings.values()
    if is_dotted or all(map(first.equals, rest)):
        return first
    running = [days for days in readings.values() if _nights_through(days, clock)]
    if len(running) == 1:
        return running[0]
    if (
        usual_order in readings
        and text[year_last].str.fullmatch(_AS_PORTALS_SPELL[usual_order]).all()
    ):
        return readings[usual_order]
    example = spelled[first.notna() & ((first != rest[0]) | (first != rest[-1]))].iloc[0]
    parts = " or ".join(
        {"d": "the day", "m": "the month", "y": "the year"}[key[0]] for key in readings
    )
    options = " or ".join(f"--date-order {key}" for key in readings)
    raise StreetnoseError(f"the date {example!r} may have {parts} first; say which with {options}")


def _nights_through(days: pd.Series, clock: pd.Series) -> int:
    """How often the rows run on through midnight. In the wrong order they jump a month there."""
    ordered = (days + clock).dropna().sort_values()
    is_next_day = days[ordered.index].diff() > pd.Timedelta(0)
    return int((is_next_day & (ordered.diff() <= _NIGHT_GAP)).sum())
