"""A fleet's files as one table: a row for each hour, and a column for each node."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import HOURLY, Window
from streetnose.trainer.data.cleaning import cleaned
from streetnose.trainer.data.files import Content
from streetnose.trainer.data.flags import is_flag, without_invalid
from streetnose.trainer.data.numbers import blank_non_values
from streetnose.trainer.data.sites import SITE_NAMES
from streetnose.trainer.data.stated_units import stated_units
from streetnose.trainer.data.stream import Stream, check_same_clock, opened, several, timed_rows
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.fleet.layout import SPOILING
from streetnose.trainer.fleet.node_names import Wanted, chosen
from streetnose.trainer.progress import each

log = logging.getLogger(__name__)

_NODE_COLUMNS = ("node", "site", "device", "station")
_UNUSABLE = "|".join(SPOILING)


class _Part(NamedTuple):
    """What one file has of one node."""

    node: str
    values: pd.Series
    units: frozenset[str]


def read_fleet(
    sources: object,
    target: str | None = None,
    nodes: Wanted = None,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    **time_options: str | None,
) -> pd.DataFrame:
    """Hourly means from wide files, long files or a file for each node. `nodes` may be patterns."""
    options = TimeOptions(**time_options)
    window = Window.between(since, until, options)
    parts: dict[str, list[_Part]] = {}
    streams = []
    for source, label in each("reading the files", _labelled(several(sources))):
        with opened(source) as (name, content):
            stream, words = _numbers_and_words(name, content, options)
            streams.append(stream)
            for part in _by_node(stream, words, label, target, bool(nodes)):
                parts.setdefault(part.node, []).append(part)
    check_same_clock(streams)
    if not parts:
        raise StreetnoseError("no row has a time and a node")

    hourly, units = {}, set[str]()
    for node in each("taking hourly means", chosen(parts, nodes, "the fleet")):
        units.update(*(own.units for own in parts[node]))
        table = pd.concat(own.values for own in parts[node]).dropna().to_frame("value")
        if len(table):
            table = HOURLY.means(cleaned(Stream(node, table, True)).table)
        hourly[node] = table["value"]
    if len(stated := sorted(units)) > 1:
        raise StreetnoseError(f"the nodes' values are in different units: {', '.join(stated)}")
    fleet = window.rows(pd.concat(hourly, axis=1, sort=True), HOURLY.seconds)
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
    name: str, content: Content, options: TimeOptions
) -> tuple[Stream, pd.DataFrame]:
    """The values, and row for row the other columns, which a log's reader would drop."""
    table, times, zoned, unit_row, notes, _ = timed_rows(content, options)
    table = table.set_axis(times)
    checked = without_invalid(table.reset_index(drop=True), notes, is_station=False)
    for note in notes:
        log.warning("%s: %s", name, note)
    numbers = checked.select_dtypes("number").astype(float).set_axis(table.index)
    units = stated_units(checked, unit_row)
    return Stream(name, blank_non_values(numbers), zoned, units=units), table


def _by_node(
    stream: Stream, words: pd.DataFrame, label: str, target: str | None, are_named: bool
) -> Iterator[_Part]:
    def part(node: str, values: pd.Series, units: dict[str, frozenset[str]]) -> _Part:
        named = names.concentration_in(name := str(values.name))
        return _Part(node, values, frozenset([named]) if named else units.get(name, frozenset()))

    # With a row for each time, a column such as `location` need not tell nodes apart.
    spellings = _NODE_COLUMNS + SITE_NAMES * words.index.has_duplicates
    owner = next(filter(None, (names.find(name, words.columns) for name in spellings)), None)
    columns = [
        name for name in stream.table.columns if name != owner and not is_flag(stream.table[name])
    ]
    column = _value_column(columns, target)
    if column is None:
        wide = [] if owner else _node_columns(columns, target, are_named)
        if not wide or names.find("quality", words.columns):
            raise StreetnoseError(
                f"it has no column of {target or 'calibrated'} values; name one with --target. "
                f"Its columns of numbers are: {', '.join(columns[:20]) or 'none'}"
            )
        yield from (part(name, stream.table[name], stream.units) for name in wide)
        return
    values = stream.table[column]
    for name in (f"{names.quantity(column)}_quality", "quality"):
        if quality := names.find(name, words.columns):
            values = values.mask(words[quality].astype("str").str.contains(_UNUSABLE).to_numpy())
            break
    if owner is None:
        yield part(label, values, stream.units)
        return
    owners = words[owner].astype("str").str.removesuffix(".0")
    for node, rows in owners.groupby(pd.Index(owners)).indices.items():
        is_mixed = len(stream.units.get(column, ())) > 1
        units = stated_units(words.iloc[rows].reset_index(drop=True), {}) if is_mixed else None
        yield part(str(node), values.iloc[rows], units or stream.units)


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
