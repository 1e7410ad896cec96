"""Read a set of sniffs: an index, a folder for each class, or a table of one-instant sniffs."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetnose.export.output import DATA_SUFFIXES, PACKED_SUFFIXES
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.csv_file import read_labelled_csv
from streetnose.trainer.data.files import as_csv, is_packed, load, to_utf8
from streetnose.trainer.data.layout import plain_layout
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.sniff_files import Recording, read_recordings
from streetnose.trainer.data.sniffs import FOLDER_LABEL, Sniffs
from streetnose.trainer.data.spellings import STAMP
from streetnose.trainer.data.stream import Source, several

SniffSource = Source | Sniffs
Data = SniffSource | Sequence[SniffSource]

_PEEK_BYTES = 64 * 1024


def holds_sniffs(source: SniffSource) -> bool:
    """Whether it is a set of sniffs rather than a log. In doubt it is a log."""
    if isinstance(source, Sniffs):
        return True
    if isinstance(source, pd.DataFrame):
        columns = [str(name) for name in (*source.columns, source.index.name)]
        cells = source.head(40).reset_index().astype("str").to_numpy().ravel().tolist()
    elif Path(source).is_file():
        try:
            with Path(source).open("rb") as file:
                start = file.read(_PEEK_BYTES)
            whole = load(Path(source)) if is_packed(start) else to_utf8(start)
            content = as_csv(whole if isinstance(whole, bytes) else whole.head(40))[:_PEEK_BYTES]
            layout = plain_layout(content)
        except StreetnoseError:
            return False
        columns = list(layout.header)
        lines = content[layout.start :].decode(errors="ignore").replace('"', "").splitlines()[:40]
        cells = [cell.strip(" '") for line in lines for cell in line.split(layout.separator)]
    else:
        return Path(source).is_dir()
    timed = any(map(names.seconds_in, columns)) or any(STAMP.match(str(cell)) for cell in cells)
    return any(map(names.is_file_column, columns)) or not timed


def read_sniffs(data: Data, is_channel: Callable[[str], bool], curves: bool = False) -> Sniffs:
    """`is_channel` picks among a table's columns of numbers; the other columns are its labels.

    With `curves`, a file that is no index is one sniff, not a table.
    """
    first, *others = parts = [_read_one(source, is_channel, curves) for source in several(data)]
    if not others:
        return first
    labels = [
        part.labels.rename(columns=lambda name: names.find(name, first.labels.columns) or name)
        for part in parts
    ]
    recordings = [
        Recording(part.channels, *own)
        for part in parts
        for own in zip(part.curves, part.seconds, part.cycles, strict=True)
    ]
    return _gathered(", ".join(part.name for part in parts), pd.concat(labels), recordings)


def read_table(path: str | Path) -> pd.DataFrame:
    try:
        return read_labelled_csv(Path(path))
    except StreetnoseError as error:
        raise StreetnoseError(f"{path}: {error}") from None


def _read_one(source: SniffSource, is_channel: Callable[[str], bool], curves: bool) -> Sniffs:
    if isinstance(source, Sniffs):
        return source
    if isinstance(source, pd.DataFrame):
        named = source.index.name is not None and names.is_file_column(str(source.index.name))
        name, folder = "the table", Path()
        table = source.reset_index(drop=not named).rename(columns=str)
    else:
        path = Path(source)
        name = Path(os.path.abspath(path)).name  # noqa: PTH100, since a link keeps its own name
        if path.is_dir():
            index = next((p for p in _files(path, (".csv",)) if p.stem.lower() == "index"), None)
            if index is None:
                return _from_folder(name, path)
            path = index
        table, folder = read_table(path), path.parent
    if table.empty:
        raise StreetnoseError(f"{name} has no rows")
    if column := next(filter(names.is_file_column, table.columns), None):
        return _from_index(name, table, column, folder)
    if not curves:
        return _from_table(name, table, is_channel)
    if isinstance(source, pd.DataFrame):
        raise StreetnoseError("the model takes whole curves; give an index, a folder or `Sniffs`")
    return _gathered(name, pd.DataFrame(index=[str(source)]), read_recordings([Path(source)]))


def _from_index(name: str, table: pd.DataFrame, column: str, folder: Path) -> Sniffs:
    labels = table.dropna(subset=column).astype({column: "str"}).set_index(column)
    paths = [folder / file.replace("\\", "/") for file in labels.index]
    return _gathered(name, labels, read_recordings(paths))


def _from_folder(name: str, folder: Path) -> Sniffs:
    paths = [p for own in _visible(folder) if own.is_dir() for p in _files(own)] or _files(folder)
    labels = pd.DataFrame(index=[path.relative_to(folder).as_posix() for path in paths])
    if paths and paths[0].parent != folder:
        folders = pd.Series([path.parent.name for path in paths], labels.index)
        numbers = pd.to_numeric(folders, errors="coerce")
        are_numbers = np.isfinite(numbers).all() and numbers.nunique() == folders.nunique()
        labels[FOLDER_LABEL] = numbers if are_numbers else folders
    return _gathered(name, labels, read_recordings(paths))


def _from_table(name: str, table: pd.DataFrame, is_channel: Callable[[str], bool]) -> Sniffs:
    channels = pd.Index(list(filter(is_channel, table.select_dtypes("number").columns)), dtype=str)
    if len(table) > 1 and len(channels) and table[channels].iloc[0].isna().all():
        table = table.iloc[1:]  # a row of units
    values = blank_non_values(table[channels].astype(float)).to_numpy()
    rows = pd.Index([f"{name}:{row + 1}" for row in range(len(table))], name="file")
    labels = table.drop(columns=channels).set_axis(rows)
    return Sniffs(
        name, labels, channels, list(values[:, None]), [None] * len(table), [()] * len(table)
    )


def _gathered(name: str, labels: pd.DataFrame, recordings: list[Recording]) -> Sniffs:
    """Sniffs with all the channels that any of them has, in one order and spelling."""
    if not recordings:
        raise StreetnoseError(f"{name} holds no sniffs, which are {', '.join(DATA_SUFFIXES)} files")
    channels: list[str] = []
    places = {}
    for key, own in {id(own.channels): own.channels for own in recordings}.items():
        found = [names.find(channel, channels) or channel for channel in own]
        channels += [channel for channel in found if channel not in channels]
        places[key] = [channels.index(channel) for channel in found]
    curves, everything = [], list(range(len(channels)))
    for own, values, _, _ in recordings:
        curves.append(values)
        if places[id(own)] != everything:
            curves[-1] = np.full((len(values), len(channels)), np.nan)
            curves[-1][:, places[id(own)]] = values
    clocks, cycles = [own.seconds for own in recordings], [own.cycle for own in recordings]
    return Sniffs(name, labels.rename_axis("file"), pd.Index(channels), curves, clocks, cycles)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _files(folder: Path, suffixes: tuple[str, ...] = DATA_SUFFIXES) -> list[Path]:
    """Workbooks count only where there is no text file, since beside those they are notes."""
    files = [path for path in _visible(folder) if path.is_file() and not path.name.startswith("~$")]
    texts = [path for path in files if path.suffix.lower() in suffixes]
    packed = [path for path in files if path.suffix.lower() in PACKED_SUFFIXES]
    return texts + [path for path in packed if not texts or path.stem.lower() == "index"]
