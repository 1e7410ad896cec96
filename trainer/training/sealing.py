"""The last steps of making any model: naming its target, and giving it check vectors and an id."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.core.engine import Engine
from streetnose.edge.core.predictor import check_row
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.export.weight_file import encode_model
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import decode_model
from streetnose.trainer.data import names

VERSION = version("streetnose")

_CHECK_ROWS = 4


@dataclass(frozen=True)
class Training:
    """A model, the same fit as an estimator, and the features it was fitted on."""

    model: Model
    _fit_estimator: Callable[[], Any]
    X: pd.DataFrame
    y: pd.Series
    blocks: NDArray[np.intp] | None = None  # the fold of each row, unless they are in time order

    @cached_property
    def estimator(self) -> Any:
        """Fitted when asked for, since importing scikit-learn takes longer than most fits."""
        return self._fit_estimator()


def describe_target(column: str, unit: str | None, otherwise: str = "target") -> dict[str, Any]:
    stated = names.unit_of(column)
    if stated and unit and stated != unit:
        raise StreetnoseError(
            f"{column!r} is in {stated}, not {unit}; --target-unit only names a unit"
        )
    name = names.gas_of(column) or slug(names.quantity(column)) or otherwise
    return {"name": name, "unit": stated or unit, "column": column}


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text).strip("_")[:32]


def sealed(model: Model, rows: Floats) -> Model:
    """The model as its file gives it back. `rows` are some of its inputs, with none missing."""
    # Far-apart rows in quick succession stir the memory more than real neighbours would.
    picked = rows[np.linspace(0, len(rows) - 1, _CHECK_ROWS).astype(int)]
    instants = model.instants or 1
    checks: list[dict[str, Any]] = [
        {"channels": row[::instants].tolist(), "elapsed": number * 1800.0}
        | ({"ending": row[instants // 2 :: instants].tolist()} if instants > 1 else {})
        for number, row in enumerate(picked)
    ]
    engine = Engine(model, numpy_ops)
    fresh = np.zeros((1, engine.state_size))
    model.header["checks"] = answered_checks(
        checks, instants, lambda x, t: engine.step(x, t, fresh)[0]
    )
    return decode_model(encode_model(model))


def answered_checks(
    checks: list[dict[str, Any]], instants: int, run: Callable[[Floats, Floats], Floats]
) -> list[dict[str, Any]]:
    outputs = run(
        np.array([check_row(check, instants) for check in checks]),
        np.array([[check["elapsed"]] for check in checks]),
    )
    if not np.isfinite(outputs).all():
        raise StreetnoseError("the model gives no value even for the samples it was fitted on")
    return [
        check | {"prediction": value, "uncertainty": margin}
        for check, (value, margin) in zip(checks, outputs[:, :2], strict=True)
    ]
