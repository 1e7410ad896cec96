"""A spreadsheet in the other locale takes 05/03 for 3 May, and leaves 13/03 as text."""

import re
from datetime import date
from itertools import pairwise
from typing import Any

import pandas as pd

_TEXT = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
_ROWS_A_DAY = 12


def swapped_back(column: pd.Series) -> pd.Series | None:
    """None unless a sheet's column shows that its date cells were misread so."""
    cells = column.tolist()
    dates = [cell for cell in cells if isinstance(cell, date)]
    if (
        not dates
        or any(own.day > 12 for own in dates)
        or all(own.day == own.month for own in dates)
    ):
        return None
    mended = [
        cell.replace(month=cell.day, day=cell.month) if isinstance(cell, date) else cell
        for cell in cells
    ]
    before, after = ([day for day in map(_day, own) if day] for own in (cells, mended))
    if len(after) > len(dates):
        is_swapped = _travel(after) < _travel(before)
    else:  # no text is left to tell, but whole days that lie a month apart do
        days = set(after)
        is_swapped = 1 < len(days) == max(days) - min(days) + 1 <= len(after) / _ROWS_A_DAY
    return pd.Series(mended, column.index, object) if is_swapped else None


def _day(cell: Any) -> int | None:
    if isinstance(cell, date):
        return cell.toordinal()
    if not (found := _TEXT.match(str(cell))):
        return None
    month, day = sorted((int(found[1]), int(found[2])))
    try:
        return date(2000 + int(found[3]) % 100, month, day).toordinal() if day > 12 else None
    except ValueError:
        return None


def _travel(days: list[int]) -> int:
    return sum(abs(one - other) for one, other in pairwise(days))
