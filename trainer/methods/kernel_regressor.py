"""The default concentration model for sniffs, as an estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.trainer.methods.base import Lowered
from streetnose.trainer.methods.folds import blocks_or_given, dealt_blocks
from streetnose.trainer.methods.kernel_ridge import MAX_ROWS, kernel_ridge
from streetnose.trainer.methods.scaling import check_instants

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


class KernelRegressor(RegressorMixin, Lowered, BaseEstimator):  # type: ignore[misc]
    """A concentration from curves. Each sensor counts by how closely it follows the target.

    A row has `instants` columns for each sensor. The kernel's width and the penalty are chosen on
    held-out folds, with the sensors' gains made to wander as much as they do in the data.
    `held_out_` has each row as it is, predicted without its fold. Beyond `max_rows`,
    a seeded sample of the rows is fitted.
    """

    def __init__(self, instants: int = 1, max_rows: int = MAX_ROWS) -> None:
        self.instants = instants
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: Any, blocks: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,), and each row's fold if wanted."""
        rows, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        y, instants = np.asarray(y, dtype=np.float64), check_instants(self.instants, rows)
        folds = blocks_or_given(len(y), 0, dealt_blocks(y, None) if blocks is None else blocks)
        self.stages_, self.held_out_ = kernel_ridge(rows, y, folds, instants, self.max_rows)
        return self

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_
