"""What the estimators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.lowering import affine_stage, run_stages
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class Lowered:
    """A regressor that predicts by running its own stages, as a node does.

    After `fit`, `held_out_` has shape (n_samples,): each training row as predicted by a fit without
    its fold.
    """

    held_out_: Floats

    def to_stages(self) -> list["Stage"]:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> Floats:
        """Take shape (n_samples, n_features), and return shape (n_samples,)."""
        stages = self.to_stages()
        return run_stages(stages, validate_data(self, X, dtype=np.float64, reset=False))[:, 0]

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


class StageTransformer(Transformer):
    """One that transforms by running the `stages_` that its `fit` sets."""

    stages_: list["Stage"]

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_

    def transform(self, X: ArrayLike) -> Floats:
        return run_stages(self.to_stages(), validate_data(self, X, dtype=np.float64, reset=False))


class StageRegressor(RegressorMixin, Lowered, BaseEstimator):  # type: ignore[misc]
    """One that works on standardized columns. Its rows are taken to be in time order."""

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return [self.input_scaling_.to_stage(), *self._scaled_stages()]

    def _scaled_stages(self) -> list["Stage"]:
        """The stages from standardized inputs to the prediction."""
        raise NotImplementedError

    def _standardized(self, X: ArrayLike, y: Any) -> tuple[Floats, Floats]:
        """Check the training data, learn its scales, and return it standardized."""
        rows, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        self.input_scaling_ = Scaling.of(rows)
        self.target_centre_ = float(np.mean(target))
        self.target_spread_ = float(np.std(target)) or 1.0
        return self.input_scaling_.apply(rows), (target - self.target_centre_) / self.target_spread_

    def _in_target_unit(self, standardized: Floats) -> Floats:
        return standardized * self.target_spread_ + self.target_centre_

    def _output_stage(self, weights: Floats, bias: float) -> "Stage":
        """The last stage, from a linear function that gives the standardized target."""
        return affine_stage(weights * self.target_spread_, self._in_target_unit(np.array([bias])))
