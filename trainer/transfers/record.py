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
from streetnose.trainer.data.align import Grid, Window, complete_rows, rows_where, usual_step
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.training.features import follow

_MARGIN_SECONDS = 3600


@dataclass(frozen=True)
class Record:
    channels: pd.DataFrame
    rows: pd.DataFrame  # the channels, then the features, where all are there
    intervals: pd.DataFrame  # the features' means
    unsettled: pd.Index  # the times of its warm-up

    @classmethod
    def of(cls, model: Model, channels: pd.DataFrame, grid: Grid, window: Window) -> Self:
        if len(complete := complete_rows(channels)) < 2:
            raise StreetnoseError("no overlap: no rows with all the channels lie side by side")
        chain = Chain(numpy_ops, model.chains["features"], model.width)
        rows = complete_rows(
            pd.DataFrame(follow(chain, channels, True), channels.index, copy=False)
        )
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
        unsettled = flagged(model, complete, WARMING_UP)
        return cls(channels, rows, intervals, unsettled)

    def rows_in(self, starts: pd.Index, grid: Grid) -> pd.DataFrame:
        rows = self.rows.loc[starts.min() : starts.max() + pd.Timedelta(seconds=grid.seconds)]
        return rows_where(rows, grid.shares_interval(rows.index, starts))

    def near(self, other: pd.DataFrame, grid: Grid) -> pd.DataFrame:
        """The rows over the span of another log's, with a margin for its clock."""
        margin = pd.Timedelta(seconds=grid.seconds + _MARGIN_SECONDS)
        return self.rows.loc[other.index[0] - margin : other.index[-1] + margin]


def weather_columns(model: Model) -> list[int]:
    return [i for i, channel in enumerate(model.header["channels"]) if not channel["gas"]]


def gas_columns(model: Model) -> list[int]:
    return [i for i, channel in enumerate(model.header["channels"]) if channel["gas"]]


def flagged(model: Model, channels: pd.DataFrame, flag: int) -> pd.Index:
    flags = follow(SensorWatch(numpy_ops, gas_columns(model), usual_step(channels.index)), channels)
    return channels.index[flags[:, 0].astype(np.intp) & flag > 0]
