"""How well predictions agree with a reference."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats


def agreement(predicted: Floats, actual: Floats) -> dict[str, float | None]:
    """Errors, and the line predicted = slope * actual + intercept with its squared correlation."""
    errors = predicted - actual
    scores: dict[str, float | None] = {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.mean(np.abs(errors))),
        "bias": float(np.mean(errors)),
    }
    if not (np.ptp(actual) and np.ptp(predicted)):
        return scores | dict.fromkeys(("slope", "intercept", "r2"))
    slope, intercept = np.polyfit(actual, predicted, 1)
    r2 = np.corrcoef(actual, predicted)[0, 1] ** 2
    return scores | {"slope": float(slope), "intercept": float(intercept), "r2": float(r2)}


def closeness(table: pd.DataFrame) -> dict[str, float | None]:
    """Of the columns `predicted` and `actual`, and `uncertainty` if there is one."""
    predicted, actual = table["predicted"].to_numpy(), table["actual"].to_numpy()
    scores = agreement(predicted, actual)
    if "uncertainty" not in table:
        return scores | {"coverage": None, "mean_uncertainty": None}
    margins = table["uncertainty"].to_numpy()
    held = float((abs(predicted - actual) <= margins).mean())
    return scores | {"coverage": held, "mean_uncertainty": float(margins.mean())}
