"""Any scikit-learn estimator on a model's features, as an ONNX file that a node can run."""

import copy
import hashlib
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import skl2onnx
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline

from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.export.foreign import ForeignHead, foreign_graph
from streetnose.export.onnx_file import save_graph
from streetnose.export.onnx_ops import OPSET
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.methods import register_converters
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, blocks_or_given, rmse
from streetnose.trainer.methods.lowering import affine_stage, run_stages
from streetnose.trainer.methods.uncertainty import COVERAGE, FORECAST_ALLOWANCE
from streetnose.trainer.progress import step
from streetnose.trainer.training.sealing import Training, answered_checks

_TOLERANCE = 5e-4  # of the target's spread; half of what a node allows its check vectors
_ML_OPSET = 3


@step("fitting and converting")
def save_pipeline(estimator: Any, training: Training, path: str | Path) -> dict[str, Any]:
    """Fit a copy of the estimator to `training.X` and `training.y`, convert it, and check that.

    It takes the place of the model's own prediction. Return the new model's id and validation.
    """
    if not isinstance(training, Training):
        raise StreetnoseError("save_pipeline takes what `train` returns, which has the features")
    base, X = training.model, training.X.to_numpy()
    if is_classifier(estimator) != bool(base.classes):
        kind = "a classifier" if base.classes else "a regressor"
        raise StreetnoseError(f"the target {base.slot} needs {kind}")
    y = (
        np.array([base.classes.index(str(own)) for own in training.y])
        if base.classes
        else training.y.to_numpy()
    )
    folds = PredefinedSplit(blocks_or_given(len(y), DEFAULT_FOLDS, training.blocks))
    model = _derived(
        base, type(estimator).__name__, X, y, cross_val_predict(estimator, X, y, cv=folds)
    )
    fitted = clone(estimator).fit(X, y)
    doubt = 1 - model.header["validation"].get("accuracy", 1)
    original = _as_function(fitted, doubt)

    # A rule that holds only at the training rows shows between them.
    between = 0.37 * X + 0.63 * X[np.random.default_rng(0).permutation(len(X))]
    head = _checked_conversion(fitted, original, np.vstack([X, between]), doubt, model)
    features = Chain(numpy_ops, model.chains["features"], model.width)

    def outputs(rows: Floats, elapsed: Floats) -> Floats:
        columns = features.step(rows, elapsed, np.zeros((1, features.state_size)))[0]
        return np.hstack([original(columns), run_stages(model.chains["uncertainty"], columns)])

    model.header["checks"] = answered_checks(base.header["checks"], base.instants or 1, outputs)
    content = head.graph.SerializeToString() + json.dumps([base.id, model.header]).encode()
    model.id = hashlib.sha256(content).hexdigest()[:12]
    save_graph(foreign_graph(model, head), path)
    return {"id": model.id, "validation": model.header["validation"]}


def _derived(base: Model, name: str, X: Floats, y: Floats, held_out: Floats) -> Model:
    """The model with the estimator's own error, and an uncertainty that is scaled to it."""
    header, chains = copy.deepcopy(base.header), dict(base.chains)
    header["origin"]["method"] = name
    header.pop("parts", None)
    scores, baseline = header["validation"], header["origin"].get("baseline")
    if base.classes:
        scores["accuracy"] = float(np.mean(held_out == y))
        scores["candidates"] = [
            {"method": name, "baseline": baseline, "accuracy": scores["accuracy"]}
        ]
        return Model(header, chains, "")
    scores["rmse"] = rmse(y - held_out)
    if baseline:
        scores["baselines"] = {baseline: {"rmse": scores["rmse"]}}
    shares = np.abs(y - held_out) / run_stages(chains["uncertainty"], X)[:, 0]
    factor = FORECAST_ALLOWANCE * float(np.quantile(shares, COVERAGE, method="higher"))
    chains["uncertainty"] = [*chains["uncertainty"], affine_stage([[factor]])]
    header["target"]["largest_uncertainty"] *= factor
    return Model(header, chains, "")


def _as_function(fitted: Any, doubt: float) -> Callable[[Floats], Floats]:
    """The prediction, and for a classifier also 1 less its confidence."""

    def outputs(X: Floats) -> Floats:
        columns = [np.ravel(fitted.predict(X))]
        if hasattr(fitted, "predict_proba"):
            columns.append(1 - fitted.predict_proba(X).max(axis=1))
        elif is_classifier(fitted):
            columns.append(np.full(len(X), doubt))
        return np.column_stack(columns).astype(float)

    return outputs


def _checked_conversion(
    fitted: Any, original: Callable[[Floats], Floats], X: Floats, doubt: float, model: Model
) -> ForeignHead:
    """Many operators exist in 32 bits only, and others need 64 to be right."""
    register_converters()
    expected, faults = original(X), []
    tolerance = _TOLERANCE * model.header["target"]["spread"]
    fixed_doubt = doubt if model.classes and not hasattr(fitted, "predict_proba") else None
    for kind in (np.float64, np.float32):
        try:
            with warnings.catch_warnings(action="ignore"):
                graph = skl2onnx.to_onnx(
                    fitted,
                    X[:1].astype(kind),
                    options=_options(fitted),
                    target_opset={"": OPSET, "ai.onnx.ml": _ML_OPSET},
                )
            head = ForeignHead(graph, bool(model.classes), fixed_doubt)
            worst = float(np.abs(head.run(X) - expected).max())
        except Exception as error:  # converters and onnxruntime raise all kinds
            faults.append(f"in {kind.__name__}, {str(error).strip().splitlines()[0][:200]}")
            continue
        if worst <= tolerance:
            return head
        faults.append(f"in {kind.__name__}, it differs from the original by up to {worst:.3g}")
    raise StreetnoseError(
        f"the conversion to ONNX fails, so nothing is written: {'; '.join(faults)}"
    )


def _options(fitted: Any) -> dict[Any, Any] | None:
    if not is_classifier(fitted):
        return None
    if hasattr(fitted, "predict_proba"):
        return {"zipmap": False}  # probabilities as a plain matrix
    # Unless its last step has options of its own, skl2onnx gives it one that it then refuses.
    return {type(fitted[-1]): {"nocl": False}} if isinstance(fitted, Pipeline) else None
