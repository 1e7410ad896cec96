"""Score a model against a reference, on interval means of what a node would publish."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from streetnose.protocol.durations import format_duration, parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Grid, Window, check_overlap, iso, pair
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.stream import Source
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.models import ModelSource, as_model
from streetnose.trainer.prediction import predict_stream
from streetnose.trainer.report.metrics import agreement

log = logging.getLogger(__name__)

# Units that differ by a factor alone, whatever the gas and the air.
_FACTORS = {
    ("ppm", "ppb"): 1e3,
    ("ppb", "ppm"): 1e-3,
    ("mgm3", "ugm3"): 1e3,
    ("ugm3", "mgm3"): 1e-3,
}


def evaluate(
    model: ModelSource,
    data: Source | Sequence[Source],
    reference: Source | None = None,
    *,
    target: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    interval: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
) -> dict[str, Any]:
    """What `streetnose evaluate --json` prints. Doubtful rows are scored like the others."""
    model, options = as_model(model), TimeOptions(timezone, date_order)
    window = Window.between(since, until, options)
    site = Colocation.read(data, reference, options)
    predictions = predict_stream(model, site.log)
    truth = _truth(model, site, target)
    check_overlap(predictions, truth, window)

    grid = Grid.between(
        predictions.index, truth.index, parse_duration(interval) if interval else None
    )
    rows = predictions.assign(quality=predictions["quality"] == "ok").astype(float)
    means, truth = pair(rows, truth, grid, window)
    if len(truth) < 3:
        raise StreetnoseError(
            f"too few hours to score: the reference and all channels cover {len(truth)} intervals "
            f"of {format_duration(grid.seconds)} to 75%, and at least 3 are needed"
        )

    origin, length = model.header["origin"], pd.Timedelta(seconds=grid.seconds)
    seen = (truth.index > pd.Timestamp(origin["from"]) - length) & (
        truth.index < pd.Timestamp(origin["until"])
    )
    if seen.any():
        log.warning(
            "%d of the %d intervals lie in the model's training period, which flatters it; "
            "--from %s leaves them out",
            *(seen.sum(), len(truth), origin["until"]),
        )
    predicted, actual = means[model.value_name].to_numpy(), truth.to_numpy()
    return {
        "model": model.id,
        "target": model.slot,
        "unit": model.unit,
        "from": iso(truth.index[0]),
        "until": iso(truth.index[-1] + length),
        "interval": grid.seconds,
        "intervals": len(truth),
        "intervals_in_training_period": int(seen.sum()),
        **agreement(predicted, actual),
        "coverage": float((abs(predicted - actual) <= means["uncertainty"]).mean()),
        "mean_uncertainty": float(means["uncertainty"].mean()),
        "share_ok": float(means["quality"].mean()),
    }


def _truth(model: Model, site: Colocation, target: str | None) -> pd.Series:
    """The reference values, in the model's unit."""
    trained_on = site.reference.find(model.header["target"]["column"])
    truth = site.target(target or trained_on or model.slot, model.unit)
    if site.reference is site.log and truth.name in site.log.columns(model.channels):
        raise StreetnoseError(
            f"{truth.name!r} is one of the model's channels; give a --reference file"
        )
    unit = names.unit_of(str(truth.name))
    if not unit or not model.unit or unit == model.unit:
        return truth
    if (unit, model.unit) not in _FACTORS:
        raise StreetnoseError(
            f"the reference {truth.name!r} is in {unit}, but the model predicts {model.unit}; "
            "convert the reference"
        )
    return truth * _FACTORS[unit, model.unit]
