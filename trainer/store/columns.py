"""Stored values as Arrow columns. A node may send any value in any field."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.csv as arrow_csv

TEXT = pa.large_string()

_TYPES = {str: TEXT, int: pa.int64(), bool: pa.bool_()}


def decoded(lines: bytes, fields: list[str], wanted: list[str]) -> dict[str, Any]:
    """Each line is a JSON list of the fields' values."""
    if not wanted:
        return {}
    with suppress(pa.ArrowInvalid):
        if (table := _read_as_csv(lines, fields, wanted)) is not None:
            return dict(zip(wanted, table.columns, strict=True))
    rows = msgspec.json.Decoder().decode_lines(lines)
    cells = dict(zip(fields, zip(*rows, strict=True), strict=True))
    return {name: _column(cells[name]) for name in wanted}


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """A column that is text in one table and numbers in another is text."""
    types: dict[str, pa.DataType] = {}
    for field in (own for schema in dict.fromkeys(schemas) for own in schema):
        if len(kinds := {types.setdefault(field.name, field.type), field.type}) > 1:
            types[field.name] = pa.float64() if kinds == {pa.int64(), pa.float64()} else TEXT
    return pa.schema(types)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema == schema:
        return table
    held = dict(zip(table.column_names, table.columns, strict=True))
    absent = pa.nulls(len(table))
    return pa.table({own.name: held.get(own.name, absent).cast(own.type, False) for own in schema})


def _read_as_csv(lines: bytes, fields: list[str], wanted: list[str]) -> pa.Table | None:
    """Less its brackets, a plain list is a row of CSV, which is read several times as fast."""
    kinds = map(type, msgspec.json.decode(lines[: lines.find(b"\n") + 1] or lines))
    types = {name: _TYPES.get(own, pa.float64()) for name, own in zip(fields, kinds, strict=True)}
    cells = lines.translate(None, b"[]\\")
    table = arrow_csv.read_csv(
        pa.BufferReader(cells),
        arrow_csv.ReadOptions(column_names=fields, use_threads=False, block_size=2**22),
        convert_options=arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=wanted,
            null_values=["null"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    if len(lines) - len(cells) != 2 * len(table):  # a text has a bracket or an escape
        return None
    # Where all fields are wanted as they came, a text such as "1" must not pass for a number.
    texts = sum(len(own) - own.null_count for own in table.columns if own.type == TEXT)
    return table if len(wanted) < len(fields) or cells.count(b'"') == 2 * texts else None


def _column(cells: Sequence[Any]) -> pa.Array:
    kinds = {*map(type, cells)} - {type(None)}
    if kinds <= {int, float} and kinds != {int}:
        return pa.array([own if own is None else float(own) for own in cells], pa.float64())
    if len(kinds) == 1:
        return pa.array(cells, _TYPES[kinds.pop()])
    return pa.array([own if own is None else str(own) for own in cells], TEXT)
