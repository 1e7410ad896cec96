"""The true values of a model's target in a user's data, in the model's own unit or classes."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data import names
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.sniffs import Sniffs, class_numbers

# Units that differ by a factor alone, whatever the gas and the air.
_FACTORS = {
    ("ppm", "ppb"): 1e3,
    ("ppb", "ppm"): 1e-3,
    ("mgm3", "ugm3"): 1e3,
    ("ugm3", "mgm3"): 1e-3,
}


def true_series(model: Model, site: Colocation, target: str | None) -> pd.Series:
    trained_on = site.reference.find(model.header["target"]["column"])
    truth = site.target(target or trained_on or model.slot, model.unit)
    if site.reference is site.log and truth.name in site.log.columns(model.channels):
        raise StreetnoseError(
            f"{truth.name!r} is one of the model's channels; give a --reference file"
        )
    return _converted(truth, model)


def true_labels(model: Model, sniffs: Sniffs, target: str | None) -> Floats:
    """Each sniff's value, or its class's number, with -1 for a strange class and NaN for none."""
    labels = sniffs.label(target or model.header["target"]["column"])
    if model.classes:
        return class_numbers(labels, model.classes)
    if labels.dtype.kind not in "iuf" and labels.notna().any():
        raise StreetnoseError(f"{labels.name!r} in {sniffs.name} is text; the model needs numbers")
    return _converted(labels.astype(float), model).to_numpy(dtype=np.float64)


def _converted(truth: pd.Series, model: Model) -> pd.Series:
    unit = names.unit_of(str(truth.name))
    if not unit or not model.unit or unit == model.unit:
        return truth
    if (unit, model.unit) not in _FACTORS:
        raise StreetnoseError(
            f"the reference {truth.name!r} is in {unit}, but the model predicts {model.unit}; "
            "convert the reference"
        )
    return truth * _FACTORS[unit, model.unit]
