"""Score a model: on interval means of what a node would publish, or on labelled sniffs."""

import logging
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.durations import format_duration, parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.choices import refuse_options
from streetnose.trainer.data.align import Grid, Window, check_overlap, iso, pair
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.sniffs import Sniffs, as_words
from streetnose.trainer.data.stream import Source
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.models import ModelSource, as_model
from streetnose.trainer.prediction import predict_sniffs, predict_stream, sniffs_for
from streetnose.trainer.report.metrics import agreement
from streetnose.trainer.truth import true_labels, true_series

log = logging.getLogger(__name__)


def evaluate(
    model: ModelSource,
    data: Data,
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
    if model.instants:
        for_logs = {"reference": reference, "from": since, "until": until, "interval": interval}
        refuse_options(for_logs, "sniffs")
        return _evaluate_sniffs(model, sniffs_for(model, data), target)
    window = Window.between(since, until, options)
    site = Colocation.read(data, reference, options)
    predictions = predict_stream(model, site.log)
    truth = true_series(model, site, target)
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
    return {
        "model": model.id,
        "target": model.slot,
        "unit": model.unit,
        "from": iso(truth.index[0]),
        "until": iso(truth.index[-1] + length),
        "interval": grid.seconds,
        "intervals": len(truth),
        "intervals_in_training_period": int(seen.sum()),
        **_closeness(means, truth.to_numpy()),
        "share_ok": float(means["quality"].mean()),
    }


def _evaluate_sniffs(model: Model, sniffs: Sniffs, target: str | None) -> dict[str, Any]:
    truth, predictions = true_labels(model, sniffs, target), predict_sniffs(model, sniffs)
    scored = ~np.isnan(truth) & predictions.iloc[:, 0].notna().to_numpy()
    if not scored.any():
        raise StreetnoseError(f"no sniff in {sniffs.name} has both a label and all channels")
    truth, predictions = truth[scored], predictions[scored]
    if model.classes:
        labels = sniffs.label(target or model.header["target"]["column"])[scored]
        scores = _recognition(model.classes, as_words(labels), truth, predictions)
    return {
        "model": model.id,
        "target": model.slot,
        "unit": model.unit,
        "sniffs": len(truth),
        "sniffs_left_out": int((~scored).sum()),
        **(scores if model.classes else _closeness(predictions, truth)),
        "share_ok": float((predictions["quality"] == "ok").mean()),
    }


def _recognition(
    classes: list[str], labels: pd.Series, truth: Floats, predictions: pd.DataFrame
) -> dict[str, Any]:
    """An `unknown` sniff counts by its nearest label. A class that the model lacks is all wrong."""
    found, unknown = predictions.iloc[:, 0], predictions["quality"].str.contains("unknown")
    actual = np.where(truth < 0, labels.to_numpy(str), np.take(classes, truth.astype(int)))
    rows = sorted(set(actual.tolist()), key=lambda name: (name not in classes, name))
    own = {name: actual == name for name in rows}
    return {
        "accuracy": float(np.mean(found.to_numpy() == actual)),
        "mean_confidence": float(predictions["confidence"].mean()),
        "share_unknown": float(unknown.mean()),
        "confusion": {
            name: {
                c: int(n)
                for c, n in found[own[name]].value_counts().reindex(classes, fill_value=0).items()
            }
            for name in rows
        },
        "unknown": {name: int(unknown[own[name]].sum()) for name in rows},
    }


def _closeness(predictions: pd.DataFrame, actual: Floats) -> dict[str, float | None]:
    predicted, margins = predictions.iloc[:, :2].to_numpy().T
    return agreement(predicted, actual) | {
        "coverage": float((abs(predicted - actual) <= margins).mean()),
        "mean_uncertainty": float(margins.mean()),
    }
