"""A fleet's files as one table: a row for each hour, and a column for each node."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Grid, Window
from streetnose.trainer.data.cleaning import cleaned
from streetnose.trainer.data.csv_file import parse_rows
from streetnose.trainer.data.files import Content
from streetnose.trainer.data.layout import timed_layout
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.stream import Stream, check_same_clock, opened, several
from streetnose.trainer.data.times import TimeOptions, find_times
from streetnose.trainer.fleet.layout import SPOILING

_HOURS = Grid(3600.0, 0.0)
_NODE_COLUMNS = ("node", "site", "device", "station")
_UNUSABLE = "|".join(SPOILING)


def read_fleet(
    sources: object,
    target: str | None = None,
    nodes: Sequence[str] | None = None,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    **time_options: str | None,
) -> pd.DataFrame:
    """Hourly means from wide files, long files or a file for each node. `nodes` may be patterns."""
    options = TimeOptions(**time_options)
    window = Window.between(since, until, options)
    patterns = [nodes] if isinstance(nodes, str) else list(nodes or ())
    parts: dict[str, list[pd.Series]] = {}
    streams, units = [], set()
    for source, label in _labelled(several(sources)):
        with opened(source) as (name, content):
            stream, words = _numbers_and_words(name, content, options)
            streams.append(stream)
            for node, values in _by_node(stream.table, words, label, target, bool(patterns)):
                parts.setdefault(node, []).append(values)
    check_same_clock(streams)

    hourly = {}
    for node in _chosen(list(parts), patterns):
        units |= {names.concentration_in(str(part.name)) for part in parts[node]}
        table = pd.concat(parts[node]).dropna().to_frame("value")
        if len(table):
            table = _HOURS.means(cleaned(Stream(node, table, True)).table)
        hourly[node] = table["value"]
    if len(stated := sorted(filter(None, units))) > 1:
        raise StreetnoseError(f"the nodes' values are in different units: {', '.join(stated)}")
    fleet = window.rows(pd.concat(hourly, axis=1, sort=True), _HOURS.seconds)
    return fleet.dropna(how="all").rename_axis("time")


def _labelled(sources: list[object]) -> list[tuple[object, str]]:
    """What each is called if it is one node's: its stem, or its folder if all share the stem."""
    paths = [
        Path(source) if isinstance(source, str | Path) else Path(f"table{place}")
        for place, source in enumerate(sources, 1)
    ]
    by_folder = len(paths) > 1 and len({path.stem for path in paths}) == 1
    labels = [path.absolute().parent.name if by_folder else path.stem for path in paths]
    return list(zip(sources, labels, strict=True))


def _numbers_and_words(
    name: str, table: Content, options: TimeOptions
) -> tuple[Stream, pd.DataFrame]:
    """The values, and row for row the other columns, which a log's reader would drop."""
    if isinstance(table, bytes):
        layout = timed_layout(table)
        table = parse_rows(table[layout.start :], layout)
    if repeated := list(table.columns[table.columns.duplicated()]):
        raise StreetnoseError(f"two columns are both called {repeated[0]!r}")
    times, time_columns, zoned = find_times(table, options)
    table = table.drop(columns=time_columns).set_axis(times)[times.notna()]
    numbers = blank_non_values(table.select_dtypes("number").astype(float))
    return Stream(name, numbers, zoned), table


def _by_node(
    numbers: pd.DataFrame, words: pd.DataFrame, label: str, target: str | None, are_named: bool
) -> Iterator[tuple[str, pd.Series]]:
    owner = next(filter(None, (names.find(name, words.columns) for name in _NODE_COLUMNS)), None)
    columns = [name for name in numbers.columns if name != owner]
    column = _value_column(columns, target)
    if column is None:
        wide = [] if owner else _node_columns(columns, target, are_named)
        if not wide or names.find("quality", words.columns):
            raise StreetnoseError(
                f"it has no column of {target or 'calibrated'} values; name one with --target. "
                f"Its columns of numbers are: {', '.join(columns[:20]) or 'none'}"
            )
        yield from ((name, numbers[name]) for name in wide)
        return
    values = numbers[column]
    for name in (f"{names.quantity(column)}_quality", "quality"):
        if quality := names.find(name, words.columns):
            values = values.mask(words[quality].astype("str").str.contains(_UNUSABLE).to_numpy())
            break
    if owner is None:
        yield label, values
        return
    owners = words[owner].astype("str").str.removesuffix(".0").to_numpy()
    yield from ((str(node), own) for node, own in values.groupby(owners))


def _value_column(columns: list[str], target: str | None) -> str | None:
    """The one column of calibrated values, if the table does not have one for each node."""
    if target and (named := names.find(target, columns)):
        return named
    own = [name for name in columns if not names.is_reference(name)]
    if target:
        found = [
            name
            for name in own
            if names.quantity(name) == names.quantity(target)
            and names.unit_of(name) in (None, *names.CONCENTRATIONS)
            and names.unit_of(target) in (None, names.unit_of(name))
        ]
    else:
        # `predict` prints the value, its uncertainty and its quality.
        own = [name for name in own if name not in ("uncertainty", "quality")]
        found = own if len(own) == 1 else list(filter(names.is_bare_pollutant, own))
    if len(found) > 1:
        raise StreetnoseError(f"it has values of {', '.join(found)}; name one with --target")
    return found[0] if found else None


def _node_columns(columns: list[str], target: str | None, are_named: bool) -> list[str]:
    own = [name for name in columns if are_named or names.may_be_gas_sensor(name)]
    gases = set(filter(None, map(names.pollutant_of, filter(names.may_be_gas_sensor, own))))
    if target and gases:
        return [name for name in own if names.pollutant_of(name) == names.pollutant_of(target)]
    if len(gases) > 1 and not are_named:
        raise StreetnoseError(f"it has {', '.join(sorted(gases))}; name one with --target")
    return own


def _chosen(known: list[str], patterns: list[str]) -> list[str]:
    if not known:
        raise StreetnoseError("no row has a time and a node")
    chosen = set()
    for pattern in patterns:
        if not (found := {own for own in known if own == pattern or fnmatchcase(own, pattern)}):
            raise StreetnoseError(f"no node is called {pattern!r}, but {', '.join(known[:12])}")
        chosen |= found
    return [node for node in known if node in chosen or not patterns]
