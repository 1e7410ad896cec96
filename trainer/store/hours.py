"""The hourly sums that the collector keeps, as tables."""

import pandas as pd
from sqlalchemy import func, select

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names
from streetnose.trainer.data.align import MIN_COVERAGE, Window
from streetnose.trainer.data.stream import as_times
from streetnose.trainer.fleet.node_names import Wanted
from streetnose.trainer.progress import each
from streetnose.trainer.store import schema
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.history import bounds, nodes_in

_PAGE_ROWS = 50_000


def hours_of(store: Store, node: str, first: int, last: int) -> pd.DataFrame:
    """Each hour is looked up, since the table is in order of time and not of nodes."""
    table = schema.hours
    query = select(table).where(
        table.c.hour.in_(range(first, last + 1, 3600)), table.c.node == node
    )
    with store.transaction() as database:
        return pd.DataFrame(database.execute(query).all(), columns=table.c.keys())


def fleet_hours(store: Store, target: str | None, nodes: Wanted, window: Window) -> pd.DataFrame:
    """A column for each node, of the hours that have 75% of its usual number of readings."""
    pages = _usable_sums(store, nodes_in(store, nodes), window)
    name = _meant(sorted({name for page in pages for name in page}), target, store)
    readings, means = (
        pd.concat([page[name][own] for page in pages if name in page]).sort_index(axis=1)
        for own in (["readings", "usable"], "mean")
    )
    means = means.where(readings["usable"] >= MIN_COVERAGE * readings["readings"].median())
    return means.dropna(how="all").pipe(lambda own: own.set_axis(as_times(own.index)))


def _usable_sums(store: Store, nodes: list[str], window: Window) -> list[dict[str, pd.DataFrame]]:
    """For each run of hours and each prediction, its counts and means by hour and node."""
    table, pages = schema.hours.c, []
    usable = func.sum(table.usable)
    sums = func.sum(table.readings), usable, func.sum(table.value_sum) / usable
    keys = table.hour, table.node, table.name
    query = select(*keys, *sums).where(table.node.in_(nodes)).group_by(*keys)
    hours = (
        select(table.hour)
        .where(table.hour.between(*bounds(window)))
        .distinct()
        .order_by(table.hour)
    )
    with store.transaction() as database:
        starts, length = database.scalars(hours).all(), _PAGE_ROWS // len(nodes) + 1
        for place in each("reading the store", range(0, len(starts), length)):
            run = starts[place : place + length]
            page = query.where(table.hour.between(run[0], run[-1])).having(usable > 0)
            rows = pd.DataFrame(
                database.execute(page).cursor.fetchall(),
                columns=["hour", "node", "name", "readings", "usable", "mean"],
            )
            by_name = rows.set_index(["hour", "node"]).groupby("name")
            pages.append({str(n): pd.DataFrame(own.iloc[:, 1:].unstack()) for n, own in by_name})
    return pages


def _meant(held: list[str], target: str | None, store: Store) -> str:
    meant = [own for own in held if not target or names.quantity(own) == names.quantity(target)]
    meant = [target] if target in held else meant
    if len(meant) != 1:
        raise StreetnoseError(
            f"name one prediction with --target; in that period {store.name} has {some_of(held)}"
        )
    return meant[0]
