"""Open a table, whatever holds it: text, a workbook or Parquet."""

import csv
import io
import logging
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.swapped_dates import swapped_back

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 1024**3
MAX_WORKBOOK_BYTES = 256 * 1024**2  # unpacked
MAX_PARQUET_CELLS = 200_000_000

_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# CSV in UTF-8, or a table that has its own types.
Content = bytes | pd.DataFrame


def is_packed(start: bytes) -> bool:
    return start.startswith((_PARQUET, _ZIP, _OLD_WORKBOOK))


def load(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe
            content = b"" if size > MAX_FILE_BYTES else file.read((size or MAX_FILE_BYTES) + 1)
    except OSError as error:
        raise StreetnoseError(f"cannot read it: {error.strerror}") from None
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise StreetnoseError(f"it is over the limit of {MAX_FILE_BYTES} bytes; split it")
    if not is_packed(content):
        return to_utf8(content)
    try:
        return _parquet(content) if content.startswith(_PARQUET) else _workbook(content, path.name)
    except StreetnoseError:
        raise
    except Exception as error:  # each reader has errors of its own
        raise StreetnoseError(
            f"it is damaged, or no workbook or Parquet file ({error}); unpack it, or save it as CSV"
        ) from None


def as_csv(content: Content) -> bytes:
    return content if isinstance(content, bytes) else content.to_csv(index=False).encode()


def to_utf8(content: bytes) -> bytes:
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # The library's own ranking can prefer "Ã‰" to "É".
    text = max(readings, key=lambda own: own.multi_byte_usage, default=None)
    if text is None or "\0" in str(text)[:100]:
        raise StreetnoseError("it is not a text file; save it as CSV")
    return str(text).encode()


def with_index_as_column(frame: pd.DataFrame) -> pd.DataFrame:
    timed = isinstance(frame.index, pd.DatetimeIndex) or frame.index.name is not None
    return frame.reset_index(drop=not timed).rename(columns=str)


def _parquet(content: bytes) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    if file.metadata.num_rows * file.metadata.num_columns > MAX_PARQUET_CELLS:
        raise StreetnoseError(f"it is over the limit of {MAX_PARQUET_CELLS} cells; split it")
    table = file.read()
    for place, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            table = table.set_column(
                place, field.name, table[place].cast(pa.string()).cast(pa.float64())
            )
    return with_index_as_column(table.to_pandas(date_as_object=False))


def _workbook(content: bytes, name: str) -> bytes:
    """Its longest sheet, as CSV, so that titles and headers are found as in any other file."""
    if content.startswith(_ZIP):
        unpacked = sum(own.file_size for own in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > MAX_WORKBOOK_BYTES:
            raise StreetnoseError(
                f"unpacked, it is over {MAX_WORKBOOK_BYTES} bytes; save it as CSV"
            )
    sheets = pd.read_excel(
        io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = {title: sheet for title, sheet in sheets.items() if len(sheet)}
    title = max(filled or sheets, key=lambda own: len(sheets[own]))
    if len(filled) > 1:
        log.warning("%s: of its %d sheets, only the longest is read: %s", name, len(filled), title)
    sheet = sheets[title]
    for place, column in sheet.items():
        if (mended := swapped_back(column)) is not None:
            log.warning("%s: a spreadsheet swapped days and months; they are swapped back", name)
            sheet[place] = mended
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in sheet.to_numpy().tolist())
    return text.getvalue().encode()


def _as_typed(cell: Any) -> Any:
    """A spreadsheet's times are fractions of a day, and so a little off their seconds."""
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 1), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:04.1f}".removesuffix(".0")
    if isinstance(cell, datetime):
        rounded = cell + timedelta(milliseconds=5)
        rounded -= timedelta(microseconds=rounded.microsecond % 10_000)
        return rounded.isoformat(" ").removesuffix(" 00:00:00")
    return cell
