"""Read the files of single sniffs. Those that are laid out alike are parsed in one go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.csv_file import parse_rows
from streetnose.trainer.data.files import as_csv, load
from streetnose.trainer.data.layout import Layout, plain_layout
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.sniffs import Cycle
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.data.times import TimeOptions, find_times
from streetnose.trainer.progress import each

MAX_CELLS = 200_000_000

_BATCH_BYTES = 8 * 1024**2
_MAX_PHASES = 32
_NUMBERING = "(sniff)"


class Recording(NamedTuple):
    channels: pd.Index
    values: Floats  # instants by channels
    seconds: Floats | None
    cycle: Cycle


@dataclass
class _Batch:
    layout: Layout
    top: bytes  # all before the rows
    paths: list[Path] = field(default_factory=list)
    rows: bytearray = field(default_factory=bytearray)

    def add(self, path: Path, content: bytes) -> None:
        """Each row gets its file's number in front."""
        mark = f"\n{len(self.paths)}{self.layout.separator}".encode()
        self.rows += mark + mark.join(content[len(self.top) :].splitlines())
        self.paths.append(path)


def read_recordings(paths: Sequence[Path]) -> list[Recording]:
    recordings, cells = [], 0
    for batch in _batches(paths):
        for recording in _parse(batch):
            recordings.append(recording)
            cells += recording.values.size
        if cells > MAX_CELLS:
            raise StreetnoseError(f"the sniffs hold over {MAX_CELLS} values, which is the limit")
    return recordings


def _batches(paths: Sequence[Path]) -> Iterator[_Batch]:
    batch = None
    for path in each("reading sniffs", paths):
        try:
            content = as_csv(load(path))
            if batch and batch.top.strip() and content.startswith(batch.top):
                layout = batch.layout
            else:
                layout = plain_layout(content)
        except StreetnoseError as error:
            raise StreetnoseError(f"{path}: {error}") from None
        if batch and (layout != batch.layout or len(batch.rows) > _BATCH_BYTES):
            yield batch
            batch = None
        batch = batch or _Batch(layout, content[: layout.start])
        batch.add(path, content)
    if batch:
        yield batch


def _parse(batch: _Batch) -> Iterator[Recording]:
    layout = batch.layout
    numbered = replace(layout, header=(_NUMBERING, *layout.header), width=layout.width + 1, start=0)
    try:
        table = parse_rows(bytes(batch.rows), numbered)
        numbers = table.pop(_NUMBERING).to_numpy()
        clock, seconds = _clock(table)
    except StreetnoseError as error:
        others = " or a sniff listed after it" if batch.paths[1:] else ""
        raise StreetnoseError(f"{batch.paths[0]}{others}: {error}") from None
    named = names.find("phase", table.select_dtypes("str").columns)
    phases = _in_one_spelling(table[named]) if named else None
    table = table.drop(columns=clock).select_dtypes("number")
    # A row of units is no instant, and neither is an empty one. A time alone marks a gap.
    kept = table.notna().any(axis=1).to_numpy() | np.isfinite(seconds)
    values, seconds = blank_non_values(table[kept]).to_numpy(), seconds[kept]
    phases = None if phases is None else phases[kept]
    edges = np.searchsorted(numbers[kept], np.arange(len(batch.paths) + 1))
    for path, start, end in zip(batch.paths, edges, edges[1:], strict=False):
        if start == end:
            raise StreetnoseError(f"{path}: it has no rows of numbers")
        cycle = () if phases is None else _cycle(phases[start:end], seconds[start:end])
        yield Recording(
            table.columns, *_in_time_order(values[start:end], seconds[start:end]), cycle
        )


def _in_one_spelling(phases: pd.Series) -> NDArray[np.object_]:
    places, spellings = pd.factorize(phases.fillna(""))
    return np.asarray(spellings.str.normalize("NFKC").str.strip(" .").str.lower(), object)[places]


def _cycle(phases: NDArray[np.object_], seconds: Floats) -> Cycle:
    """From each row's phase in one sniff."""
    starts = np.flatnonzero(np.append(True, phases[1:] != phases[:-1]))
    rising = len(seconds) > 1 and (np.diff(seconds) > 0).all()
    if len(starts) > _MAX_PHASES or not all(phases[starts]) or not rising:
        return ()
    lengths = np.diff(np.append(seconds[starts], 2 * seconds[-1] - seconds[-2])).round(6)
    return tuple(zip(phases[starts], lengths.tolist(), strict=True))


def _clock(table: pd.DataFrame) -> tuple[list[str], Floats]:
    """The columns that tell the time, and each row's seconds or NaN."""
    clocks = {name: unit for name in table.columns if (unit := names.seconds_in(name))}
    for name, unit in clocks.items():
        if table[name].dtype.kind == "f":
            in_milliseconds = table[name].median() > 1e11  # as Unix times often are
            return list(clocks), table[name].to_numpy() * (1e-3 if in_milliseconds else unit)
    try:
        times, _, _ = find_times(table.select_dtypes("str"), TimeOptions())
        return list(clocks), np.where(times.isna(), np.nan, unix_seconds(times))
    except StreetnoseError:
        return list(clocks), np.full(len(table), np.nan)


def _in_time_order(values: Floats, seconds: Floats) -> tuple[Floats, Floats | None]:
    if not np.isfinite(seconds).all() or not (span := seconds.max() - seconds.min()):
        return values, None
    order = np.argsort(seconds, kind="stable")
    seconds = seconds[order] - seconds.min()
    # A clock that is coarser than the sampling still tells the length.
    rising = (seconds[1:] > seconds[:-1]).all()
    return values[order], seconds if rising else np.linspace(0, span, len(seconds))
