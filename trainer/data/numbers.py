"""Numbers as spreadsheets and loggers write them."""

import logging
import re

import numpy as np
import pandas as pd

from streetnose.protocol.errors import StreetnoseError

log = logging.getLogger(__name__)

# What loggers write for "no value".
SENTINELS = (-9999.0, -999.9, -999.0, -200.0)
_WITH_COMMA = r"[-+\x{2212}]?[\d. \x{a0}\x{202f}]*,\d+([eE][-+]?\d+)?\s*%?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_THOUSANDS_BY_POINT = r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"


def decimal_mark(table: pd.DataFrame, separator: str = ",") -> str:
    """Decide for the whole file, from a table that was parsed with decimal points."""
    doubtful, texts = None, []
    for name in table.columns[list(map(pd.api.types.is_string_dtype, table.dtypes))]:
        column = table[name].astype("str")
        if not pd.api.types.is_string_dtype(table[name]) or _holds_times(column):
            continue
        with_comma = column[column.str.contains(",", regex=False)].str.strip()
        with_comma = with_comma[with_comma.str.fullmatch(_WITH_COMMA)]
        if not with_comma.str.fullmatch(_THOUSANDS).all():
            return ","
        if len(with_comma):
            doubtful = with_comma.iloc[0]
        texts.append(column)
    if doubtful and not _has_points(table, texts):
        # Semicolons are there to leave the comma to the decimals.
        if separator == ";" and table.select_dtypes("number").isna().all(axis=None):
            return ","
        raise StreetnoseError(
            f"{doubtful!r} may have a decimal comma or a thousands separator; "
            "save the file with decimal points and no thousands separators"
        )
    return "."


def _has_points(table: pd.DataFrame, texts: list[pd.Series]) -> bool:
    in_text = any(column.str.fullmatch(r"[-+]?[\d,]*\.\d+").any() for column in texts)
    return in_text or bool((table.select_dtypes(float) % 1 > 0).any(axis=None))


def to_numbers(column: pd.Series, mark: str, share: float) -> pd.Series:
    """Floats if over a `share` of the cells are numbers, and otherwise the text as it is."""
    if column.dtype.kind in "iuf":
        return column if column.dtype == float else column.astype(float)
    text = column.astype("str").str.strip()
    if (is_empty := text == "").any():
        text = text.mask(is_empty)
    if _holds_times(text):
        return text
    # A look at a few cells spares long columns of times or labels the full conversion.
    cells = text.dropna()
    if not as_numbers(cells.iloc[:: max(1, len(cells) // 200)], mark).notna().mean() > share:
        return text
    numbers = as_numbers(text, mark)
    unreadable = text[numbers.isna()].dropna()
    if len(unreadable):
        log.warning(
            "%r has %d cells that are not numbers, such as %r; they count as missing",
            *(column.name, len(unreadable), unreadable.iloc[0][:40]),
        )
    return numbers


def _holds_times(column: pd.Series) -> bool:
    cells = column.iloc[:: max(1, len(column) // 5)].tolist()
    return bool(cells) and all(re.search(r"\d:\d\d", str(cell)) for cell in cells)


def as_numbers(text: pd.Series, mark: str) -> pd.Series:
    text = text.str.normalize("NFKC").str.replace(r"[ '](\d{3})", r"\1", regex=True)
    text = text.str.replace("\u2212", "-").str.rstrip("% ")
    grouped, group_mark = (_THOUSANDS, ",") if mark == "." else (_THOUSANDS_BY_POINT, ".")
    text = text.mask(text.str.fullmatch(grouped), text.str.replace(group_mark, ""))
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)


def blank_non_values(table: pd.DataFrame) -> pd.DataFrame:
    """Infinities become missing, and so does a sentinel well below its column's values."""
    values = table.to_numpy(copy=True)
    values[np.isinf(values)] = np.nan
    for sentinel in SENTINELS if (values <= max(SENTINELS)).any() else ():
        marked = values == sentinel
        if marked.any():
            marked &= ~((values < 0.9 * sentinel) & ~marked).any(axis=0)
        if marked.any():
            log.warning("%d cells are %g, and count as missing", marked.sum(), sentinel)
            values[marked] = np.nan
    return pd.DataFrame(values, table.index, table.columns, copy=False)
