"""Write what was pulled: into one table, or a file for each node."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import pandas as pd
import pyarrow as pa

from streetnose.export.output import drafted
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.write import write_csv
from streetnose.trainer.progress import each_written, step
from streetnose.trainer.store.columns import TEXT, common_schema, conformed

# A node's name and a table. A node may have several, one after the other.
Pulled = Iterable[tuple[str, pd.DataFrame]]

_SLICE_ROWS = 2**16
_SPOOL_BYTES = 32 * 1024**2  # in memory; more go to disk


def save_pulled(
    pulled: Pulled, output: Path, hourly: bool, parquet: bool, overwrite: bool
) -> list[Path]:
    """An output that does not end in .csv or .parquet is a folder."""

    def save(path: Path, part: Pulled) -> Path:
        if path.exists() and not overwrite:
            raise StreetnoseError(f"{path} exists; name another, or give --overwrite")
        with drafted(path) as file:
            write_pulled(part, file, hourly, parquet or path.suffix.lower() == ".parquet")
        return path

    if parquet and output.suffix.lower() == ".csv":
        raise StreetnoseError(f"--parquet would not make {output} a CSV file; name it .parquet")
    if output.suffix.lower() in (".csv", ".parquet"):
        return [save(output, pulled)]
    written = []
    for node, own in groupby(pulled, itemgetter(0)):
        output.mkdir(exist_ok=True)
        written.append(save(output / f"{node}.{'parquet' if parquet else 'csv'}", own))
    return written


def write_pulled(pulled: Pulled, file: IO[bytes], hourly: bool, parquet: bool) -> None:
    """openair wants `date` and `site`. One node's log has no column for its name."""
    with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        rows = _Rows(spool, hourly)
        with step("pulling"):
            rows.gather(pulled)
        _write(rows.slices(each_written(range(len(rows.sizes)), file)), file, hourly, parquet)


class _Rows:
    """All nodes' rows. They wait in a file, since the last node may still bring a new column."""

    def __init__(self, spool: IO[bytes], hourly: bool) -> None:
        self._spool, self._hourly = spool, hourly
        self._schemas: dict[pa.Schema, None] = {}
        self.sizes: list[tuple[str, int]] = []  # of each slice, after its node

    def gather(self, pulled: Pulled) -> None:
        for node, table in pulled:
            for start in range(0, len(table), _SLICE_ROWS):
                part = table.iloc[start : start + _SLICE_ROWS]
                columns = {"date" if self._hourly else "time": part.index, **dict(part.items())}
                rows, sink = pa.table(columns), pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, rows.schema) as stream:
                    stream.write_table(rows)
                self.sizes.append((node, self._spool.write(sink.getvalue())))
                self._schemas[rows.schema] = None

    def slices(self, places: Iterable[int]) -> Iterator[pa.Table]:
        """All have the same columns, and those of small nodes are joined."""
        schema, waiting = common_schema(self._schemas), []
        is_named = self._hourly or self.sizes[0][0] != self.sizes[-1][0]
        self._spool.seek(0)
        for place in places:
            node, size = self.sizes[place]
            rows = conformed(pa.ipc.open_stream(self._spool.read(size)).read_all(), schema)
            if is_named:
                names = pa.repeat(pa.scalar(node, TEXT), len(rows))
                rows = rows.add_column(1, "site" if self._hourly else "node", names)
            waiting.append(rows)
            if sum(map(len, waiting)) >= _SLICE_ROWS or place == len(self.sizes) - 1:
                yield pa.concat_tables(waiting)
                waiting = []


def _write(slices: Iterable[pa.Table], file: IO[bytes], hourly: bool, parquet: bool) -> None:
    if parquet:
        from pyarrow.parquet import ParquetWriter

        slices = iter(slices)
        first = next(slices)
        with ParquetWriter(file, first.schema) as writer:
            writer.write_table(first)
            for rows in slices:
                writer.write_table(rows)
        return
    for place, rows in enumerate(slices):
        table = rows.to_pandas().set_index(rows.column_names[0])
        write_csv(table, file, exact=not hourly, openair=hourly, continued=place > 0)
