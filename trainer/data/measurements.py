"""A portal's file as one row for each measurement, still in text."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.csv_file import parse_text
from streetnose.trainer.data.flags import invalid_rows, is_flag
from streetnose.trainer.data.layout import Layout
from streetnose.trainer.data.portals import AIRBASE, PLAIN_LIST, Clock, Names, Portal, recognise
from streetnose.trainer.data.sites import series_column
from streetnose.trainer.data.spellings import is_spelled
from streetnose.trainer.data.time_columns import joined, written_times

_AIRBASE_NAME = re.compile(r"([A-Z]{2}\w{5})(\d{5})\d{5}hour", re.IGNORECASE)
_AIRBASE_CELLS = 1 + 2 * 24


@dataclass(frozen=True)
class Measurements:
    """`rows` has `when`, `quantity`, `value`, `unit`, `flag`, `series`, and the site's names."""

    portal: Portal
    clock: Clock
    rows: pd.DataFrame
    sites: list[str]  # the columns of `rows` that name the site
    is_vouched_for: bool  # by a title, or by the columns that go with each gas
    has_title: bool
    ragged: int

    @classmethod
    def of(cls, content: bytes, layout: Layout, name: str) -> Self | None:
        """None if no portal's download looks like this."""
        portal = AIRBASE if _is_airbase(layout) else None
        titles = "\n".join(" ".join(row) for row in layout.titles)
        if not (portal := portal or recognise(layout.header, titles, layout.first_row)):
            return None
        cells, ragged = parse_text(content, layout)
        header = list(layout.header)
        if portal is AIRBASE:
            cells, header = _from_airbase(cells, name)
        elif portal.value and "value" not in map(names.simplified, header):
            cells, header = _hours_down(cells, header)
        sheet = _Sheet(cells, header)
        flags: dict[str, pd.Series | bool] = {}
        if portal is PLAIN_LIST:
            portal, clock, when, invalid = _describe_list(sheet)
            flags = {"flag": invalid, "has_flag": True}
        else:
            clock = _clock_of(portal, sheet)
            when = joined([sheet.get((own,)) for own in clock.columns])
        shared = {"when": when}
        sites = [own for own in portal.site if sheet.has((own,))]
        shared |= {own: sheet.get((own,)) for own in sites}
        series = [sheet.get((own,)) for own in portal.series if sheet.has((own,))]
        shared["series"] = reduce(lambda one, other: one + "/" + other, series or [sheet.get(())])
        if sheet.has(portal.value):
            parts = {
                key: sheet.get(getattr(portal, key))
                for key in ("quantity", "value", "unit", "flag")
            }
            rows = pd.DataFrame(shared | parts | {"has_flag": sheet.has(portal.flag)} | flags)
        else:
            rows = _columns_down(sheet, pd.DataFrame(shared), layout)
            sites = sites or ["site"]
        has_title = bool(portal.title and portal.title in titles.lower())
        is_vouched_for = has_title or not portal.title or bool(rows["has_flag"].any())
        return cls(portal, clock, rows, sites, is_vouched_for, has_title, ragged)


class _Sheet:
    def __init__(self, cells: pd.DataFrame, header: list[str]) -> None:
        self.cells, self.header = cells, header
        self._places = {
            names.simplified(own): place for place, own in reversed([*enumerate(header)])
        }

    def has(self, wanted: Names) -> bool:
        return any(names.simplified(own) in self._places for own in wanted)

    def get(self, wanted: Names) -> pd.Series:
        """Empty text if there is no such column."""
        for own in map(names.simplified, wanted):
            if own in self._places:
                return self.cells.iloc[:, self._places[own]]
        return pd.Series("", self.cells.index, dtype="str")


def _clock_of(portal: Portal, sheet: _Sheet) -> Clock:
    for clock in portal.clocks:
        if all(sheet.has((name,)) for name in clock.columns):
            return clock
    wanted = " and ".join(portal.clocks[0].columns)
    raise StreetnoseError(f"it comes from {portal.name}, but lacks its column {wanted}")


def _describe_list(sheet: _Sheet) -> tuple[Portal, Clock, pd.Series, pd.Series]:
    """A plain list has no conventions, so its own columns tell its times, series and faults."""
    plain = PLAIN_LIST
    known = set(map(names.simplified, (*plain.quantity, *plain.value, *plain.unit)))
    others = [own or "(index)" for own in sheet.header if names.simplified(own) not in known]
    table = sheet.cells.iloc[:, [names.simplified(own) not in known for own in sheet.header]]
    table = table.set_axis(others, axis=1).loc[:, ~pd.Index(others).duplicated()]
    invalid = invalid_rows(table)
    table = table.where(table != "").drop(columns=[own for own in table if is_flag(table[own])])
    for name in table.columns:
        if is_spelled(table[name], r"\d+(\.\d+)?$"):
            table[name] = pd.to_numeric(table[name], errors="coerce")
    written = written_times(table)
    when = written.column.astype("str").fillna("")
    keys = pd.MultiIndex.from_arrays([when, sheet.get(plain.quantity), sheet.get(plain.site)])
    series = series_column(table.drop(columns=written.used), keys)
    portal = replace(plain, ends=written.are_ends)
    if series:
        portal = (
            replace(portal, series=(series,))
            if sheet.has(plain.site)
            else replace(portal, site=(series,))
        )
    return portal, Clock((), "UTC" if written.is_utc else None, written.is_utc), when, invalid


def _columns_down(sheet: _Sheet, shared: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A gas's column may be followed by its status and its unit. A title row names their site."""
    header, blocks = [re.sub(r"<[^>]*>", "", own) for own in sheet.header], []
    title = " ".join(cell for row in layout.titles for cell in row if "unit" in cell.lower())
    for place, name in enumerate(header):
        if not names.pollutant_of(name) or _companion(name):
            continue
        block = shared.assign(
            quantity=name, value=sheet.cells.iloc[:, place], flag="", has_flag=False
        )
        block["unit"], block["site"] = names.unit_of(name) or "", _site_above(layout.titles, place)
        if header.count(name) > 1 and not _site_above(layout.titles, place):
            block["site"] = f"column{place + 1}"
        for beside in range(place + 1, min(place + 3, len(header))):
            if not (role := _companion(header[beside])):
                break
            column = sheet.cells.iloc[:, beside]
            block["unit"] = column if not names.unit_of(name) else block["unit"]
            if role == "status":
                block["flag"], block["has_flag"] = column, True
        if not any(map(names.unit_of, block["unit"].unique())):
            block["unit"] = names.unit_of(" ".join([title, *layout.units[place : place + 1]])) or ""
        blocks.append(block)
    if not blocks:
        raise StreetnoseError(
            f"none of its columns is a pollutant: {', '.join(filter(None, header))}"
        )
    return pd.concat(blocks, ignore_index=True)


def _companion(name: str) -> str | None:
    last = (names.words(name) or [""])[-1]
    return {"status": "status", "unit": "unit", "units": "unit"}.get(last)


def _site_above(titles: tuple[tuple[str, ...], ...], place: int) -> str:
    rows = [row for row in titles if row and names.simplified(row[0]) == "sitename"]
    rows += [row for row in titles if row and not row[0] and any(row)]
    return next(filter(None, rows[0][1 : place + 1][::-1]), "") if rows else ""


def _is_airbase(layout: Layout) -> bool:
    """A day a row, with no header: its date, then each hour's value and flag."""
    row = [cell for cell in layout.first_row if cell]
    flags = set(row[2::2])
    return layout.is_headless and len(row) == _AIRBASE_CELLS and flags <= {"-1", "0", "1", "2", "3"}


def _from_airbase(cells: pd.DataFrame, file: str) -> tuple[pd.DataFrame, list[str]]:
    """Only the file's name tells the station and the pollutant, and so the unit."""
    found = _AIRBASE_NAME.search(file)
    station, code = (found[1], str(int(found[2]))) if found else ("", "")
    unit = "" if code not in AIRBASE.codes else "mgm3" if AIRBASE.codes[code] == "co" else "ugm3"
    hours = [
        pd.DataFrame(
            {
                "Date": cells[0],
                "Time": f"{hour:02}:00",
                "Value": cells[1 + 2 * hour],
                "Flag": cells[2 + 2 * hour],
            }
        )
        for hour in range(24)
    ]
    rows = pd.concat(hours).sort_index(kind="stable").reset_index(drop=True)
    rows = rows.assign(Pollutant=code, Unit=unit, Station=station)
    return rows, list(rows.columns)


def _hours_down(cells: pd.DataFrame, header: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """AirNow-Tech's other layout has a day a row, and columns 0 to 23."""
    hours = [place for place, name in enumerate(header) if name.isdecimal()]
    if [int(header[place]) for place in hours] != list(range(24)):
        return cells, header
    others = [place for place in range(len(header)) if place not in hours]
    parts = [cells[others].assign(time=f"{header[own]}:00", value=cells[own]) for own in hours]
    rows = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    return rows, [*(header[place] for place in others), "Time (LST)", "Value"]
