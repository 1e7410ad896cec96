"""The units that a plain table states beside its values."""

import pandas as pd

from streetnose.trainer.data import names

UNIT_NAMES = ("unit", "units", "einheit", "unité")


def stated_units(table: pd.DataFrame, row: dict[str, str]) -> dict[str, frozenset[str]]:
    """Each column's units of concentration, by a `row` of units or by a column of them."""
    units = {}
    for companion, columns in _columns_of_units(table).items():
        for name in columns:
            spelled = table[companion][table[name].notna()].dropna().unique()
            units[name] = frozenset(filter(None, (names.concentration_in(str(s)) for s in spelled)))
    in_row = {name: names.concentration_in(cell) for name, cell in row.items()}
    return units | {name: frozenset([unit]) for name, unit in in_row.items() if unit}


def _columns_of_units(table: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that each is about: `no2_unit` about NO2, and `unit` about all but weather."""
    spellings = set(map(names.words, UNIT_NAMES))
    if not (found := [name for name in table.columns if names.words(name)[-1:] in spellings]):
        return {}
    values = [
        name
        for name in table.columns
        if name not in found and table[name].dtype.kind in "iuf" and not names.is_weather(name)
    ]
    bare = [name for name in found if names.words(name) in spellings]
    return dict.fromkeys(bare, values) | {
        name: [own for own in values if names.pollutant_of(own) == pollutant]
        for name in found
        if (pollutant := names.pollutant_of(name))
    }
