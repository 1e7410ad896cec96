"""A log and the reference values that it stood beside."""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from streetnose.edge.linux.names import spelled
from streetnose.protocol.durations import format_duration
from streetnose.trainer.data import names, units
from streetnose.trainer.data.cleaning import cleaned
from streetnose.trainer.data.columns import find_target
from streetnose.trainer.data.download import read_download
from streetnose.trainer.data.files import as_csv
from streetnose.trainer.data.layout import timed_layout
from streetnose.trainer.data.measurements import Measurements
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.portals import recognise
from streetnose.trainer.data.stream import (
    Source,
    Stream,
    check_same_clock,
    opened,
    read_stream,
    to_stream,
)
from streetnose.trainer.data.times import TimeOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Colocation:
    """Both streams are in time order. They are one and the same if the log holds the reference."""

    log: Stream
    reference: Stream
    options: ReadOptions

    @classmethod
    def read(
        cls, data: object, reference: Source | None, options: ReadOptions, target: str
    ) -> "Colocation":
        station = None if reference is None else read_reference(reference, options, target)
        return cls.of(read_log(data, options), station, options)

    @classmethod
    def of(cls, sensors: Stream, station: Stream | None, options: ReadOptions) -> "Colocation":
        if station is None or station.table.equals(sensors.table):
            return cls(sensors, sensors, options)
        check_same_clock([sensors, station])
        return cls(sensors, station, options)

    @property
    def standard(self) -> str:
        return self.options.standard or self.reference.standard

    def stated_unit(self, column: str) -> str | None:
        return self.reference.unit_of(column) or self.options.named_unit()

    def unit_doubt(self, column: str, unit: str | None) -> str | None:
        """What to tell the user, if a reference file's values are only assumed to be in `unit`."""
        if not unit or self.reference is self.log or self.stated_unit(column):
            return None
        return (
            f"{self.reference.name} names no unit, so {spelled(unit)} is assumed; "
            "if it has another, give --reference-unit"
        )

    def target(self, name: str, unit: str | None = None) -> tuple[pd.Series, str | None]:
        """The reference's values and their unit. That is `unit`, if one is given."""
        column = find_target(self.reference, name, self.reference is not self.log, unit)
        log.info("target: %s in %s", column, self.reference.name)
        values = self.reference.table[column].dropna()
        if lag := self.options.lag_seconds():
            log.info(
                "the reference is moved %s %s",
                format_duration(abs(lag)),
                "later" if lag > 0 else "earlier",
            )
            values.index += pd.Timedelta(seconds=lag)
        stated = self.stated_unit(column)
        if doubt := self.unit_doubt(column, unit):
            log.warning("%s", doubt)
        if not (stated and unit) or stated == unit:
            return values, stated or unit
        factor = units.factor(
            stated, unit, names.gas_of(column) or names.gas_of(name), self.standard
        )
        air = f", at {units.CELSIUS[self.standard]} °C" * units.depends_on_air(stated, unit)
        log.info("it is converted from %s to %s%s", spelled(stated), spelled(unit), air)
        return values * factor, unit


def read_log(data: object, options: TimeOptions) -> Stream:
    return cleaned(read_stream(data, options))


def read_reference(source: Source, options: ReadOptions, target: str | None) -> Stream:
    """A portal's download, or any table that a log could be."""
    with opened(source) as (name, content):
        found = None
        if isinstance(content, bytes) or recognise(list(content.columns), "", ()):
            text = as_csv(content)
            found = Measurements.of(text, timed_layout(text), name)
        if found:
            stream = read_download(found, name, options, target)
            for note in stream.notes:
                log.info("%s: %s", name, note)
        else:
            stream = to_stream(
                name, content, options.for_reference(), options.site, options.stamps, bool(target)
            )
    return replace(cleaned(stream), is_download=bool(found))
