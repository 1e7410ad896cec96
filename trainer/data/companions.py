"""What a plain table says beside its values: their unit, and whether they are valid."""

import pandas as pd

from streetnose.trainer.data import names

UNIT_NAMES = ("unit", "units", "einheit", "unité")
VALIDITY_NAMES = ("validity", "valid", "is valid", "validité")


def is_invalid(flags: pd.Series) -> pd.Series:
    """An empty flag says nothing against its value."""
    text = flags.astype("str").str.strip().str.lower()
    is_denied = text.isin(("false", "no", "n", "invalid", "not valid"))
    return is_denied | (pd.to_numeric(text, errors="coerce") < 1)


def stated_units(table: pd.DataFrame, row: dict[str, str]) -> dict[str, frozenset[str]]:
    """Each column's units of concentration, by a `row` of units or by a column of them."""
    units = {}
    for companion, columns in _companions(table, UNIT_NAMES).items():
        for name in columns:
            spelled = table[companion][table[name].notna()].dropna().unique()
            units[name] = frozenset(filter(None, (names.concentration_in(str(s)) for s in spelled)))
    in_row = {name: names.concentration_in(cell) for name, cell in row.items()}
    return units | {name: frozenset([unit]) for name, unit in in_row.items() if unit}


def without_invalid(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    for companion, columns in _companions(table, VALIDITY_NAMES).items():
        if columns and (marked := is_invalid(table[companion])).any():
            notes.append(
                f"left out the values of {marked.sum()} rows that {companion!r} flags invalid"
            )
            table = table.assign(**{name: table[name].mask(marked) for name in columns})
    return table


def has_role(name: str, role: tuple[str, ...]) -> bool:
    """Whether a name ends as one of the role's does."""
    return any(names.words(name)[-1:] == names.words(own)[-1:] for own in role)


def _companions(table: pd.DataFrame, role: tuple[str, ...]) -> dict[str, list[str]]:
    """The columns that each is about: `no2_unit` about NO2, and `unit` about all but weather."""
    found = [name for name in table.columns if has_role(name, role)]
    values = [
        name
        for name in table.columns
        if name not in found and table[name].dtype.kind in "iuf" and not names.is_weather(name)
    ]
    bare = [name for name in found if names.simplified(name) in map(names.simplified, role)]
    return dict.fromkeys(bare, values) | {
        name: [own for own in values if names.pollutant_of(own) == pollutant]
        for name in found
        if (pollutant := names.pollutant_of(name))
    }
