"""Choose samples with one of the selectors, in the terms of a model."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model
from streetnose.trainer import methods
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.medoids import medoids
from streetnose.trainer.methods.transfer.head import Head

SELECTORS = {
    "medoids": None,
    "kennard-stone": "KennardStone",
    "spxy": "SPXY",
    "kernel-spxy": "KernelSPXY",
}


def choose(model: Model, features: Floats, known: Floats, count: int, selector: str) -> Indices:
    """Rows in the order chosen. They are compared as the model scales them."""
    head = Head.of(model.chains["prediction"])
    X = run_stages(head.entry, features)
    if (kind := SELECTORS[selector]) is None:
        return medoids(X, count)
    y = stand_in(head, features, known)
    y = np.eye(len(model.classes))[y.astype(int)] if model.classes else y
    return np.asarray(getattr(methods, kind)(count).fit(X, y).indices_)


def stand_in(head: Head, features: Floats, known: Floats) -> Floats:
    """The known values or class numbers, and the model's predictions where there are none."""
    return np.where(np.isnan(known), run_stages(head.to_stages(), features)[:, 0], known)
