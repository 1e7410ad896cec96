"""Write a table as clean CSV."""

import csv
import io
import re
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from streetnose.trainer.data.sniffs import Sniffs
from streetnose.trainer.data.spreadsheet import as_text
from streetnose.trainer.progress import each_written

_BATCH_ROWS = 65_536


def write_csv(
    table: pd.DataFrame,
    file: IO[bytes],
    exact: bool = False,
    openair: bool = False,
    continued: bool = False,
) -> None:
    """First `time` in ISO 8601 and UTC, or `file`. Floats have 7 digits unless `exact`.

    For `openair`, the first is `date`, as R reads it. A `continued` log gets no header.
    """
    if not isinstance(table.index, pd.DatetimeIndex):
        _write_labelled(table, file, 15 if exact else 7)
        return
    if not continued:
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(
            ["date" if openair else "time", *map(as_text, table.columns)]
        )
        file.write(header.getvalue().encode())

    times = table.index.to_numpy("datetime64[us]")
    seconds = times.astype("datetime64[s]")
    times = seconds if (seconds == times).all() else times
    texts = {name: own.dropna().unique() for name, own in table.items() if own.dtype == "str"}
    risky = [name for name, own in texts.items() if any(as_text(cell) != cell for cell in own)]
    table = table.assign(**{str(name): table[name].map(as_text) for name in risky})
    needs_quotes = any(re.search(r'[",\r\n]', cell) for own in texts.values() for cell in own)
    options = arrow_csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    for start in each_written(range(0, len(table), _BATCH_ROWS), file):
        rows = slice(start, start + _BATCH_ROWS)
        spelled = pa.array(times[rows]).cast(pa.string())
        if not openair:
            spelled = pc.binary_join_element_wise(pc.replace_substring(spelled, " ", "T"), "Z", "")
        columns = [spelled] + [
            pa.array(
                column.astype(np.float32) if column.dtype.kind == "f" and not exact else column
            )
            for _, column in table.iloc[rows].items()
        ]
        arrow_csv.write_csv(pa.table(columns, names=["time", *table.columns]), file, options)


def _write_labelled(table: pd.DataFrame, file: IO[bytes], digits: int) -> None:
    """A spreadsheet takes none of the text for a formula."""
    table = (
        table if isinstance(table.index, pd.RangeIndex) else table.rename_axis("file").reset_index()
    )
    table = table.map(as_text).rename(columns=as_text)
    file.write(table.to_csv(index=False, lineterminator="\n", float_format=f"%.{digits}g").encode())


def save_csv(table: pd.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        write_csv(table, file)
    return path


def save_sniffs(sniffs: Sniffs, folder: Path) -> Path:
    """Write a file for each sniff and their index into a new folder, and return the index."""
    folder.mkdir()
    files = [f"{number + 1:04}.csv" for number in range(len(sniffs))]
    for file, curves, seconds, cycle in zip(
        files, sniffs.curves, sniffs.seconds, sniffs.cycles, strict=True
    ):
        table = pd.DataFrame(curves, seconds, sniffs.channels).rename_axis("seconds")
        if cycle and seconds is not None:
            names, lengths = zip(*cycle, strict=True)
            table.insert(
                0,
                "phase",
                np.take(names, np.cumsum(lengths).searchsorted(seconds + 1e-6), mode="clip"),
            )
        table.to_csv(folder / file, index=seconds is not None, float_format="%.15g")
    return save_csv(sniffs.labels.set_axis(files), folder / "index.csv")
