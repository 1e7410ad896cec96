"""Read a CSV file as people save it, into columns of floats and columns of text."""

import io
import logging
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.files import as_csv, load
from streetnose.trainer.data.flags import is_flag
from streetnose.trainer.data.layout import MAX_COLUMNS, Layout, plain_layout
from streetnose.trainer.data.numbers import decimal_mark, to_numbers
from streetnose.trainer.data.spellings import STAMP

log = logging.getLogger(__name__)

_SPARE_CELLS = 2

# pandas would also take "None" and "NA" for missing, and those may well be labels.
_LABELS_KEPT = {"keep_default_na": False, "na_values": ["", "NaN", "nan", "#N/A"]}


def read_labelled_csv(path: Path) -> pd.DataFrame:
    """The rows of an index or a table, in which a column with a few numbers may still be text."""
    content = as_csv(load(path))
    layout = plain_layout(content)
    return parse_rows(content, layout, labelled=True)


def parse_text(content: bytes, layout: Layout) -> tuple[pd.DataFrame, int]:
    """Every cell as text, by its place. Also how many rows had more cells than the header."""
    wider = replace(layout, width=min(layout.width + _SPARE_CELLS, MAX_COLUMNS))
    table, skipped = _parse(content, wider, dtype="str", keep_default_na=False)
    table = table.fillna("").apply(lambda column: column.str.strip(" '\t"))
    width = len(layout.header)
    shifted = (table.iloc[:, width:] != "").any(axis=1)
    table = table[~shifted & (table != "").any(axis=1)]
    return table.iloc[:, :width], skipped + int(shifted.sum())


def parse_rows(content: bytes, layout: Layout, labelled: bool = False) -> pd.DataFrame:
    options = _LABELS_KEPT if labelled else {}
    table, skipped = _parse(content, layout, decimal=".", **options)
    if skipped:
        log.warning("left out %d rows that have more cells than the header", skipped)
    mark = decimal_mark(table, layout.separator)
    if mark == ",":
        table, _ = _parse(content, layout, decimal=mark, **options)
    # A row is seldom empty, and looking at all its cells is slow.
    table = _name_columns(table.dropna(how="all") if table[0].hasnans else table, layout.header)
    share = 0.5 if labelled else 0.1
    # A few words among a flag's numbers are what it is for.
    columns = {
        name: own
        if own.dtype == "str" and not labelled and is_flag(own)
        else to_numbers(own, mark, share)
        for name, own in table.items()
    }
    return pd.DataFrame(columns, copy=False)


def _parse(content: bytes, layout: Layout, **options: Any) -> tuple[pd.DataFrame, int]:
    """The table, and how many rows were too long for it."""
    options |= {"skipinitialspace": True, "low_memory": False, "header": None}
    rows = io.BytesIO(content)
    rows.seek(layout.start)  # a slice would be a copy
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            table: pd.DataFrame = pd.read_csv(
                rows,
                sep=layout.separator,
                names=range(layout.width),
                on_bad_lines="warn",
                **options,
            )
        except pd.errors.ParserError as error:
            raise StreetnoseError(f"it is not valid CSV: {str(error).strip()}") from None
    if content.find(b'"', layout.start) >= 0 and _has_swallowed_rows(table, layout.separator):
        raise StreetnoseError("a stray quotation mark joins several of its rows; take it out")
    return table, sum(str(warning.message).count("Skipping line") for warning in caught)


def _has_swallowed_rows(table: pd.DataFrame, separator: str) -> bool:
    """A comment may span lines, but its lines do not look like rows."""
    row_inside = rf"\n[^\n]*\d{re.escape(separator)}[^\n]*\n"
    texts = [column for _, column in table.items() if column.dtype == "str"]
    return any(column.str.contains(row_inside).any() for column in texts)


def _name_columns(table: pd.DataFrame, header: tuple[str, ...]) -> pd.DataFrame:
    """Columns with no name are dropped, unless they show that a row's cells have shifted."""
    named = {index: name for index, name in enumerate(header) if name}
    repeated = [name for name, count in Counter(named.values()).items() if count > 1]
    if repeated:
        raise StreetnoseError(f"two columns are both called {repeated[0]!r}; rename one")
    shifted = pd.notna(table.iloc[:, len(header) :].to_numpy()).any(axis=1)
    if shifted.sum() > 0.1 * len(table):
        raise StreetnoseError(
            f"its rows have more cells than the {len(header)} that its header names; "
            "name every column, and use semicolons between numbers that have decimal commas"
        )
    if shifted.any():
        log.warning("left out %d rows that have more cells than the header", shifted.sum())
        table = table.take(np.flatnonzero(~shifted))
    if 0 not in named and len(first := table[0].dropna()) and STAMP.match(str(first.iloc[0])):
        named = {0: "(index)"} | named  # pandas writes an index with no name
    return table.take(list(named), axis=1).set_axis(list(named.values()), axis=1)
