"""Choose the target and the channels among a stream's columns."""

import logging

import numpy as np
import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import at_times
from streetnose.trainer.data.flags import is_flag
from streetnose.trainer.data.stream import Stream, unix_seconds

log = logging.getLogger(__name__)

_MIN_FILLED = 0.5  # of the usual channel's hours


def find_target(stream: Stream, target: str, own_file: bool, unit: str | None = None) -> str:
    """`own_file` says that the stream is a reference alone, with no sensor among its columns."""
    columns, wanted = list(stream.table.columns), names.quantity(target)
    named = stream.find(target)
    is_bare_gas = names.words(target) == (names.gas_of(target),)
    if named and (own_file or not is_bare_gas):
        return named
    unit = names.unit_of(target) or unit
    amounts = [
        name
        for name in columns
        if names.unit_of(name) in (None, *names.CONCENTRATIONS) and not is_flag(stream.table[name])
    ]
    same = [name for name in amounts if names.quantity(name) == wanted]
    pollutant = names.pollutant_of(target) if names.is_bare_pollutant(target) else wanted
    mentioning = [name for name in amounts if names.pollutant_of(name) == pollutant]
    # Beside the sensors, a column called no2 or no2-W may well be one of them.
    for found in (
        [name for name in same + mentioning if names.is_reference(name)],
        same,
        mentioning if own_file else [],
    ):
        found = [name for name in dict.fromkeys(found) if stream.table[name].notna().any()]
        found = [name for name in found if unit and names.unit_of(name) == unit] or found
        if len(found) > 1:
            raise StreetnoseError(
                f"{stream.name} has several columns for {target}: {', '.join(found)}; "
                "name one with --target"
            )
        if found:
            return found[0]
    cure = "name one with --target" + ("" if own_file else ", or give a --reference file")
    raise StreetnoseError(
        f"{stream.name} has no reference values for {target}. "
        f"Its columns of numbers are: {', '.join(columns)}; {cure}"
    )


def default_channels(table: pd.DataFrame, reference: pd.DataFrame) -> list[str]:
    """The columns that can be sensors. Both tables are in time order, with no repeated times."""
    candidates = [
        name for name in table.columns if not (names.is_reference(name) or is_flag(table[name]))
    ]
    # Hours, not rows, since a channel may be logged less often than the others.
    hours = table[candidates].notna().groupby(unix_seconds(table.index) // 3600).any().sum()
    usual_hours = hours.median()
    channels = []
    for name in candidates:
        values = table[name].dropna()
        if hours[name] < max(1, _MIN_FILLED * usual_hours):
            reason = "it is mostly empty"
        elif values.min() == values.max():
            reason = "it never changes"
        elif len(values) > 2 and (np.diff(values) >= 0).all():
            reason = "it only counts up"
        elif any(is_copy(values, reference[other]) for other in reference.columns):
            reason = "it is a copy of a reference column"
        else:
            channels.append(name)
            continue
        log.warning("%r is not taken as a channel: %s", name, reason)
    return channels


def is_copy(values: pd.Series, other: pd.Series) -> bool:
    """Both are in time order."""
    sample = values.dropna().iloc[:: max(1, len(values) // 500)]
    matched = at_times(other, unix_seconds(sample.index))
    known = ~np.isnan(matched)
    return len(np.unique(matched[known])) > 5 and np.array_equal(sample[known], matched[known])
