"""Find the table in a CSV file: its separator, its header, and which cells are numbers."""

import csv
import io
import logging
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.numbers import decimal_mark, to_numbers
from streetnose.trainer.data.times import STAMP

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 1024**3
MAX_COLUMNS = 1000

_SAMPLE_BYTES = 256 * 1024
_SAMPLE_LINES = 300
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas may be decimal marks
_NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d([eE][-+]?\d+)?")


def read_csv(path: Path) -> pd.DataFrame:
    """The rows under the header. Columns of numbers are floats, and the others are text."""
    content = _read_as_utf8(path)
    sample = content[:_SAMPLE_BYTES].splitlines(keepends=True)[:_SAMPLE_LINES]
    separator, header, header_lines, width = _layout(
        [line.decode(errors="ignore") for line in sample]
    )
    body = content[sum(map(len, sample[:header_lines])) :]

    table = _parse(body, separator, width, ".")
    mark = decimal_mark(table)
    if mark == ",":
        table = _parse(body, separator, width, mark, quiet=True)
    table = _name_columns(table.dropna(how="all"), header)
    return pd.DataFrame({name: to_numbers(table[name], mark) for name in table.columns})


def _read_as_utf8(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_FILE_BYTES
            content = b"" if too_large else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise StreetnoseError(f"cannot read it: {error.strerror}") from None
    if too_large or len(content) > MAX_FILE_BYTES:
        raise StreetnoseError(f"it is over the limit of {MAX_FILE_BYTES} bytes; split it")
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text)[:100]:
        raise StreetnoseError("it is not a text file; save it as CSV")
    return str(text).encode()


def _layout(lines: list[str]) -> tuple[str, list[str], int, int]:
    """The separator, the header's names, the lines up to its end, and the widest row."""
    if not "".join(lines).strip():
        raise StreetnoseError("it is empty")
    try:
        separator = max(_SEPARATORS, key=lambda mark: _usual_width(lines, mark))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error as error:
        raise StreetnoseError(f"it is not CSV: {error}") from None
    first = next((i for i, (cells, _) in enumerate(rows) if _is_data(cells)), None)
    if first is None:  # the values may start later than the times
        first = next(
            (i for i, (row, _) in enumerate(rows) if row[1:] and STAMP.match(row[0])), None
        )
    if first is None:
        raise StreetnoseError(
            "no row has both a time, such as 2020-01-25 13:00, and a number, "
            "with commas, semicolons or tabs between them"
        )
    # Titles above the header and units below it have fewer names than it has.
    header, header_lines = max(rows[:first], key=lambda row: _count_names(row[0]), default=([], 0))
    if not _count_names(header):
        raise StreetnoseError("it has no header; add a first line that names the columns")
    width = max(len(header), *(len(cells) for cells, _ in rows[first:]))
    if width > MAX_COLUMNS:
        raise StreetnoseError(f"it has {width} columns, and the limit is {MAX_COLUMNS}")
    return separator, header, header_lines, width


def _usual_width(lines: list[str], separator: str) -> int:
    rows = csv.reader(lines, delimiter=separator)
    widths = Counter(len(row) for row in rows if re.search(r"\d", "".join(row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_data(cells: list[str]) -> bool:
    stamp = next((cell for cell in cells if STAMP.match(cell)), None)
    return stamp is not None and any(cell != stamp and _NUMBER.fullmatch(cell) for cell in cells)


def _count_names(cells: list[str]) -> int:
    return sum(
        bool(cell) and not _NUMBER.fullmatch(cell) and not STAMP.match(cell) for cell in cells
    )


def _parse(body: bytes, separator: str, width: int, mark: str, quiet: bool = False) -> pd.DataFrame:
    options: dict[str, Any] = {"skipinitialspace": True, "low_memory": False, "header": None}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            table: pd.DataFrame = pd.read_csv(
                io.BytesIO(body),
                sep=separator,
                decimal=mark,
                names=range(width),
                on_bad_lines="warn",
                **options,
            )
        except pd.errors.ParserError as error:
            raise StreetnoseError(f"it is not valid CSV: {str(error).strip()}") from None
    if b'"' in body and _has_swallowed_rows(table, separator):
        raise StreetnoseError("a stray quotation mark joins several of its rows; take it out")
    skipped = sum(str(warning.message).count("Skipping line") for warning in caught)
    if skipped and not quiet:
        log.warning("left out %d rows that have more cells than the header", skipped)
    return table


def _has_swallowed_rows(table: pd.DataFrame, separator: str) -> bool:
    """A comment may span lines, but its lines do not look like rows."""
    row_inside = rf"\n[^\n]*\d{re.escape(separator)}[^\n]*\n"
    texts = [column for _, column in table.items() if column.dtype == "str"]
    return any(column.str.contains(row_inside).any() for column in texts)


def _name_columns(table: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Columns with no name are dropped, unless they show that a row's cells have shifted."""
    named = {index: name for index, name in enumerate(header) if name}
    repeated = [name for name, count in Counter(named.values()).items() if count > 1]
    if repeated:
        raise StreetnoseError(f"two columns are both called {repeated[0]!r}; rename one")
    shifted = table.iloc[:, len(header) :].notna().any(axis=1)
    if shifted.mean() > 0.1:
        raise StreetnoseError(
            f"its rows have more cells than the {len(header)} that its header names; "
            "name every column, and use semicolons between numbers that have decimal commas"
        )
    if shifted.any():
        log.warning("left out %d rows that have more cells than the header", shifted.sum())
    first = table[0].dropna()
    if 0 not in named and len(first) and STAMP.match(str(first.iloc[0])):
        named = {0: "(index)"} | named  # pandas writes an index with no name
    return table.loc[~shifted, list(named)].rename(columns=named)
