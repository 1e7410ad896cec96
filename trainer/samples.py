"""From a co-location to the interval means that a model is fitted on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Grid, Window, check_overlap, pair, usual_step
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.columns import default_channels, is_copy
from streetnose.trainer.features import (
    Features,
    Flags,
    find_weather,
    plan_features,
    stuck,
    warming_up,
)
from streetnose.trainer.methods import LinearCalibration
from streetnose.trainer.methods.folds import rmse

log = logging.getLogger(__name__)

MIN_INTERVALS = 24
_UNSETTLED_ERRORS = 3  # times the usual error


@dataclass(frozen=True)
class Samples:
    X: pd.DataFrame  # the features' means, by each interval's start
    y: pd.Series
    features: Features
    rows: pd.DataFrame  # the raw channels that went into X
    grid: Grid
    period: float


def choose_channels(
    site: Colocation, truth: pd.Series, window: Window, given: Sequence[str] | None
) -> list[str]:
    table = site.log.table
    check_overlap(table, truth, window)
    if given:
        channels = list(dict.fromkeys(site.log.columns(given)))
        if copies := [name for name in channels if is_copy(table[name], truth)]:
            raise StreetnoseError(f"{copies[0]!r} is the target itself; take it out of --channels")
    elif site.reference is site.log:
        channels = default_channels(window.rows(table).drop(columns=truth.name), truth.to_frame())
    else:
        channels = default_channels(window.rows(table), site.reference.table)
    if not channels:
        raise StreetnoseError(f"{site.log.name} has no column that can serve as a channel")
    log.info("channels: %s", ", ".join(channels))
    return channels


def choose_weather(
    site: Colocation, channels: list[str], temperature: str | None, humidity: str | None
) -> tuple[str | None, str | None]:
    chosen = [
        site.log.columns([given])[0] if given else found
        for given, found in zip((temperature, humidity), find_weather(channels), strict=True)
    ]
    for role, name in zip(("temperature", "humidity"), chosen, strict=True):
        if name is None:
            log.info("no channel is named like a %s; --%s names one", role, role)
        elif name not in channels:
            raise StreetnoseError(
                f"--{role} {name} is not among the channels; add it to --channels"
            )
    if chosen[0] and chosen[0] == chosen[1]:
        raise StreetnoseError(f"{chosen[0]!r} cannot be both --temperature and --humidity")
    return chosen[0], chosen[1]


def collect_samples(
    channels: pd.DataFrame,
    truth: pd.Series,
    weather: tuple[str | None, str | None],
    derived: bool,
    window: Window,
    interval: float | None,
) -> Samples:
    # Rows before the window still fill the memory. Rows after it play no part at all.
    past = Window(None, window.end)
    channels, truth = past.rows(channels), past.rows(truth.to_frame()).iloc[:, 0]
    features = plan_features(window.rows(channels), *weather, derived)
    period = usual_step(channels.index)
    grid = Grid.between(channels.index, truth.index, interval)

    sensors = [
        name for name in channels.columns if name not in weather and not names.is_weather(name)
    ]
    frozen = stuck(channels[sensors])
    if frozen.any():
        log.warning("left out %d rows in which every gas sensor is stuck", frozen.sum())
    usable = features.compute(channels)[~frozen].dropna()
    X, y = pair(usable, truth, grid, window)
    warming = np.isin(
        grid.numbers(X.index), grid.numbers(channels.index)[warming_up(channels, period)]
    )
    unsettled = _unsettled(X[channels.columns], y, warming)
    X, y = X[~unsettled], y[~unsettled]
    if len(y) < MIN_INTERVALS:
        raise StreetnoseError(_too_few(len(y), grid, window.rows(channels)))
    if y.min() == y.max():
        raise StreetnoseError(
            f"the reference is {y.iloc[0]:g} throughout, so nothing can be learnt"
        )

    rows = usable.loc[np.isin(grid.numbers(usable.index), grid.numbers(X.index)), channels.columns]
    return Samples(X, y, features, rows, grid, period)


def _unsettled(X: pd.DataFrame, y: pd.Series, warming: Flags) -> Flags:
    """The warm-up intervals that the rest of the log cannot explain.

    A log may start long after its sensors did, and then its first hours are as good as any.
    """
    if not warming.any() or (~warming).sum() < MIN_INTERVALS // 2:
        return np.zeros_like(warming)
    line = LinearCalibration().fit(X[~warming], y[~warming])
    usual = rmse(y[~warming].to_numpy() - line.held_out_)
    unsettled: Flags = warming & (
        np.abs(y.to_numpy() - line.predict(X)) > _UNSETTLED_ERRORS * usual
    )
    if unsettled.any():
        log.warning(
            "left out %d intervals in which the sensors were still settling", unsettled.sum()
        )
    return unsettled


def _too_few(count: int, grid: Grid, channels: pd.DataFrame) -> str:
    filled = channels.notna().mean()
    sparse = f" {filled.idxmin()!r} is missing in {1 - filled.min():.0%} of the rows."
    return (
        f"too few hours to train on: {count} intervals of {format_duration(grid.seconds)}, and at "
        f"least {MIN_INTERVALS} are needed. An interval counts if the reference and all channels "
        "cover 75% of it."
    ) + (sparse if filled.min() < 0.75 else "")
