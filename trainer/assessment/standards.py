"""The US EPA's performance targets, and the EU's relative expanded uncertainty."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.assessment.metrics import agreement
from streetnose.trainer.data import units
from streetnose.trainer.data.names import CONCENTRATIONS


class Targets(NamedTuple):
    """On hourly means."""

    unit: str
    slope: float  # either side of 1
    intercept: float
    r2: float
    rmse: float
    sd: float


EPA = {
    "no2": Targets("ppb", 0.35, 5, 0.70, 15, 5),
    "o3": Targets("ppb", 0.2, 5, 0.80, 5, 5),
    "co": Targets("ppm", 0.2, 0.05, 0.80, 0.15, 0.02),
}
EPA_CV_PERCENT = 30
# The level in µg/m³, and the figures in % of CEN/TS 17660-1's classes. The first is also the
# directive's for indicative measurement.
EU = {"no2": (200.0, (25, 75, 200))}

_HOUR = 3600


def epa_targets(
    table: pd.DataFrame, gas: str, unit: str | None, seconds: float, standard: str
) -> list[dict[str, Any]] | None:
    """None where they do not apply."""
    if gas not in EPA or unit not in CONCENTRATIONS or seconds != _HOUR:
        return None
    own = EPA[gas]
    factor = units.factor(unit, own.unit, gas, standard)
    found = agreement(factor * table["predicted"].to_numpy(), factor * table["actual"].to_numpy())
    return [
        _row("slope", found["slope"], 1 - own.slope, 1 + own.slope, None),
        _row("intercept", found["intercept"], -own.intercept, own.intercept, own.unit),
        _row("R²", found["r2"], own.r2, None, None),
        _row("RMSE", found["rmse"], None, own.rmse, own.unit),
    ]


def precision(
    predictions: Sequence[pd.Series], gas: str, unit: str | None, seconds: float, standard: str
) -> dict[str, Any] | None:
    """How far units differ from their mean, in the intervals that all have."""
    values = pd.concat(predictions, axis=1, join="inner").to_numpy()
    if len(values) < 3:
        return None
    spread = float(
        np.sqrt(np.sum((values - values.mean(axis=1, keepdims=True)) ** 2) / (values.size - 1))
    )
    percent = 100 * spread / float(values.mean()) if values.mean() > 0 else None
    targets = None
    if gas in EPA and unit in CONCENTRATIONS and seconds == _HOUR:
        own = EPA[gas]
        targets = [
            _row(
                "SD between units",
                spread * units.factor(unit, own.unit, gas, standard),
                None,
                own.sd,
                own.unit,
            ),
            _row("CV between units", percent, None, EPA_CV_PERCENT, "%"),
        ]
    return {"intervals": len(values), "sd": spread, "cv_percent": percent, "epa": targets}


def eu_uncertainty(
    table: pd.DataFrame, gas: str, unit: str | None, seconds: float, standard: str, u_ref: float
) -> dict[str, Any] | None:
    if gas not in EU or unit not in CONCENTRATIONS or seconds != _HOUR:
        return None
    level, classes = EU[gas]
    own_level = level * units.factor("ugm3", unit, gas, standard)
    (percent,) = expanded_uncertainty(table, np.array([own_level]), u_ref)
    if not np.isfinite(percent):
        return None
    return {
        "level_ugm3": level,
        "level": own_level,
        "percent": float(percent),
        "u_ref": u_ref,
        "class_figure_met": next((n for n, most in enumerate(classes, 1) if percent <= most), None),
        "highest_reference": float(table["actual"].max()),
    }


def expanded_uncertainty(table: pd.DataFrame, levels: Floats, u_ref: float) -> Floats:
    """In % of each level, from an orthogonal regression of the prediction on the reference."""
    x, y = table["actual"].to_numpy(), table["predicted"].to_numpy()
    (sxx, sxy), (_, syy) = np.cov(x, y)
    if not sxy:
        return np.full(len(levels), np.nan)
    slope = (syy - sxx + np.hypot(syy - sxx, 2 * sxy)) / (2 * sxy)
    intercept = y.mean() - slope * x.mean()
    random = max(np.sum((y - intercept - slope * x) ** 2) / (len(x) - 2) - u_ref**2, 0.0)
    return np.asarray(200 * np.sqrt(random + (intercept + (slope - 1) * levels) ** 2) / levels)


def _row(
    name: str, value: float | None, low: float | None, high: float | None, unit: str | None
) -> dict[str, Any]:
    met = value is not None and (low is None or value >= low) and (high is None or value <= high)
    return {"name": name, "value": value, "low": low, "high": high, "unit": unit, "met": bool(met)}
