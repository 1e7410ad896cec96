"""Keep apart the sites or instruments that share a table."""

import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names
from streetnose.trainer.data.spellings import is_spelled

SITE_NAMES = tuple(
    thing + suffix
    for suffix in ("", "id", "code", "name")
    for thing in ("site", "station", "location", "node", "device")
)


def of_site(table: pd.DataFrame, site: str) -> pd.DataFrame | None:
    """None if no column names sites."""
    named = _site_columns(table)
    for name in dict.fromkeys([*named, *_labels(table)]):
        cells = _as_text(table[name])
        if found := names.find(site, cells.dropna().unique()):
            return table[cells == found].reset_index(drop=True)
    if named:
        raise StreetnoseError(f"it has no site {site!r}, but {_listed(table[named[0]])}")
    return None


def check_one_site(table: pd.DataFrame, times: pd.Index, unapplied: str | None) -> None:
    """`unapplied` is a --site that matched nothing."""
    if not times.has_duplicates:
        return
    differing = (
        own for own in _site_columns(table) if table[own].groupby(times).nunique().max() > 1
    )
    if name := next(differing, None) or series_column(table, times):
        raise StreetnoseError(
            f"it has several values of {name!r} for one time: {_listed(table[name])}. "
            "For a reference, name one with --site; a log must be one unit's"
        )
    check_site_is_needless(unapplied, times)


def check_site_is_needless(unapplied: str | None, keys: pd.Index) -> None:
    if unapplied and keys.duplicated(keep=False).mean() > 0.5:
        raise StreetnoseError(
            f"it has several rows for each time, but no column names the site {unapplied!r}; "
            "call the column of sites site"
        )


def series_column(table: pd.DataFrame, keys: pd.Index) -> str | None:
    """A column of labels that differs within most of the keys that repeat, as sites' names do."""
    repeated = keys.duplicated(keep=False)
    rows, (groups, distinct) = table[repeated], keys[repeated].factorize()
    if len(distinct) < 3 or 10 * len(rows) < len(table):  # as when a clock froze
        return None
    for name in _labels(rows):
        kinds = rows[name].groupby(groups).nunique()
        if (kinds > 1).mean() > 0.5 and 2 * rows[name].nunique() <= len(rows):
            return name
    return None


def _site_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if names.simplified(name) in SITE_NAMES]


def _labels(table: pd.DataFrame) -> list[str]:
    return [
        name
        for name in table.columns
        if names.simplified(name) in ("code", "id")
        or (table[name].dtype.kind == "O" and not is_spelled(table[name], r"[-+\d.,: ]*$"))
    ]


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.removesuffix(".0")


def _listed(column: pd.Series) -> str:
    return some_of(list(_as_text(column).dropna().unique()))
