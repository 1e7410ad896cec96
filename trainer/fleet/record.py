"""A log as a model sees it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from streetnose.edge.core.engine import Chain
from streetnose.edge.core.quality import WARMING_UP, SensorWatch
from streetnose.edge.linux import numpy_ops
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import Grid, Window, usual_step
from streetnose.trainer.features import follow
from streetnose.trainer.methods.lowering import run_stages


@dataclass(frozen=True)
class Record:
    channels: pd.DataFrame
    rows: pd.DataFrame  # the channels, then the features, where all are there
    intervals: pd.DataFrame  # the features' means
    unsettled: pd.Index  # the times of its warm-up

    @classmethod
    def of(cls, model: Model, channels: pd.DataFrame, grid: Grid, window: Window) -> Self:
        if len(channels.dropna()) < 2:
            raise StreetnoseError("no overlap: no rows with all the channels lie side by side")
        features = follow(Chain(numpy_ops, model.chains["features"], model.width), channels)
        rows = pd.DataFrame(np.hstack([channels, features]), channels.index).dropna()
        if rows.empty:
            name = channels.columns[
                np.isnan(run_stages(model.chains["features"][:1], channels.to_numpy()))
                .mean(axis=0)
                .argmax()
            ]
            raise StreetnoseError(
                f"{name!r} is about {channels[name].median():.4g}, which the model takes to be "
                "impossible; give it in the unit that the model was trained on"
            )
        intervals = window.rows(grid.means(rows.iloc[:, model.width :]), grid.seconds)
        unsettled = flagged(model, channels.dropna(), WARMING_UP)
        return cls(channels, rows, intervals, unsettled)


def weather_columns(model: Model) -> list[int]:
    return [i for i, channel in enumerate(model.header["channels"]) if not channel["gas"]]


def gas_columns(model: Model) -> list[int]:
    return [i for i, channel in enumerate(model.header["channels"]) if channel["gas"]]


def flagged(model: Model, channels: pd.DataFrame, flag: int) -> pd.Index:
    flags = follow(SensorWatch(numpy_ops, gas_columns(model), usual_step(channels.index)), channels)
    return channels.index[flags[:, 0].astype(np.intp) & flag > 0]
