"""What any method of transfer gives, and the model file that is made of it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.seen import fingerprints
from streetnose.trainer.data.align import iso
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.odours.novelty import knowing
from streetnose.trainer.methods.transfer.bayes import Belief
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.training.sealing import VERSION, sealed
from streetnose.trainer.transfers.pairs import Pairs

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# A dead sensor whose loss moves the output by this share of its spread cannot be done without.
VITAL = 0.5


@dataclass(frozen=True)
class Carried:
    """Errors are RMS, or for a classifier the share of wrong answers, on top of the master's."""

    features: list["Stage"]
    head: Head
    margins: Margins | None
    ranges: Floats  # the lowest and highest value of each of the unit's channels
    misfit: float  # the error that is left in the samples
    doubt: float = 0.0  # the error that comes from what the samples do not show
    belief: Belief | None = None  # what the rest of a fleet can learn from this unit
    dead: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    at_odds: bool = False  # whether the pairs differ by more than any two units should

    @property
    def added_error(self) -> float:
        return float(np.hypot(self.misfit, self.doubt))


def dead_sensor(channel: str, source: str, sign: str) -> StreetnoseError:
    return StreetnoseError(
        f"the sensor {channel!r} in {source} looks dead: {sign}, and the model cannot do without "
        "it; check or replace it"
    )


def channel_ranges(model: Model) -> Floats:
    return np.array([[c["low"], c["high"]] for c in model.header["channels"]]).T


def own_error(model: Model) -> float:
    """What a model is expected to miss by on its own unit."""
    if "transfer" in model.header:
        return float(model.header["transfer"]["expected_error"])
    scores = model.header["validation"]
    return float(1 - scores["accuracy"] if model.classes else scores["rmse"])


def _watched(channel: dict[str, Any], dead: list[str]) -> dict[str, Any]:
    """The model does without a dead sensor, so that one may be stuck."""
    return {k: v for k, v in channel.items() if k != "stuck_after" or channel["name"] not in dead}


def to_model(master: Model, carried: Carried, pairs: Pairs, method: str) -> Model:
    header, added = master.header, carried.added_error
    target = dict(header["target"])
    if master.classes:
        expected = max(own_error(master), added)
    else:
        assert carried.margins
        largest = carried.margins.largest(target["largest_uncertainty"], master.instants or 1)
        target["largest_uncertainty"] = largest
        expected = float(np.hypot(own_error(master), added))
    if master.instants:
        seen = {"seen": fingerprints(pairs.unit.inputs)}
    else:
        length = pd.Timedelta(seconds=header["validation"]["interval"])
        seen = {"from": min(pairs.names), "until": iso(pd.Timestamp(max(pairs.names)) + length)}

    lows = np.minimum(carried.ranges.min(axis=0), pairs.extremes[0])
    highs = np.maximum(carried.ranges.max(axis=0), pairs.extremes[1])
    header = header | {
        "target": target,
        "channels": [
            _watched(channel, carried.dead) | {"low": low, "high": high}
            for channel, low, high in zip(header["channels"], lows, highs, strict=True)
        ],
        "transfer": {
            "streetnose": VERSION,
            "method": method,
            "master": master.id,
            "unit": pairs.source,
            "samples": len(pairs.names),
            "known": len(pairs.labelled),
            "master_error": own_error(master),
            "expected_error": expected,
            "dead": carried.dead,
            **seen,
        },
    }
    chains = {
        "features": carried.features,
        "prediction": carried.head.to_stages(),
        "uncertainty": carried.margins.to_stages() if carried.margins else [],
    }
    if master.classes:
        samples = run_stages(carried.features, pairs.unit.inputs)
        chains["uncertainty"] = knowing(master.chains["uncertainty"], samples)
    return sealed(Model(header, chains, ""), pairs.unit.inputs)
