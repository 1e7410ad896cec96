"""Columns that say whether a plain table's values are valid."""

import logging

import pandas as pd

from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names

log = logging.getLogger(__name__)

_VALIDITY = {"validity", "valid", "validite"}
_STATUS = {"status", "flag", "flags", "qc"}  # a 0 or a 1 may mean either, so only words count
_ABOUT_ALL = {"is", "qa", "quality", "data", "value", "validation", "instrument", "sensor"}
_MAX_CODES = 32

_FAULTS = "invalid|not valid|bad|error|faulty?|fail(ed|ure)?|suspect|rejected|void|maintenance"
# An analyser then measures a bottle's gas. In a log they may well label the co-location.
_CHECKS = "cal|calibration|calibrating|(zero|span)( check)?"
_SOUND = {"", "ok", "good", "valid", "normal", "ratified", "verified", "provisional"}


def is_flag(column: pd.Series) -> bool:
    """By its name, unless it holds measurements, as `no2_ppb_qc` may."""
    if not set(names.words(str(column.name))[-1:]) & (_VALIDITY | _STATUS):
        return False
    cells = (column.astype("str") if column.dtype == object else column).drop_duplicates()
    numbers = pd.to_numeric(cells.astype("str").str.replace(",", "."), errors="coerce").dropna()
    return len(numbers) <= _MAX_CODES and not (numbers % 1).any()


def without_invalid(table: pd.DataFrame, notes: list[str], is_station: bool) -> pd.DataFrame:
    """`no2_flag` is about NO2, `ref_flag` about references, and `flag` about all but weather."""
    if not (flags := _flags(table)):
        return table
    values = [own for own in table.select_dtypes("number") if own not in flags]
    for name in flags:
        gas, is_reference = names.pollutant_of(name), names.is_reference(name)
        columns = [
            own
            for own in map(str, values)
            if (names.pollutant_of(own) == gas if gas else _is_general(name))
            and (names.is_reference(own) if is_reference else not names.is_weather(own))
        ]
        if columns and (marked := _rejects(table, name, is_station or is_reference)).any():
            notes.append(f"left out the values of {marked.sum()} rows that {name!r} flags invalid")
            table = table.assign(**{own: table[own].mask(marked) for own in columns})
    return table


def invalid_rows(table: pd.DataFrame) -> pd.Series:
    """Of a station's list, which has a row for each value."""
    marks = {own: _rejects(table, own, True) for own in _flags(table) if _is_general(own)}
    return pd.DataFrame(marks, table.index).any(axis=1)


def _flags(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, column in table.items() if is_flag(column)]


def _is_general(name: str) -> bool:
    """Not so `wifi_status`."""
    return set(names.words(names.quantity(name))) <= _VALIDITY | _STATUS | _ABOUT_ALL


def _is_validity(name: str) -> bool:
    return names.words(name)[-1] in _VALIDITY


def _rejects(table: pd.DataFrame, name: str, is_station: bool) -> pd.Series:
    """An empty flag says nothing against its value."""
    text = table[name].astype("str").fillna("").str.strip().str.lower()
    marked = text.str.fullmatch(f"{_FAULTS}|{_CHECKS}" if is_station else _FAULTS)
    if _is_validity(name):
        return marked | text.isin(("false", "no", "n")) | (pd.to_numeric(text, "coerce") < 1)
    others = set(text[~marked].unique())
    if len(others) > 1 and others - _SOUND and not any(map(_is_validity, _flags(table))):
        log.warning(
            "the meaning of %s in %r is open, so those rows are used; to leave some out, add a "
            "column called valid, with 0 for them",
            *(some_of(sorted(own.removesuffix(".0")[:20] for own in others - _SOUND)), name),
        )
    return marked
