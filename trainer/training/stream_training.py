"""Train a concentration model from a co-location."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from streetnose.edge.core.quality import STUCK_SECONDS
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model
from streetnose.trainer import methods
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Window, iso
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.methods.blend import blend
from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.least_squares import linear
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.regression import Regression
from streetnose.trainer.methods.uncertainty import uncertainty_stages
from streetnose.trainer.notes import notes_off
from streetnose.trainer.progress import step
from streetnose.trainer.training.lag import check_lag
from streetnose.trainer.training.samples import (
    Samples,
    choose_channels,
    choose_weather,
    collect_samples,
)
from streetnose.trainer.training.sealing import VERSION, Training, describe_target, sealed

METHODS = ("blend", "svr", "linear")

# The share of the weather-only error that the gas sensors must remove to count as a help.
_MIN_GAS_GAIN = 0.05
# Random walks in their place remove up to about this much on a week of hours.
_BEYOND_CHANCE = 0.2
_STILL_MARGIN = 3


def train_on_stream(
    site: Colocation,
    target: str,
    unit: str | None,
    channels: Sequence[str] | None,
    weather_names: tuple[str | None, str | None],
    method: str,
    window: Window,
    seconds: float | None,
) -> Training:
    truth, unit = site.target(target, unit or names.unit_of(target))
    described = describe_target(str(truth.name), None) | {"unit": unit}
    chosen = choose_channels(site, truth, window, channels)
    weather = choose_weather(site, chosen, *weather_names)

    def fitted(reference: pd.Series) -> tuple[Samples, Regression, float]:
        own = collect_samples(
            site.log.table[chosen], reference, weather, method == "blend", window, seconds
        )
        fit = _fit(method, _Lesson.of(own, range(own.X.shape[1])))
        return own, fit, rmse(own.y.to_numpy() - fit.held_out)

    def quiet_error(reference: pd.Series) -> float:
        with notes_off():
            return fitted(reference)[2]

    samples, fit, error = fitted(truth)
    if site.options.lag is None:
        check_lag(samples, truth, window, error, quiet_error)

    X, y = samples.X.to_numpy(), samples.y.to_numpy()
    margin = uncertainty_stages(X, y - fit.held_out)
    margins = run_stages(margin, samples.rows.to_numpy())
    header = {
        "target": described | {"spread": y.std(), "largest_uncertainty": margins.max()},
        "channels": [
            {
                "name": name,
                "unit": names.unit_of(name),
                "gas": (is_gas := column in samples.features.gas),
                "low": samples.rows[name].min(),
                "high": samples.rows[name].max(),
            }
            | ({"stuck_after": _stuck_after(samples.rows[name])} if is_gas else {})
            for column, name in enumerate(chosen)
        ],
        "period": samples.period,
        "validation": _validate(method, fit, samples),
        "origin": {
            "streetnose": VERSION,
            "method": method,
            "log": site.log.name,
            "reference": site.reference.name,
            **({"lag": lag} if (lag := site.options.lag_seconds()) else {}),
            "from": iso(samples.y.index[0]),
            "until": iso(samples.y.index[-1] + pd.Timedelta(seconds=samples.grid.seconds)),
        },
    }
    chains = {
        "features": samples.features.stages,
        "prediction": fit.stages,
        "uncertainty": margin,
    }
    model = sealed(Model(header, chains, ""), samples.rows[chosen].to_numpy())
    estimator = partial(_estimator, method, _Lesson.of(samples, range(X.shape[1])))
    return Training(model, estimator, samples.X, samples.y)


def _stuck_after(values: pd.Series) -> float:
    """Seconds. Well beyond the longest that the channel held still in training."""
    seconds = unix_seconds(values.index)
    changes = np.flatnonzero(np.diff(values.to_numpy())) + 1
    longest = (seconds[np.r_[changes - 1, -1]] - seconds[np.r_[0, changes]]).max()
    return _STILL_MARGIN * max(float(longest), STUCK_SECONDS)


class _Lesson(NamedTuple):
    X: Floats
    y: Floats
    positions: Floats
    sets: list[list[int]]

    @classmethod
    def of(cls, samples: Samples, columns: Sequence[int]) -> Self:
        sets = samples.features.sets.values()
        return cls(
            samples.X.to_numpy()[:, columns],
            samples.y.to_numpy(copy=True),
            unix_seconds(samples.X.index) / samples.grid.seconds,
            [np.flatnonzero(np.isin(columns, own)).tolist() for own in sets],
        )


def _fit(method: str, lesson: _Lesson) -> Regression:
    if method == "blend":
        return blend(*lesson)
    if method == "linear":
        return linear(lesson.X, lesson.y)
    estimator = _estimator(method, lesson)
    return Regression(estimator.to_stages(), estimator.held_out_)


def _estimator(method: str, lesson: _Lesson) -> Any:
    times = [lesson.positions] * (method == "blend")
    return stream_regressor(method, lesson.sets).fit(lesson.X, lesson.y, *times)


def stream_regressor(method: str, sets: list[list[int]]) -> Any:
    if method == "blend":
        return methods.BlendedRegressor(sets)
    return methods.PatternSearchSVR() if method == "svr" else methods.LinearCalibration()


@step("validating")
def _validate(method: str, fit: Regression, samples: Samples) -> dict[str, Any]:
    y, features = samples.y.to_numpy(), samples.features
    line = _fit("linear", _Lesson.of(samples, features.sets["channels"]))
    if features.weather:
        without_gas = _fit(method, _Lesson.of(samples, features.weather))
    else:
        without_gas = linear(np.zeros((len(y), 1)), y)
    return {
        "interval": samples.grid.seconds,
        "intervals": len(y),
        "rmse": rmse(y - fit.held_out),
        "linear_rmse": rmse(y - line.held_out),
        "weather_only_rmse": rmse(y - without_gas.held_out),
        "has_weather": bool(features.weather),
        "gas_sensors_help": _beats(y - fit.held_out, y - without_gas.held_out),
    }


def _beats(errors: Floats, baseline: Floats) -> bool:
    """A dead cell's drift can follow the air for days by chance, but not from hour to hour."""
    if rmse(errors) < (1 - _BEYOND_CHANCE) * rmse(baseline):
        return True
    pairs = ((errors, baseline), (np.diff(errors), np.diff(baseline)))
    return all(rmse(own) < (1 - _MIN_GAS_GAIN) * rmse(other) for own, other in pairs)
