"""Whether the data given as the master's are of the unit that the model is for."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import Window
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.transfers.carried import own_error
from streetnose.trainer.transfers.pairs import Pairs
from streetnose.trainer.transfers.record import gas_columns

# Offsets of a gas channel: over the whole of training, over a part of it, and at another time.
_IN_ALL, _IN_PART, _LATER = 0.8, 3.5, 10.0
_WHOLE = (0.9, 1.15)  # of the number of training intervals
_MIN_INTERVALS = 6
_MISSED = 0.5  # of the target's spread, or of the classes


def refuse_wrong_master(model: Model, intervals: pd.DataFrame) -> None:
    """In the very hours of its training, a model's own unit shows what it was trained on."""
    origin = model.header["origin"]
    seen = Window(pd.Timestamp(origin["from"]), pd.Timestamp(origin["until"])).rows(intervals)
    if "transfer" in model.header or len(seen) < _MIN_INTERVALS:
        return
    whole = _WHOLE[0] <= len(seen) / model.header["validation"]["intervals"] <= _WHOLE[1]
    if _offset(model, seen.to_numpy()) > (_IN_ALL if whole else _IN_PART):
        raise StreetnoseError(
            f"--master is not the unit that the model was trained on ({origin['log']}): in the "
            "same hours, its values are others; check that --master and --unit are not swapped"
        )


def is_strange_master(model: Model, pairs: Pairs) -> bool:
    """It may be another unit, or the same in another season."""
    if not pairs.master:
        return False
    features, known = pairs.means(pairs.master.features), pairs.labelled
    if model.instants and len(known):
        found = run_stages(model.chains["prediction"], features[known])[:, 0]
        if model.classes:
            return bool(np.mean(found != pairs.known[known]) > _MISSED + own_error(model))
        allowed = _MISSED * model.header["target"]["spread"] + 2 * own_error(model)
        return bool(np.median(abs(found - pairs.known[known])) > allowed)
    if model.instants or 2 * len(known) >= len(features):
        return False
    return _offset(model, features) > _LATER


def _offset(model: Model, features: Floats) -> float:
    offsets = Margins.of(model.chains["uncertainty"]).offsets(features)
    return float(offsets[gas_columns(model)].max())
