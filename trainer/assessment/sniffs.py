"""Compare a model's answers with the labels of sniffs."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.metrics import closeness
from streetnose.trainer.assessment.seen import seen_by
from streetnose.trainer.assessment.truth import true_labels
from streetnose.trainer.data.sniffs import Sniffs, as_words
from streetnose.trainer.prediction import predict_rows, sniff_rows

log = logging.getLogger(__name__)


def compare_sniffs(model: Model, sniffs: Sniffs, target: str | None, test_only: bool) -> Comparison:
    """With `test_only`, the sniffs that the model was fitted on are left out."""
    truth, rows = true_labels(model, sniffs, target), sniff_rows(model, sniffs)
    predictions = predict_rows(model, rows, sniffs.labels.index)
    usable = ~np.isnan(truth) & predictions.iloc[:, 0].notna().to_numpy()
    if not usable.any():
        raise StreetnoseError(f"no sniff in {sniffs.name} has both a label and all channels")
    seen = seen_by(model, rows)
    repeated = 0 if seen is None else int((seen & usable).sum())
    scored = usable & ~seen if test_only and seen is not None else usable
    if not scored.any():
        raise StreetnoseError(
            "the model was fitted on these sniffs, so they are no test and get no report; "
            "give others"
        )
    if repeated:
        fate = "are left out" if test_only else "flatter it"
        log.warning(
            "%d of the %d sniffs were in the model's training, and %s", repeated, usable.sum(), fate
        )
    truth, predictions = truth[scored], predictions[scored]
    table = predictions.rename(columns={model.value_name: "predicted"}).assign(actual=truth)
    if model.classes:
        labels = as_words(sniffs.label(target or model.header["target"]["column"])[scored])
        table["actual"] = np.where(
            truth < 0, labels.to_numpy(str), np.take(model.classes, truth.astype(int))
        )
    scores = {
        "model": model.id,
        "target": model.slot,
        "unit": model.unit,
        "sniffs": len(truth),
        "sniffs_left_out": int((~usable).sum()),
        "sniffs_in_training": None if seen is None else repeated * (not test_only),
        "left_out_as_training": repeated * test_only,
        **(_recognition(model.classes, table) if model.classes else closeness(table)),
        "share_ok": float((table["quality"] == "ok").mean()),
    }
    shares = table["quality"].value_counts(normalize=True)
    return Comparison(
        sniffs.name, model, table, scores, {str(k): float(v) for k, v in shares.items()}
    )


def _recognition(classes: list[str], predictions: pd.DataFrame) -> dict[str, Any]:
    """An `unknown` sniff counts by its nearest label. A class that the model lacks is all wrong."""
    found, unknown = predictions["predicted"], predictions["quality"].str.contains("unknown")
    actual = predictions["actual"].to_numpy(str)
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
