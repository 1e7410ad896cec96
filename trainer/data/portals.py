"""How each portal lays out its downloads. Names are compared without case and punctuation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from streetnose.trainer.data.names import simplified
from streetnose.trainer.data.sites import SITE_NAMES
from streetnose.trainer.data.stated_units import UNIT_NAMES

Names = tuple[str, ...]  # any one of them


class Clock(NamedTuple):
    """The columns that together give a time, and its zone unless they write one."""

    columns: Names
    zone: str | None = None
    is_named: bool = False  # the zone is in the columns' names, and no mere convention


@dataclass(frozen=True)
class Portal:
    """With a `value` column there is a row for each measurement. Else a column for each gas."""

    name: str
    marks: tuple[Names, ...]  # what its header must have
    clocks: tuple[Clock, ...]
    ends: bool = False  # its times mark the ends of their intervals
    writes_24: bool = False  # and the last of a day is 24:00
    date_order: str | None = None
    title: str | None = None  # a line above the header that vouches for the conventions
    quantity: Names = ()
    value: Names = ()
    unit: Names = ()
    site: Names = ()
    series: Names = ()  # what tells apart two instruments of one site
    flag: Names = ()
    is_invalid: Callable[[pd.Series], pd.Series] = lambda flags: flags.isna()
    codes: dict[str, str] = field(default_factory=dict)
    standard: str = "eu"


def _below_one(flags: pd.Series) -> pd.Series:
    return ~(pd.to_numeric(flags, errors="coerce") >= 1)


_EEA_CODES = {"1": "so2", "5": "pm10", "7": "o3", "8": "no2", "9": "nox", "10": "co"}
_EEA_CODES |= {"20": "c6h6", "38": "no", "6001": "pm2.5"}
_UK_GASES = ("Nitrogen dioxide", "Nitric oxide", "Sulphur dioxide")
_UK_TITLE = "all data gmt hour ending"

UK_AIR = Portal(
    "UK-AIR",
    marks=(("Date",), ("Time", "Status"), _UK_GASES),
    clocks=(Clock(("Date", "Time"), "UTC"), Clock(("Date",), "UTC")),
    ends=True,
    writes_24=True,
    date_order="dmy",
    title=_UK_TITLE,
    is_invalid=lambda flags: flags.str.match(r"(?i)S\b"),  # suspect
)
AIRBASE = Portal(
    "EEA AirBase",
    marks=(),
    clocks=(Clock(("Date", "Time")),),
    quantity=("Pollutant",),
    value=("Value",),
    unit=("Unit",),
    site=("Station",),
    flag=("Flag",),
    is_invalid=_below_one,
    codes=_EEA_CODES,
)
PLAIN_LIST = Portal(
    "a plain list of measurements",
    marks=(("parameter", "pollutant", "species"), ("value", "concentration")),
    clocks=(),  # they are found as in any table, and so are its flags
    quantity=("parameter", "pollutant", "species"),
    value=("value", "concentration"),
    unit=UNIT_NAMES,
    site=SITE_NAMES,
    is_invalid=lambda marks: marks,
)
PORTALS = (
    Portal(
        "London Air",
        marks=(("Site",), ("Species",), ("ReadingDateTime",)),
        clocks=(Clock(("ReadingDateTime",), "UTC"),),
        date_order="dmy",
        quantity=("Species",),
        value=("Value",),
        unit=("Units",),
        site=("Site",),
    ),
    Portal(
        "the German UBA",
        marks=(("Station code", "Stationscode"), ("Date", "Datum")),
        clocks=tuple(
            Clock(columns, "Europe/Berlin")
            for columns in (("Date", "Time"), ("Datum", "Uhrzeit"), ("Date",), ("Datum",))
        ),
        ends=True,
        writes_24=True,
        date_order="dmy",
        quantity=("Pollutant", "Schadstoff"),
        value=("Measure value", "Value", "Messwert"),
        unit=("Unit", "Einheit"),
        site=("Station code", "Stationscode", "Station name", "Stationsname"),
    ),
    Portal(
        "the EEA",
        marks=(("Samplingpoint",), ("Validity",), ("DatetimeBegin", "Start")),
        clocks=(Clock(("DatetimeBegin",)), Clock(("Start",), "UTC+01:00")),
        quantity=("AirPollutant", "Pollutant"),
        value=("Concentration", "Value"),
        unit=("UnitOfMeasurement", "Unit"),
        site=("AirQualityStationEoICode", "AirQualityStation", "Samplingpoint"),
        series=("Samplingpoint", "AveragingTime", "AggType"),
        flag=("Validity",),
        is_invalid=_below_one,
        codes=_EEA_CODES,
    ),
    Portal(
        "AirNow-Tech",
        marks=(("Site AQS",), ("Param",)),
        clocks=(
            Clock(("Date (UTC)", "Time (UTC)"), "UTC", is_named=True),
            Clock(("Date (GMT)", "Time (GMT)"), "UTC", is_named=True),
            Clock(("Date (LST)", "Time (LST)", "Offset (LST)")),
            Clock(("Date (LST)", "Time (LST)")),
        ),
        date_order="mdy",
        quantity=("Param",),
        value=("Value",),
        unit=("Unit",),
        site=("Site", "Site AQS"),
        series=("POC", "Duration"),
        flag=("QC Code",),
        is_invalid=lambda flags: pd.to_numeric(flags, errors="coerce") >= 5,
        standard="us",
    ),
    Portal(
        "OpenAQ",
        marks=(
            ("parameter",),
            ("location", "location_id"),
            ("datetimeUtc", "date.utc", "utc", "sensors_id"),
        ),
        clocks=(
            *(Clock((own,), "UTC", is_named=True) for own in ("datetimeUtc", "date.utc", "utc")),
            Clock(("datetime",)),
        ),
        ends=True,
        quantity=("parameter",),
        value=("value",),
        unit=("unit", "units"),
        site=("location_id", "location", "location_name"),
        series=("sensors_id",),
    ),
    Portal(
        "the French LCSQA",
        marks=(("Date de début",), ("Polluant",)),
        clocks=(Clock(("Date de début",)),),
        date_order="dmy",
        quantity=("Polluant",),
        value=("valeur",),
        unit=("unité de mesure",),
        site=("code site", "nom site"),
        series=("discriminant",),
        flag=("validité",),
        is_invalid=_below_one,
    ),
    UK_AIR,
    PLAIN_LIST,
)


def recognise(header: Sequence[str], titles: str, first_row: Sequence[str]) -> Portal | None:
    present = {simplified(name) for name in header}
    if _UK_TITLE in titles.lower() and "date" in present:
        return UK_AIR
    for portal in PORTALS:
        if all(present & set(map(simplified, names)) for names in portal.marks):
            return portal
    # Its other gases have everyday names, so there it takes the status, as in "V ugm-3".
    has_its_status = any(cell[1:].lower().startswith((" ugm-3", " mgm-3")) for cell in first_row)
    has_its_columns = {"date", "status"} <= present and (has_its_status or "ugm-3" in first_row)
    return UK_AIR if has_its_columns else None
