"""From a co-location to the interval means that a model is fitted on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetnose.edge.core.quality import WARMING_UP
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.align import (
    MIN_COVERAGE,
    Grid,
    Window,
    check_overlap,
    complete_rows,
    pair,
    rows_where,
    usual_step,
)
from streetnose.trainer.data.cleaning import stuck_cells
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.columns import default_channels, is_copy
from streetnose.trainer.progress import step
from streetnose.trainer.training.features import Features, find_weather, plan_features
from streetnose.trainer.training.screening import unexplained, wild_rows

log = logging.getLogger(__name__)

MIN_INTERVALS = 24
# How far outside its usual range a value is suspect, in widths of that range. Pollution has long
# tails, and a reference has been checked already.
_WILD_FEATURE, _WILD_REFERENCE = 1, 3


@dataclass(frozen=True)
class Samples:
    X: pd.DataFrame  # the features' means, by each interval's start
    y: pd.Series
    features: Features
    rows: pd.DataFrame  # the features' rows that went into X, less any wild ones
    grid: Grid
    period: float


def choose_channels(
    site: Colocation, truth: pd.Series, window: Window, given: Sequence[str] | None
) -> list[str]:
    table = site.log.table
    check_overlap(table, truth, window)
    if given:
        channels = list(dict.fromkeys(site.log.columns(given)))
        original = site.reference.table[str(truth.name)]
        if copies := [name for name in channels if is_copy(table[name], original)]:
            raise StreetnoseError(f"{copies[0]!r} is the target itself; take it out of --channels")
    elif site.reference is site.log:
        # If no mark tells the target from a sensor, then its like are the station's too.
        target = str(truth.name)
        unmarked = names.is_bare_pollutant(target) and not names.is_reference(target)
        station = [
            own for own in table if unmarked and own != target and names.is_bare_pollutant(str(own))
        ]
        if station:
            log.info(
                "taken for the reference's other instruments: %s", ", ".join(map(str, station))
            )
        sensors = window.rows(table).drop(columns=[target, *station])
        channels = default_channels(sensors, table[[target]])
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


@step("averaging the features")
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

    flags = features.watch(channels, period)
    stuck = np.asarray(stuck_cells(channels.iloc[:, features.gas]).any(axis=1))
    if stuck.any():
        log.warning("left out %d rows in which a gas sensor is stuck", stuck.sum())
    rows = window.rows(complete_rows(rows_where(features.compute(channels), ~stuck)))
    X, y = pair(rows, truth, grid, window)

    wild = wild_rows(rows, _WILD_FEATURE)
    suspect = rows.index[wild].append(
        [
            channels.index[flags & WARMING_UP > 0],
            truth.index[wild_rows(truth.to_frame(), _WILD_REFERENCE)],
        ]
    )
    kept = ~unexplained(X, y, grid.shares_interval(X.index, suspect))
    X, y = X[kept], y[kept]
    if len(y) < MIN_INTERVALS:
        raise StreetnoseError(_too_few(len(y), grid, window.rows(channels)))
    if y.min() == y.max():
        raise StreetnoseError(
            f"the reference is {y.iloc[0]:g} throughout, so nothing can be learnt"
        )

    return Samples(
        X, y, features, rows[~wild & grid.shares_interval(rows.index, X.index)], grid, period
    )


def _too_few(count: int, grid: Grid, channels: pd.DataFrame) -> str:
    filled = channels.notna().mean()
    sparse = (
        f" {filled.idxmin()!r} is missing in {1 - filled.min():.0%} of the rows; see --channels."
    )
    return (
        f"too few hours to train on: {count} intervals of {format_duration(grid.seconds)}, and at "
        f"least {MIN_INTERVALS} are needed. An interval counts if the reference and all channels "
        "cover 75% of it."
    ) + (sparse if filled.min() < MIN_COVERAGE else "")
