"""A set of sniffs: measurement cycles, each of instants by channels, with their labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetnose.edge.core.resampling import MIN_FILLED, last_place, same_phases
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.stream import find_channels

log = logging.getLogger(__name__)

FOLDER_LABEL = "folder"

Cycle = tuple[tuple[str, float], ...]  # each phase's name and seconds; empty if unknown

_MAX_CYCLES_COMPARED = 32


@dataclass(frozen=True)
class Sniffs:
    name: str
    labels: pd.DataFrame  # a row for each sniff, indexed by its file
    channels: pd.Index
    curves: list[Floats]  # each sniff's instants by channels
    seconds: list[Floats | None]  # each sniff's rising times from 0, if it has a clock
    cycles: list[Cycle]

    @classmethod
    def from_arrays(
        cls,
        curves: ArrayLike,
        labels: pd.DataFrame,
        channels: Sequence[str],
        period: float | None = None,
    ) -> Self:
        """Take shape (n_sniffs, n_instants, n_channels), with an instant every `period` seconds."""
        values = np.asarray(curves, dtype=np.float64)
        if values.ndim != 3 or values.shape[::2] != (len(labels), len(channels)) or not values.size:
            raise StreetnoseError(
                f"the curves have shape {values.shape}, "
                f"not ({len(labels)}, instants, {len(channels)})"
            )
        values = np.where(np.isfinite(values), values, np.nan)
        clock = np.arange(values.shape[1], dtype=np.float64) * period if period else None
        labels = labels.set_axis(labels.index.astype(str).rename("file")).rename(columns=str)
        clocks, cycles = [clock] * len(values), [()] * len(values)
        return cls("the sniffs", labels, pd.Index(channels), list(values), clocks, list(cycles))

    def __len__(self) -> int:
        return len(self.curves)

    def __getitem__(self, which: ArrayLike | slice) -> Self:
        """The sniffs at some positions, or where a mask is true."""
        rows = np.arange(len(self))[which if isinstance(which, slice) else np.asarray(which)]
        return replace(
            self,
            labels=self.labels.iloc[rows],
            curves=[self.curves[row] for row in rows],
            seconds=[self.seconds[row] for row in rows],
            cycles=[self.cycles[row] for row in rows],
        )

    def find_label(self, wanted: str) -> str | None:
        """Folders stand for any label, since they have no header to name one."""
        columns = list(self.labels.columns)
        alike = [name for name in columns if names.quantity(name) == names.quantity(wanted) != ""]
        only = columns if columns == [FOLDER_LABEL] else alike
        return names.find(wanted, columns) or (only[0] if len(only) == 1 else None)

    def label(self, wanted: str) -> pd.Series:
        if (column := self.find_label(wanted)) is None:
            raise StreetnoseError(
                f"{self.name} has no label {wanted!r}; "
                f"its labels are: {', '.join(self.labels.columns) or 'none'}"
            )
        return self.labels[column]

    def usual_shape(self) -> tuple[int, float]:
        """The usual number of instants, and their period in seconds, or 0 with no clock."""
        instants = int(np.quantile(list(map(len, self.curves)), 0.5, method="lower"))
        periods = [s[-1] / (len(s) - 1) for s in self.seconds if s is not None and len(s) > 1]
        return instants, float(np.median(periods)) if len(periods) == len(self) else 0.0

    def usual_cycle(self) -> Cycle:
        counts = Counter(filter(None, self.cycles))
        return max(
            (cycle for cycle, _ in counts.most_common(_MAX_CYCLES_COMPARED)),
            key=lambda cycle: sum(n for own, n in counts.items() if same_phases(own, cycle)),
            default=(),
        )

    def rows(
        self, channels: Sequence[str], instants: int, period: float, cycle: Cycle = ()
    ) -> Floats:
        """A row for each sniff, as a model takes it, with NaN for a curve that cannot be used.

        With a clock on both sides a sniff is resampled by time, and otherwise stretched to fit.
        """
        columns = self.channels.get_indexer(
            pd.Index(find_channels(channels, self.channels, self.name))
        )
        rows, misfits = np.full((len(self), len(columns), instants), np.nan), []
        steps = np.arange(instants, dtype=np.float64)
        for number, (curves, seconds) in enumerate(zip(self.curves, self.seconds, strict=True)):
            last = last_place(len(curves), 0 if seconds is None else seconds[-1], instants, period)
            if last is None:
                misfits.append(number)
                continue
            timed = period and seconds is not None and seconds[-1]
            places = np.asarray(seconds) / period if timed else np.linspace(0.0, last, len(curves))
            rows[number] = _resampled(curves.T[columns], places, steps)
        if misfits:
            first, clock = misfits[0], self.seconds[misfits[0]]
            found, wanted, unit = len(self.curves[first]), instants, "instants"
            if period and clock is not None:
                found, wanted, unit = round(clock[-1]), round((instants - 1) * period), "seconds"
            log.warning(
                "%d sniffs are too far from %d %s long to be used, such as %s with %d",
                *(len(misfits), wanted, unit, self.labels.index[first], found),
            )
        if others := [n for n, own in enumerate(self.cycles) if not same_phases(own, cycle)]:
            rows[others] = np.nan
            log.warning(
                "%d sniffs cannot be used, such as %s, since their phases are not %s",
                *(len(others), self.labels.index[others[0]]),
                ", ".join(f"{name} {seconds:g} s" for name, seconds in cycle),
            )
        return rows.reshape(len(self), -1)


def as_words(labels: pd.Series) -> pd.Series:
    """Labels as text. The number 2.0 is "2", and a missing label stays missing."""
    if labels.dtype.kind in "iuf":
        return labels.map(lambda number: f"{number:.15g}", na_action="ignore").astype("str")
    return labels.astype("str").str.normalize("NFKC").str.strip()


def class_numbers(labels: pd.Series, classes: Sequence[str]) -> Floats:
    """Each label's place among the classes, whatever its letter case. -1 if it is none of them."""
    places = {name.casefold(): float(number) for number, name in enumerate(classes)}
    found = as_words(labels).map(lambda word: places.get(word.casefold(), -1.0), na_action="ignore")
    return found.to_numpy(dtype=np.float64, na_value=np.nan)


def _resampled(curves: Floats, places: Floats, steps: Floats) -> Floats:
    known = ~np.isnan(curves)
    if len(places) == len(steps) and known.all() and abs(places - steps).max() < 1e-6:
        return curves
    return np.array(
        [
            np.interp(steps, places[own], curve[own])
            if own.mean() >= MIN_FILLED
            else steps * np.nan
            for curve, own in zip(curves, known, strict=True)
        ]
    )
