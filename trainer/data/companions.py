"""What a plain table says beside its values: their unit, and whether they are valid."""

import logging

import pandas as pd

from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names

log = logging.getLogger(__name__)

UNIT_NAMES = ("unit", "units", "einheit", "unité")
VALIDITY_NAMES = ("validity", "valid", "is valid", "validité")
# Here a 0 or a 1 may mean either, so only words count.
STATUS_NAMES = ("status", "flag", "flags", "qc", "qc flag", "qa flag", "quality flag")

_FAULTS = (
    r"invalid|not valid|bad|error|fault|faulty|fail|failed|failure|suspect|rejected|void"
    r"|cal|calibration|calibrating|(zero|span)( check)?|maintenance"
)
_SOUND = ("", "ok", "good", "valid", "normal", "ratified", "verified", "provisional")


def is_flag(name: str) -> bool:
    return _has_role(name, VALIDITY_NAMES + STATUS_NAMES)


def is_invalid(flags: pd.Series) -> pd.Series:
    """An empty flag says nothing against its value."""
    text = _lowered(flags)
    is_denied = text.str.fullmatch(f"false|no|n|{_FAULTS}")
    return is_denied | (pd.to_numeric(text, errors="coerce") < 1)


def has_fault(statuses: pd.Series) -> pd.Series:
    text = _lowered(statuses)
    marked = text.str.fullmatch(_FAULTS)
    others = text[~marked].unique()
    if len(others) > 1 and (codes := sorted(set(others) - set(_SOUND))):
        log.warning(
            "the meaning of %s in %r is open, so those rows are used; to leave some out, add a "
            "column called valid, with 0 for them",
            *(some_of([own.removesuffix(".0")[:20] for own in codes]), statuses.name),
        )
    return marked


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
    for role, rejects in ((VALIDITY_NAMES, is_invalid), (STATUS_NAMES, has_fault)):
        for companion, columns in _companions(table, role).items():
            if columns and (marked := rejects(table[companion])).any():
                notes.append(
                    f"left out the values of {marked.sum()} rows that {companion!r} flags invalid"
                )
                table = table.assign(**{name: table[name].mask(marked) for name in columns})
    return table


def _lowered(flags: pd.Series) -> pd.Series:
    return flags.astype("str").fillna("").str.strip().str.lower()


def _has_role(name: str, role: tuple[str, ...]) -> bool:
    """Whether a name ends as one of the role's does."""
    return any(names.words(name)[-1:] == names.words(own)[-1:] for own in role)


def _companions(table: pd.DataFrame, role: tuple[str, ...]) -> dict[str, list[str]]:
    """The columns that each is about: `no2_unit` about NO2, and `unit` about all but weather."""
    if not (found := [name for name in table.columns if _has_role(name, role)]):
        return {}
    values = [
        name
        for name in table.columns
        if table[name].dtype.kind in "iuf"
        and not (name in found or is_flag(name) or names.is_weather(name))
    ]
    bare = [name for name in found if names.simplified(name) in map(names.simplified, role)]
    return dict.fromkeys(bare, values) | {
        name: [own for own in values if names.pollutant_of(own) == pollutant]
        for name in found
        if (pollutant := names.pollutant_of(name))
    }
