"""Stored readings and hourly means, as tables."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec
import pandas as pd
from sqlalchemy import func, select

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import MIN_COVERAGE, Window
from streetnose.trainer.store import schema
from streetnose.trainer.store.database import Store

_LISTED = 12


def nodes_in(store: Store, wanted: str | Sequence[str] | None) -> list[str]:
    """`wanted` are names, or patterns such as kerb-*."""
    with store.transaction() as database:
        stored = sorted(set(database.scalars(select(schema.outboxes.c.node))))
    if not stored:
        raise StreetnoseError(f"{store.name} has no readings yet")
    chosen: dict[str, None] = {}
    for pattern in [wanted] if isinstance(wanted, str) else wanted or ["*"]:
        if not (found := [own for own in stored if fnmatchcase(own, pattern)]):
            listed = ", ".join(stored[:_LISTED]) + " and more" * (len(stored) > _LISTED)
            raise StreetnoseError(f"{store.name} has no node {pattern!r}, but {listed}")
        chosen |= dict.fromkeys(found)
    return list(chosen)


def readings_of(store: Store, node: str, window: Window) -> list[pd.DataFrame]:
    """By UTC time. A table for each layout, since a new model or channel changes the fields."""
    table, envelope = schema.readings, ["outbox", "seq", "clock_synced"]
    query = select(*table.c[("time", *envelope, "layout", "data")]).where(table.c.node == node)
    query = _within(query, table.c.time, window).order_by(table.c.time)
    with store.transaction() as database:
        found = database.execute(query)
        rows = pd.DataFrame(found.cursor.fetchall(), columns=list(found.keys()))
        layouts: dict[Any, str] = dict(database.execute(select(schema.layouts)).all())
    rows = rows.set_axis(_times(rows["time"])).astype({"clock_synced": bool})
    parts = []
    for layout, own in rows.groupby("layout", sort=False):
        values = msgspec.json.decode("[" + ",".join(own["data"].tolist()) + "]")
        fields = pd.DataFrame(values, own.index, msgspec.json.decode(layouts[layout]))
        parts.append(pd.concat([own[envelope], fields], axis=1))
    return parts


def numbers(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.apply(pd.to_numeric, errors="coerce"), dtype=float)


def hours_of(store: Store, node: str, first: int, last: int) -> pd.DataFrame:
    """Each hour is looked up, since the table is in order of time and not of nodes."""
    table = schema.hours
    query = select(table).where(
        table.c.hour.in_(range(first, last + 1, 3600)), table.c.node == node
    )
    with store.transaction() as database:
        return pd.DataFrame(database.execute(query).all(), columns=table.c.keys())


def fleet_hours(
    store: Store, target: str | None, nodes: str | Sequence[str] | None, window: Window
) -> pd.DataFrame:
    """A column for each node, of the hours that have 75% of its usual number of readings."""
    table, chosen = schema.hours, nodes_in(store, nodes)
    sums = [func.sum(table.c[own]).label(own) for own in ("readings", "usable", "value_sum")]
    keys = table.c.hour, table.c.node, table.c.name
    query = _within(select(*keys, *sums), table.c.hour, window).group_by(*keys)
    with store.transaction() as database:
        found = database.execute(query.having(func.sum(table.c.usable) > 0))
        rows = pd.DataFrame(found.cursor.fetchall(), columns=list(found.keys()))
    rows = rows[rows["node"].isin(chosen)]
    held = sorted(rows["name"].unique())
    meant = [
        own
        for own in held
        if not target or target == own or names.quantity(own) == names.quantity(target)
    ]
    meant = [target] if target in held else meant
    if len(meant) != 1:
        raise StreetnoseError(
            f"name one prediction with --target; in that period {store.name} has "
            + (", ".join(held[:_LISTED]) or "none")
        )
    rows = rows[rows["name"] == meant[0]]
    rows = rows[
        rows["usable"] >= MIN_COVERAGE * rows.groupby("node")["readings"].transform("median")
    ]
    means = rows.assign(mean=rows["value_sum"] / rows["usable"])
    wide: pd.DataFrame = means.pivot(index="hour", columns="node", values="mean")
    return wide.set_axis(_times(wide.index))


def _times(seconds: Any) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(pd.to_datetime(seconds, unit="s", utc=True), name="time").as_unit("us")


def _within(query: Any, column: Any, window: Window) -> Any:
    if window.start is not None:
        query = query.where(column >= int(window.start.timestamp()))
    return query if window.end is None else query.where(column < int(window.end.timestamp()))
