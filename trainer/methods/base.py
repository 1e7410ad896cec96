"""What the estimators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.lowering import run_stages

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class StageRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor that predicts by running its own stages, as a node does.

    After `fit`, `held_out_` has shape (n_samples,): each training row as predicted by a fit without
    its fold.
    """

    stages_: list["Stage"]
    held_out_: Floats

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_

    def predict(self, X: ArrayLike) -> Floats:
        """Take shape (n_samples, n_features), and return shape (n_samples,)."""
        stages = self.to_stages()
        return run_stages(stages, validate_data(self, X, dtype=np.float64, reset=False))[:, 0]

    def _checked(self, X: ArrayLike, y: Any) -> tuple[Floats, Floats]:
        rows, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        return rows, np.asarray(y, dtype=np.float64)

    # skl2onnx looks for these two on any estimator, so nothing has to import it beforehand.
    def onnx_shape_calculator(self) -> Callable[..., None]:
        from streetnose.export.skl2onnx_converter import declare_shape

        return declare_shape

    def onnx_converter(self) -> Callable[..., None]:
        from streetnose.export.skl2onnx_converter import convert

        return convert


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def fit_transform(self, X: ArrayLike, y: Any = None) -> Any:
        self.fit(X, y)
        with config_context(assume_finite=True):  # `fit` has looked
            return self.transform(X)
