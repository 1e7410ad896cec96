"""Find a table's times and bring them to UTC."""

import logging
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd
import pyarrow as pa

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.spellings import parse_spelled
from streetnose.trainer.data.time_columns import written_times

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TimeOptions:
    """What a file may leave open: the zone of times that name none, and the date order."""

    timezone: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise StreetnoseError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}")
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
    written = written_times(table)
    local, offsets = wall_times(written.column, options)
    if stamps == "end" if stamps else written.are_ends:
        log.warning("times mark the ends of their intervals, and are moved to the starts")
        local = local - (usual_interval(local) or pd.Timedelta(0))
    if written.is_utc:
        offsets = offsets.fillna(0.0)
    zoned = options.timezone is not None or bool(offsets[local.notna()].notna().all())
    return to_utc(local, offsets, options), written.used, zoned


def usual_interval(times: pd.Series) -> pd.Timedelta | None:
    steps = times.drop_duplicates().sort_values().diff().mode()
    return pd.Timedelta(steps.iloc[0]) if len(steps) else None


def wall_times(
    column: pd.Series, options: TimeOptions, usual_order: str | None = None
) -> tuple[pd.Series, pd.Series]:
    """Wall-clock times, and their offsets from UTC in minutes (NaN where none is written)."""
    if column.dtype.kind != "M":
        text = pa.array(column, type=pa.large_string())
        try:
            parsed = text.cast(pa.timestamp("us", "UTC")).to_pandas()
        except pa.ArrowInvalid:
            return parse_spelled(text, options.date_order, usual_order, bool(options.timezone))
        column = pd.Series(parsed)
    if column.dt.tz is None:
        return column, pd.Series(float("nan"), index=column.index)
    return column.dt.tz_convert(None), pd.Series(0.0, index=column.index)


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
