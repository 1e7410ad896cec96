"""Readings as lines to look at, or as a log to train on."""

import csv
import logging
from collections.abc import Iterable
from typing import Any, TextIO

from streetnose.protocol.messages import SATURATED_FIELD
from streetnose.trainer.data.spreadsheet import as_text
from streetnose.trainer.fleet.layout import channels_of, slots_of

log = logging.getLogger(__name__)

Fields = dict[str, Any]


def reading_line(reading: Fields) -> str:
    """The predictions, or with no model the channels."""
    parts = [f"{reading['time']}{'' if reading['clock_synced'] else '?'}", str(reading["node"])]
    for slot in slots_of(list(reading)):
        if slot.confidence:
            doubt = f"confidence {_shown(reading[slot.confidence], '.0%')}"
        else:
            doubt = f"± {_shown(reading[slot.uncertainty], '.2g')}"
        value = _shown(reading[slot.value], ".4g")
        parts.append(f"{slot.value} {value} {doubt} {reading[slot.quality]}")
    if len(parts) == 2:
        parts += [f"{name} {_shown(reading[name], '.6g')}" for name in channels_of(list(reading))]
        parts.append(str(reading.get("raw_quality", "")))
    return printable("  ".join(parts))


def printable(text: str) -> str:
    """What came over the network must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def write_log(readings: Iterable[Fields], file: TextIO) -> None:
    """One node's time and channels. A reading whose time may be wrong would spoil a model."""
    writer = csv.writer(file, lineterminator="\n")
    columns, known, unsynced = list[str](), set[str](), 0
    for reading in readings:
        if not reading["clock_synced"]:
            if not unsynced:
                log.warning("leaving out readings from a clock that was not synchronised")
            unsynced += 1
            continue
        if not columns:
            columns = ["time", *channels_of(list(reading)), SATURATED_FIELD]
            known = set(columns)
            writer.writerow(map(as_text, columns))
        if extra := set(channels_of(list(reading))) - known:
            known |= extra
            log.warning("the node also has %r, which this log has no column for", sorted(extra))
        writer.writerow(as_text(reading.get(name)) for name in columns)
        file.flush()


def _shown(value: object, form: str) -> str:
    return format(value, form) if isinstance(value, float) else "-" if value is None else str(value)
