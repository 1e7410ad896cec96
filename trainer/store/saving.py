"""Write what was pulled: into one table, or a file for each node."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from streetnose.export.output import write_atomically
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.write import write_csv

Pulled = Iterable[tuple[str, pd.DataFrame]]


def save_pulled(
    pulled: Pulled, output: Path, hourly: bool, parquet: bool, overwrite: bool
) -> list[Path]:
    """An output that does not end in .csv or .parquet is a folder."""

    def save(path: Path, part: Pulled) -> Path:
        if path.exists() and not overwrite:
            raise StreetnoseError(f"{path} exists; name another, or give --overwrite")
        content = io.BytesIO()
        write_pulled(part, content, hourly, parquet or path.suffix.lower() == ".parquet")
        write_atomically(path, content.getvalue())
        return path

    if parquet and output.suffix.lower() == ".csv":
        raise StreetnoseError(f"--parquet would not make {output} a CSV file; name it .parquet")
    if output.suffix.lower() in (".csv", ".parquet"):
        return [save(output, pulled)]
    written = []
    for node, table in pulled:
        output.mkdir(exist_ok=True)
        written.append(save(output / f"{node}.{'parquet' if parquet else 'csv'}", [(node, table)]))
    return written


def write_pulled(pulled: Pulled, file: BinaryIO, hourly: bool, parquet: bool) -> None:
    """openair wants `date` and `site`. One node's log has no column for its name."""
    tables = dict(pulled)
    table = pd.concat(tables.values())
    if hourly or len(tables) > 1:
        nodes = pd.Index(list(tables)).repeat([len(own) for own in tables.values()])
        table.insert(0, "site" if hourly else "node", nodes)
    mixed = [name for name, own in table.items() if own.dtype == object]
    table = table.astype(dict.fromkeys(mixed, "str")).rename_axis("date" if hourly else "time")
    if parquet:
        table.reset_index().to_parquet(file, index=False)
    else:
        write_csv(table, file, exact=not hourly, openair=hourly)
