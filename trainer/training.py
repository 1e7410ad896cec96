"""Train a concentration model from a co-location."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from streetnose.edge.core.engine import Chain, Engine
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.export.weight_file import encode_model
from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import decode_model
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Window, iso
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.stream import Source, unix_seconds
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.methods import BlendedRegressor, LinearCalibration, PatternSearchSVR
from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.uncertainty import uncertainty_stages
from streetnose.trainer.samples import Samples, choose_channels, choose_weather, collect_samples

METHODS = {"blend": BlendedRegressor, "svr": PatternSearchSVR, "linear": LinearCalibration}

# The share of the weather-only error that the gas sensors must remove to count as a help.
_MIN_GAS_GAIN = 0.05
# Random walks in their place remove up to about this much on a week of hours.
_BEYOND_CHANCE = 0.2
_CHECK_ROWS = 4


@dataclass(frozen=True)
class Training:
    """A model, the estimator that it was lowered from, and the interval means it was fitted on."""

    model: Model
    estimator: StageRegressor
    X: pd.DataFrame
    y: pd.Series


def train(
    data: Source | Sequence[Source],
    target: str,
    reference: Source | None = None,
    *,
    channels: Sequence[str] | None = None,
    method: str = "blend",
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    interval: str | None = None,
    temperature: str | None = None,
    humidity: str | None = None,
    target_unit: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
) -> Training:
    """What `streetnose train` does. `data` and `reference` are paths or DataFrames."""
    if method not in METHODS:
        raise StreetnoseError(f"unknown method {method!r}; the methods are: {', '.join(METHODS)}")
    options = TimeOptions(timezone, date_order)
    window = Window.between(since, until, options)
    seconds = parse_duration(interval) if interval else None
    unit = _slug("".join(names.words(target_unit))) if target_unit else None

    site = Colocation.read(data, reference, options)
    truth = site.target(target, unit)
    described = _describe_target(str(truth.name), unit)
    chosen = choose_channels(site, truth, window, channels)
    weather = choose_weather(site, chosen, temperature, humidity)
    samples = collect_samples(
        site.log.table[chosen], truth, weather, method == "blend", window, seconds
    )

    X, y = samples.X.to_numpy(), samples.y.to_numpy()
    estimator = _fit(method, samples, list(range(X.shape[1])))
    margin = uncertainty_stages(X, y - estimator.held_out_)
    margins = numpy_ops.in_chunks(
        Chain(numpy_ops, margin, X.shape[1]).apply, samples.rows.to_numpy()
    )
    header = {
        "target": described | {"spread": y.std(), "largest_uncertainty": margins.max()},
        "channels": [
            {
                "name": name,
                "unit": names.unit_of(name),
                "gas": column in samples.features.gas,
                "low": samples.rows[name].min(),
                "high": samples.rows[name].max(),
            }
            for column, name in enumerate(chosen)
        ],
        "period": samples.period,
        "validation": _validate(method, estimator, samples),
        "origin": {
            "streetnose": version("streetnose"),
            "method": method,
            "log": site.log.name,
            "reference": site.reference.name,
            "from": iso(samples.y.index[0]),
            "until": iso(samples.y.index[-1] + pd.Timedelta(seconds=samples.grid.seconds)),
        },
    }
    chains = {
        "features": samples.features.stages,
        "prediction": estimator.to_stages(),
        "uncertainty": margin,
    }
    return Training(_sealed(Model(header, chains, ""), samples), estimator, samples.X, samples.y)


def _fit(method: str, samples: Samples, columns: list[int]) -> StageRegressor:
    X, y = samples.X.to_numpy()[:, columns], samples.y.to_numpy()
    if method != "blend":
        fitted: StageRegressor = METHODS[method]().fit(X, y)
        return fitted
    sets = [
        np.flatnonzero(np.isin(columns, own)).tolist() for own in samples.features.sets.values()
    ]
    positions = unix_seconds(samples.X.index) / samples.grid.seconds
    return BlendedRegressor(sets).fit(X, y, positions)


def _validate(method: str, estimator: StageRegressor, samples: Samples) -> dict[str, Any]:
    y, features = samples.y.to_numpy(), samples.features
    linear = _fit("linear", samples, features.sets["channels"]).held_out_
    if features.weather:
        without_gas = _fit(method, samples, features.weather).held_out_
    else:
        without_gas = LinearCalibration().fit(np.zeros((len(y), 1)), y).held_out_
    return {
        "interval": samples.grid.seconds,
        "intervals": len(y),
        "rmse": rmse(y - estimator.held_out_),
        "linear_rmse": rmse(y - linear),
        "weather_only_rmse": rmse(y - without_gas),
        "has_weather": bool(features.weather),
        "gas_sensors_help": _beats(y - estimator.held_out_, y - without_gas),
    }


def _beats(errors: Floats, baseline: Floats) -> bool:
    """A dead cell's drift can follow the air for days by chance, but not from hour to hour."""
    if rmse(errors) < (1 - _BEYOND_CHANCE) * rmse(baseline):
        return True
    pairs = ((errors, baseline), (np.diff(errors), np.diff(baseline)))
    return all(rmse(own) < (1 - _MIN_GAS_GAIN) * rmse(other) for own, other in pairs)


def _describe_target(column: str, unit: str | None) -> dict[str, Any]:
    stated = names.unit_of(column)
    if stated and unit and stated != unit:
        raise StreetnoseError(
            f"{column!r} is in {stated}, not {unit}; --target-unit only names a unit"
        )
    name = names.gas_of(column) or _slug(names.quantity(column)) or "target"
    return {"name": name, "unit": stated or unit, "column": column}


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text).strip("_")[:32]


def _sealed(model: Model, samples: Samples) -> Model:
    """The model as its file gives it back: with check vectors and an id."""
    # Far-apart rows in quick succession stir the memory more than real neighbours would.
    picked = np.linspace(0, len(samples.rows) - 1, _CHECK_ROWS).astype(int)
    rows = samples.rows.iloc[picked][model.channels].to_numpy()
    elapsed = np.arange(_CHECK_ROWS)[:, None] * 1800.0
    engine = Engine(model, numpy_ops)
    outputs, _ = engine.step(rows, elapsed, np.zeros((1, engine.state_size)))
    model.header["checks"] = [
        {
            "channels": row.tolist(),
            "elapsed": seconds[0],
            "prediction": value,
            "uncertainty": margin,
        }
        for row, seconds, (value, margin) in zip(rows, elapsed, outputs, strict=True)
    ]
    return decode_model(encode_model(model))
