"""Any readable file as a clean table."""

import logging
from typing import Any

import pandas as pd

from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import iso, usual_step
from streetnose.trainer.data.cleaning import stuck_cells
from streetnose.trainer.data.colocation import Colocation, read_reference
from streetnose.trainer.data.columns import find_target
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sniff_sets import holds_sniffs, read_table
from streetnose.trainer.data.stream import Source, Stream
from streetnose.trainer.progress import step

log = logging.getLogger(__name__)


@step("converting")
def convert(
    source: Source, target: str | None = None, *, target_unit: str | None = None, **reading: Any
) -> pd.DataFrame:
    """What `streetnose convert` prints: by UTC time, oldest first.

    With a target, its valid values alone, and then the file must settle their zone and unit.
    """
    options = ReadOptions(**reading)
    if not target and not isinstance(source, pd.DataFrame) and holds_sniffs(source):
        return read_table(source)
    stream = read_reference(source, options, target)
    if not target:
        if target_unit:
            raise StreetnoseError("--target-unit needs a --target")
        _note_stuck(stream)
        return _described(stream.name, stream.table.dropna(how="all"))
    wanted = names.unit_named(target_unit) if target_unit else names.unit_of(target)
    # In a log, a column called no2 may be a sensor, and those marked as references go first.
    site = Colocation(Stream("", stream.table, True), stream, options)
    # --target-unit says what to convert to, and so does not settle what the file has.
    is_stated = site.stated_unit(find_target(stream, target, True, wanted))
    values, unit = site.target(target, wanted if is_stated else None)
    questions = [
        "Its times name no zone; give --timezone, such as UTC or Europe/Paris."
        * (not stream.zoned),
        "It names no unit; give --reference-unit, such as ugm3 or ppb." * (not unit),
    ]
    if any(questions):
        raise StreetnoseError(f"{stream.name}: {' '.join(filter(None, questions))}")
    column = str(values.name)
    return _described(
        stream.name,
        values.to_frame(f"{names.pollutant_of(column) or names.quantity(column)}_{unit}"),
    )


def _described(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise StreetnoseError(f"{name} has no row with a time and a number")
    step = format_duration(usual_step(table.index))
    span = iso(table.index[0]), iso(table.index[-1])
    log.info("%s: %d rows, usually %s apart, from %s to %s", name, len(table), step, *span)
    return table


def _note_stuck(stream: Stream) -> None:
    table = stream.table[[own for own in stream.table.columns if names.may_be_gas_sensor(own)]]
    still = list(table.columns[table.nunique() == 1]) if len(table) > 2 else []
    if still and not stream.is_download:
        log.warning(
            "%s: these are stuck throughout, and never channels: %s", stream.name, ", ".join(still)
        )
    moving = table.drop(columns=still)
    if moving.size and not stream.is_download and (rows := stuck_cells(moving).any(axis=1).sum()):
        log.warning("%s: %d rows have a stuck sensor, and are never trained on", stream.name, rows)
