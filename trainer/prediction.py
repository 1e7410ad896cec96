"""Predict a whole log or a set of sniffs with the engine that a node runs."""

import numpy as np
import pandas as pd

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.quality import REASONS, describe_quality
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.narrowing import quick_predictor
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model
from streetnose.trainer.data import names
from streetnose.trainer.data.sniff_sets import Data, read_sniffs
from streetnose.trainer.data.sniffs import Sniffs
from streetnose.trainer.data.stream import Stream, elapsed_column, read_stream
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.models import ModelSource, as_model
from streetnose.trainer.progress import step


@step("predicting")
def predict(
    model: ModelSource,
    data: Data,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """The prediction, `uncertainty` and `quality` in input order, by UTC time or by file."""
    model = as_model(model)
    if model.instants:
        return predict_sniffs(model, sniffs_for(model, data))
    return predict_stream(model, read_stream(data, TimeOptions(timezone, date_order)))


def predictor(model: ModelSource) -> Predictor:
    """What a node keeps, for rows that come one by one."""
    return quick_predictor(as_model(model))


def predict_stream(model: Model, stream: Stream) -> pd.DataFrame:
    channels = stream.table[stream.columns(model.channels)]
    is_in_order = channels.index.is_monotonic_increasing
    order = slice(None) if is_in_order else channels.index.argsort(kind="stable")
    outputs = np.empty((len(channels), 3))
    outputs[order] = _run(
        model,
        channels.to_numpy()[order],
        elapsed_column(channels.index[order]),
        np.max(stream.saturated_cells(channels.columns), axis=1)[order, None].astype(float),
    )
    return _table(model, outputs, channels.index)


def predict_sniffs(model: Model, sniffs: Sniffs) -> pd.DataFrame:
    return predict_rows(model, sniff_rows(model, sniffs), sniffs.labels.index)


def predict_rows(model: Model, rows: Floats, files: pd.Index) -> pd.DataFrame:
    outputs = _run(model, rows, np.zeros((len(rows), 1)))
    return _table(model, outputs, files)


def sniffs_for(model: Model, data: Data) -> Sniffs:
    """In a table, the model's channels are the channels, and all else is labels."""
    wanted = {names.simplified(name) for name in model.channels}
    return read_sniffs(data, lambda name: names.simplified(name) in wanted, model.instants != 1)


def sniff_rows(model: Model, sniffs: Sniffs) -> Floats:
    cycle = model.header["origin"].get("phases", ())
    return sniffs.rows(model.channels, model.instants or 1, model.period, cycle)


def _run(model: Model, rows: Floats, *columns: Floats) -> Floats:
    follower = Predictor(model, numpy_ops)
    with step("predicting", len(rows)) as own:

        def run(block: Floats, *others: Floats) -> Floats:
            own.done += len(block)
            return np.asarray(follower.run(block, *others))

        return numpy_ops.in_chunks(run, rows, *columns)


def _table(model: Model, outputs: Floats, index: pd.Index) -> pd.DataFrame:
    qualities = pd.Index([describe_quality(flags) for flags in range(2 ** len(REASONS))])
    values = pd.Series(outputs[:, 0])
    table = pd.DataFrame(
        {
            model.value_name: values.map(dict(enumerate(model.classes)))
            if model.classes
            else values,
            "uncertainty": outputs[:, 1],
            "quality": qualities[outputs[:, 2].astype(int)].array,
        }
    ).set_axis(index)
    return table.assign(confidence=1 - outputs[:, 1]) if model.classes else table
