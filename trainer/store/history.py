"""Nodes' stored readings, as tables."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Integer, Text, bindparam, cast, func, select

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.stream import as_times
from streetnose.trainer.fleet.layout import is_usable
from streetnose.trainer.fleet.node_names import Wanted, chosen
from streetnose.trainer.progress import step
from streetnose.trainer.store import schema
from streetnose.trainer.store.columns import TEXT, common_schema, conformed, decoded
from streetnose.trainer.store.database import Store

# So many of the largest messages still fit in one of a database's texts.
_PAGE_ROWS = 15_000
_SECTION_PAGES = 12
_READERS, _PAGES_AHEAD = 2, 4

_COLUMNS = schema.readings.c
_IN_PAGE = (
    _COLUMNS.node == bindparam("node"),
    _COLUMNS.time.between(bindparam("first"), bindparam("last")),
)
_TIMES = select(_COLUMNS.time).where(*_IN_PAGE).limit(1)
_ENDS = select(
    *(_TIMES.order_by(own).scalar_subquery() for own in (_COLUMNS.time, _COLUMNS.time.desc()))
)

# Of a layout's fields, those to read.
Picker = Callable[[list[str]], list[str]]


class History(NamedTuple):
    node: str
    table: pd.DataFrame  # by UTC time
    layouts: list[list[str]]  # several if a new model or channel has changed the fields
    own: Window  # its whole hours; rows outside them are also in the section before or after
    left_out: int  # of all sections, in the last: readings whose clock was not synchronised


def nodes_in(store: Store, wanted: Wanted) -> list[str]:
    with store.transaction() as database:
        stored = sorted(set(database.scalars(select(schema.outboxes.c.node))))
    if not stored:
        raise StreetnoseError(f"{store.name} has no readings yet")
    return chosen(stored, wanted, store.name)


def histories(
    store: Store,
    nodes: Sequence[str],
    window: Window,
    pick: Picker | None = None,
    in_sections: bool = False,
) -> Iterator[History]:
    """With no `pick` they have every field, and also the readings whose time may be wrong.

    `in_sections`, a long one comes as several, which overlap by an hour or more.
    """
    pages = (own for node in nodes for own in _pages(store, node, window))
    parts, start, left_out = list[_Part](), None, 0
    with step("reading the store", 100 * len(nodes)) as reading:
        for page, found in _Reader(store, pick).read(pages):
            parts += found
            left_out += page.rows - sum(len(own.rows) for own in found)
            reading.done = reading.done // 100 * 100 + 100 * page.share
            if page.share == 1:
                yield _history(page.node, parts, Window(start, None), left_out)
                parts, start, left_out = [], None, 0
            elif in_sections and len(parts) > _SECTION_PAGES and page.last - page.first > 4 * 3600:
                end = as_times([(page.first + page.last) // 7200 * 3600])[0]
                yield _history(page.node, parts, Window(start, end), 0)
                parts, start = found, end


def numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Whatever else a node has sent is missing."""
    if all(own.kind == "f" for own in table.dtypes):
        return table
    return pd.DataFrame(table.apply(pd.to_numeric, errors="coerce"), dtype=float)


def are_usable(qualities: pd.Series) -> pd.Series:
    return qualities.isin(list(filter(is_usable, qualities.unique())))


def bounds(window: Window) -> tuple[int, int]:
    """Its first and last Unix second."""
    first = int(window.start.timestamp()) if window.start else 0
    return first, int(window.end.timestamp()) - 1 if window.end else 2**62


class _Page(NamedTuple):
    node: str
    first: int
    last: int
    share: float  # of the node's period, up to its end
    rows: int = 0  # once it is read


class _Part(NamedTuple):
    """A page's readings of one layout."""

    fields: list[str]
    rows: pa.Table


def _pages(store: Store, node: str, window: Window) -> Iterator[_Page]:
    """At least one, which may be empty."""
    with store.transaction() as database:
        first, last = database.execute(_ENDS, _Page(node, *bounds(window), 1)._asdict()).one()
        page = _Page(node, 1, 0, 1) if first is None else _Page(node, first, last, 1)
        ahead = _TIMES.order_by(_COLUMNS.time).offset(_PAGE_ROWS - 1)
        while (end := database.scalar(ahead, page._asdict())) not in (None, last):
            yield page._replace(last=end, share=(end - first) / (last - first))
            page = page._replace(first=end + 1)
    yield page


class _Reader:
    """Each column of a page comes as one text, since rows take several times as long to fetch."""

    def __init__(self, store: Store, pick: Picker | None) -> None:
        self._store, self._pick, self._fields = store, pick or list, cache(self._fields_of)
        columns = [_COLUMNS.data, cast(_COLUMNS.time, Text)]
        if not pick:
            synced = cast(cast(_COLUMNS.clock_synced, Integer), Text)
            columns += [_COLUMNS.outbox, cast(_COLUMNS.seq, Text), synced]
        texts: list[Any] = [func.aggregate_strings(own, "\n") for own in columns]
        texts = [own.filter(_COLUMNS.clock_synced) for own in texts] if pick else texts
        layouts = func.min(_COLUMNS.layout), func.max(_COLUMNS.layout)
        self._query = select(*layouts, func.count(), *texts).where(*_IN_PAGE)

    def read(self, pages: Iterator[_Page]) -> Iterator[tuple[_Page, list[_Part]]]:
        """A few pages ahead, since the database and Arrow work without Python's lock."""
        waiting: deque[Future[tuple[_Page, list[_Part]]]] = deque()
        with ThreadPoolExecutor(_READERS) as pool:
            for page in pages:
                waiting.append(pool.submit(self._parts, page))
                if len(waiting) > _PAGES_AHEAD:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _parts(self, page: _Page) -> tuple[_Page, list[_Part]]:
        with self._store.transaction() as database:
            rows = database.execute(self._query, page._asdict()).all()
            if rows[0][0] != rows[0][1]:  # grouping sorts, so it is done only where it is needed
                query = self._query.group_by(_COLUMNS.layout).order_by(func.min(_COLUMNS.time))
                rows = database.execute(query, page._asdict()).all()
        parts = [self._part(layout, *texts) for _, layout, _, *texts in rows if texts[0]]
        return page._replace(rows=sum(own[2] for own in rows)), parts

    def _part(self, layout: int, data: str, times: str, *rest: str) -> _Part:
        fields, columns = self._fields(layout), {"time": _whole_numbers(times)}
        if rest:
            outboxes, seqs, synced = rest
            columns["outbox"] = pa.array(outboxes.split("\n"), TEXT)
            columns |= {"seq": _whole_numbers(seqs), "clock_synced": _whole_numbers(synced) > 0}
        return _Part(fields, pa.table(columns | decoded(data.encode(), fields, self._pick(fields))))

    def _fields_of(self, layout: int) -> list[str]:
        query = select(schema.layouts.c.fields).where(schema.layouts.c.id == layout)
        with self._store.transaction() as database:
            return msgspec.json.decode(database.execute(query).scalar_one(), type=list[str])


def _whole_numbers(lines: str) -> Any:
    return np.fromstring(lines, np.int64, sep="\n")


def _history(node: str, parts: list[_Part], own: Window, left_out: int) -> History:
    if not parts:
        return History(node, pd.DataFrame(), [], own, left_out)
    common = common_schema(part.rows.schema for part in parts)
    rows = pa.concat_tables(conformed(part.rows, common) for part in parts)
    table = rows.drop_columns("time").to_pandas(use_threads=False).set_axis(as_times(rows["time"]))
    layouts = list({tuple(part.fields): part.fields for part in parts}.values())
    return History(node, table.sort_index(kind="stable"), layouts, own, left_out)
