"""A log and the reference values that it stood beside."""

import logging
from dataclasses import dataclass

import pandas as pd

from streetnose.trainer.data.align import in_time_order
from streetnose.trainer.data.columns import find_target
from streetnose.trainer.data.stream import Source, Stream, check_same_clock, read_stream
from streetnose.trainer.data.times import TimeOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Colocation:
    """Both streams are in time order. They are one and the same if the log holds the reference."""

    log: Stream
    reference: Stream

    @classmethod
    def read(cls, data: object, reference: Source | None, options: TimeOptions) -> "Colocation":
        sensors = read_log(data, options)
        station = sensors if reference is None else read_log(reference, options)
        check_same_clock([sensors, station])
        return cls(sensors, sensors if station.table.equals(sensors.table) else station)

    def target(self, name: str, unit: str | None = None) -> pd.Series:
        column = find_target(self.reference, name, self.reference is not self.log, unit)
        log.info("target: %s in %s", column, self.reference.name)
        return self.reference.table[column].dropna()


def read_log(data: object, options: TimeOptions) -> Stream:
    """A stream in time order, less the values that a node marked as saturated."""
    stream = read_stream(data, options)
    if (saturated := stream.saturated_cells(stream.table.columns)).any():
        log.warning("%s: left out %d saturated values", stream.name, saturated.sum())
        stream = Stream(stream.name, stream.table.mask(saturated), stream.zoned)
    return Stream(stream.name, in_time_order(stream), stream.zoned)
