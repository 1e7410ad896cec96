"""Find the table among a CSV file's first lines: its separator and its header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from statistics import median_low

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.names import is_file_column, unit_of
from streetnose.trainer.data.spellings import COMPACT_DATE, STAMP
from streetnose.trainer.data.time_columns import TIME_NAME

MAX_COLUMNS = 1000

_SAMPLE_BYTES = 256 * 1024
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas may be decimal marks
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|.+")
_NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d([eE][-+]?\d+)?")

# A row's cells, and the byte at which it ends.
Row = tuple[list[str], int]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...]
    width: int  # of the widest row
    start: int  # the byte at which the rows begin
    titles: tuple[tuple[str, ...], ...] = ()  # the rows above the header
    first_row: tuple[str, ...] = ()
    is_headless: bool = False
    units: tuple[str, ...] = ()  # a row of them below the header

    def __post_init__(self) -> None:
        if self.width > MAX_COLUMNS:
            raise StreetnoseError(f"it has {self.width} columns, and the limit is {MAX_COLUMNS}")


def timed_layout(content: bytes) -> Layout:
    """That of a log, whose rows begin where the times do. With no header, they go by place."""
    separator, rows = _first_rows(content, 300, _SEPARATORS, _usual_width)
    # Decimal commas may outnumber the separators.
    if separator == "," and re.search(f"[{_SEPARATORS[:-1]}]".encode(), content[: rows[-1][1]]):
        with suppress(StreetnoseError):
            other, others = _first_rows(content, 300, _SEPARATORS[:-1], _usual_width)
            if 2 * sum(_has_decimal_commas(cells) for cells, _ in others) > len(others):
                separator, rows = other, others
    first = next((i for i, (cells, _) in enumerate(rows) if _is_data(cells)), None)
    if first is None:  # the values may start later than the times
        usual = _usual_width(cells for cells, _ in rows)
        timed = (
            i
            for i, (row, _) in enumerate(rows)
            if len(row) >= max(usual, 2) and any(map(STAMP.match, row))
        )
        first = next(timed, None)
    if first is None:
        first = _first_numbered(rows)
    if first is None:
        raise StreetnoseError(
            "no row has both a time, such as 2020-01-25 13:00, and a number, "
            "with commas, semicolons or tabs between them"
        )
    # Titles above the header and units below it have fewer names than it has.
    place = max(range(first), key=lambda i: _count_names(rows[i][0]), default=0)
    (header, start), cells = rows[place], rows[first][0]
    width = max(len(own) for own, _ in rows[first:])
    is_headless = not first or _count_names(header) < min(2, sum(map(bool, cells)) - 1)
    if is_headless:
        place, start = first, rows[first - 1][1] if first else 0
        stamp = next(i for i, cell in enumerate(cells) if STAMP.match(cell))
        header = ["time" if i == stamp else f"c{i + 1}" for i in range(width)]
    titles = tuple(tuple(own) for own, _ in rows[:place])
    units, start = next(
        (row for row in rows[place + 1 : first] if _is_units(row[0])), (list[str](), start)
    )
    width = max(width, len(header))
    return Layout(
        separator, tuple(header), width, start, titles, tuple(cells), is_headless, tuple(units)
    )


def plain_layout(content: bytes) -> Layout:
    """That of a sniff, an index or a table. With no header, the columns are c1, c2 and so on."""
    separator, rows = _first_rows(content, 40, _SEPARATORS, _agreement)
    if all(len(cells) < 2 for cells, _ in rows) and _is_number(" ".join(rows[-1][0]).split()):
        separator, rows = _first_rows(content, 40, " ", _agreement)
    filled = [sum(map(bool, cells)) for cells, _ in rows]
    usual = median_low([count for count in filled[len(filled) // 2 :] if count] or [max(filled)])
    # A title fills fewer cells than a row. A header may leave its first one empty.
    full = [
        i for i, (cells, _) in enumerate(rows) if filled[i] + (cells[:1] == [""]) >= max(usual, 1)
    ]
    listing = [i for i, (cells, _) in enumerate(rows) if any(map(is_file_column, cells))]
    first = (listing or [i for i in full if filled[i]] or [0])[0]
    header, start = rows[first]
    width = max(len(cells) for cells, _ in rows[first:])
    if not _count_names([cell for cell in header if cell.lower() != "nan"]):
        header, start = [f"c{i + 1}" for i in range(width)], rows[first - 1][1] if first else 0
    elif 2 * sum(_is_number([cell]) and not cell.isdigit() for cell in header) >= len(header):
        raise StreetnoseError("it has no header; add a first line that names the columns")
    return Layout(separator, tuple(header), width, start)


def _first_rows(
    content: bytes, count: int, separators: str, merit: Callable[[Iterable[list[str]]], int]
) -> tuple[str, list[Row]]:
    """With the separator whose rows have the most merit."""
    sample = [line[0] for line in islice(_LINE.finditer(content, 0, _SAMPLE_BYTES), count)]
    lines = [line.decode(errors="ignore") for line in sample]
    if not (text := "".join(lines)).strip():
        raise StreetnoseError("it is empty")

    found = [mark for mark in separators if mark in text] or separators[:1]
    ends = [0, *accumulate(map(len, sample))]
    try:
        separator = found[0]
        if found[1:]:
            separator = max(found, key=lambda mark: merit(csv.reader(lines, delimiter=mark)))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return separator, [
            ([cell.strip().strip("'") for cell in row], ends[reader.line_num]) for row in reader
        ]
    except csv.Error as error:
        raise StreetnoseError(f"it is not CSV: {error}") from None


def _first_numbered(rows: list[Row]) -> int | None:
    """The first row of a log whose dates are bare numbers, which only their header tells."""
    for place, ((header, _), (cells, _)) in enumerate(pairwise(rows), 1):
        for name, cell in zip(header, cells, strict=False):
            if "date" in name.lower() and COMPACT_DATE.fullmatch(cell):
                return place
            if TIME_NAME.search(name) and re.fullmatch(r"[45]\d{4}([.,]\d+)?", cell):
                raise StreetnoseError(
                    f"{cell} in the column {name!r} may be a spreadsheet's count of days, or "
                    "seconds; format the column as dates with times, and save it again"
                )
    return None


def _has_decimal_commas(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and all(
        re.fullmatch(r"[^,]*\d,\d+[^,]*", cell) for cell in cells if "," in cell
    )


def _is_units(cells: list[str]) -> bool:
    return any(map(unit_of, cells)) and not any(map(STAMP.match, cells))


def _usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if re.search(r"\d", "".join(row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _agreement(rows: Iterable[list[str]]) -> int:
    """Not the width, since decimal commas may outnumber the separators."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and "".join(row).strip())
    return max(widths.values(), default=0)


def _is_number(cells: list[str]) -> bool:
    return bool(cells) and all(_NUMBER.fullmatch(cell) for cell in cells)


def _is_data(cells: list[str]) -> bool:
    stamp = next((cell for cell in cells if STAMP.match(cell)), None)
    return stamp is not None and any(cell != stamp and _NUMBER.fullmatch(cell) for cell in cells)


def _count_names(cells: list[str]) -> int:
    return sum(
        bool(cell) and not _NUMBER.fullmatch(cell) and not STAMP.match(cell) for cell in cells
    )
