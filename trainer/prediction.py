"""Predict a whole log with the engine that a node runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.quality import REASONS, describe_quality
from streetnose.edge.linux import numpy_ops
from streetnose.protocol.model import Model
from streetnose.trainer.data.stream import Source, Stream, elapsed_column, read_stream
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.models import ModelSource, as_model


def predict(
    model: ModelSource,
    data: Source | Sequence[Source],
    *,
    timezone: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """The prediction, `uncertainty` and `quality` of each row, by UTC time and in input order."""
    return predict_stream(as_model(model), read_stream(data, TimeOptions(timezone, date_order)))


def predict_stream(model: Model, stream: Stream) -> pd.DataFrame:
    channels = stream.table[stream.columns(model.channels)]
    order = channels.index.argsort(kind="stable")
    outputs = np.empty((len(order), 3))
    outputs[order] = numpy_ops.in_chunks(
        Predictor(model, numpy_ops).run,
        channels.to_numpy()[order],
        elapsed_column(channels.index[order]),
    )
    qualities = pd.Index([describe_quality(flags) for flags in range(2 ** len(REASONS))])
    return pd.DataFrame(
        {
            model.value_name: outputs[:, 0],
            "uncertainty": outputs[:, 1],
            "quality": qualities[outputs[:, 2].astype(int)].array,
        },
        channels.index,
    )
