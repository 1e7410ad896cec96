"""What a transfer is asked to do, and the samples that it then works from."""

from dataclasses import dataclass, field

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.stream import Source
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.transfer.cell_map import sample_means

# Without --samples. More would only slow the fit and swell the model.
MAX_SAMPLES = 1_000


@dataclass(frozen=True)
class Request:
    samples: int | None
    selector: str
    target: str | None = None
    reference: Source | None = None
    pair_by: tuple[str, ...] = ()
    window: Window = field(default_factory=lambda: Window(None, None))
    times: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.samples is not None and not 1 <= self.samples <= MAX_SAMPLES:
            raise StreetnoseError(f"--samples is from 1 to {MAX_SAMPLES}, not {self.samples}")

    def check_enough(self, count: int, what: str) -> None:
        if self.samples and self.samples > count:
            raise StreetnoseError(
                f"--samples asks for {self.samples}, but there are only {count} {what}"
            )


@dataclass(frozen=True)
class Side:
    """One unit in the samples. A row is a sniff, or the mean over a part of an interval."""

    inputs: Floats  # as the model takes them
    features: Floats  # as the master's model computes them
    grain: Floats  # how much each feature's single rows scatter about those means


@dataclass(frozen=True)
class Pairs:
    source: str
    names: list[str]  # each sample's start time or file
    sample: Indices  # each row's sample, rising
    positions: Floats  # each sample's time, counted in intervals
    unit: Side
    master: Side | None
    known: Floats  # each sample's true value or class number, or NaN
    extremes: Floats  # the unit's lowest and highest value of each channel
    notes: list[str]

    def means(self, rows: Floats) -> Floats:
        """One row for each sample."""
        return sample_means(rows, self.sample)

    def unchanging(self) -> Indices:
        """The unit's channels that show one value only."""
        return np.flatnonzero((np.ptp(self.extremes, axis=0) == 0) & (len(self.sample) > 2))

    @property
    def labelled(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.known))
