"""Readings as lines to look at, or as a log to train on."""

import csv
import logging
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, TextIO

from streetnose.protocol.messages import ENVELOPE, RAW, SATURATED_FIELD
from streetnose.trainer.data.spreadsheet import as_text

log = logging.getLogger(__name__)

Fields = dict[str, Any]


def reading_line(reading: Fields) -> str:
    """The predictions, or with no model the channels."""
    parts = [f"{reading['time']}{'' if reading['clock_synced'] else '?'}", str(reading["node"])]
    for value, key in pairwise(reading):
        slot = key.removesuffix("_uncertainty")
        if slot != key and f"{slot}_model" in reading:
            if f"{slot}_confidence" in reading:
                doubt = f"confidence {_shown(reading[f'{slot}_confidence'], '.0%')}"
            else:
                doubt = f"± {_shown(reading[key], '.2g')}"
            quality = reading.get(f"{slot}_quality")
            parts.append(f"{value} {_shown(reading[value], '.4g')} {doubt} {quality}")
    if len(parts) == 2:
        parts += [f"{name} {_shown(reading[name], '.6g')}" for name in _channels(reading)]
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
            columns = ["time", *_channels(reading), SATURATED_FIELD]
            known = set(columns)
            writer.writerow(map(as_text, columns))
        if extra := set(_channels(reading)) - known:
            known |= extra
            log.warning("the node also has %r, which this log has no column for", sorted(extra))
        writer.writerow(as_text(reading.get(name)) for name in columns)
        file.flush()


def _channels(reading: Fields) -> list[str]:
    keys = list(reading)
    start = keys.index(RAW[-1]) + 1 if RAW[-1] in reading else len(ENVELOPE)
    return keys[start:]


def _shown(value: object, form: str) -> str:
    return format(value, form) if isinstance(value, float) else "-" if value is None else str(value)
