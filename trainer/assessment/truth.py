"""The true values of a model's target in a user's data, in the model's own unit or classes."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data import names, units
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.sniffs import Sniffs, class_numbers


def true_series(model: Model, site: Colocation, target: str | None) -> pd.Series:
    trained_on = site.reference.find(model.header["target"]["column"])
    truth, _ = site.target(target or trained_on or model.slot, model.unit)
    if site.reference is site.log and truth.name in site.log.columns(model.channels):
        raise StreetnoseError(
            f"{truth.name!r} is one of the model's channels; give a --reference file"
        )
    return truth


def true_labels(model: Model, sniffs: Sniffs, target: str | None) -> Floats:
    """Each sniff's value, or its class's number, with -1 for a strange class and NaN for none."""
    labels = sniffs.label(target or model.header["target"]["column"])
    if model.classes:
        return class_numbers(labels, model.classes)
    if labels.dtype.kind not in "iuf" and labels.notna().any():
        raise StreetnoseError(f"{labels.name!r} in {sniffs.name} is text; the model needs numbers")
    unit = names.unit_of(str(labels.name))
    factor = units.factor(unit, model.unit, model.slot, "eu") if unit and model.unit else 1
    return np.asarray(factor * labels.astype(float), dtype=np.float64)
