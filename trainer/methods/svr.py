"""The calibration model of Laref et al. (2018)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, blocks_or_given
from streetnose.trainer.methods.kernel import Settings, fit_expansion, tune
from streetnose.trainer.methods.regression import Standardized


class PatternSearchSVR(StageRegressor):
    """Epsilon-SVR with the kernel exp(-|x - x'|² / (2 delta²)): equations 9 to 14 of the paper.

    Inputs are standardized first, so `delta` counts in standard deviations; `C` and `epsilon` are
    in the target's unit. Each that is None is tuned by generalized pattern search, on the error
    over `folds` held-out blocks of rows. Beyond `max_rows`, a seeded sample of the rows is fitted.

    After `fit`, `C_`, `delta_` and `epsilon_` are the settings used.
    """

    def __init__(
        self,
        C: float | None = None,
        delta: float | None = None,
        epsilon: float | None = None,
        folds: int = DEFAULT_FOLDS,
        max_rows: int = 5_000,
    ) -> None:
        self.C = C
        self.delta = delta
        self.epsilon = epsilon
        self.folds = folds
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: ArrayLike, blocks: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,), and each row's fold if wanted."""
        if (
            any(x is not None and not x > 0 for x in (self.C, self.delta))
            or (self.epsilon or 0) < 0
        ):
            raise ValueError("C and delta must be above zero, and epsilon at least zero")
        data = Standardized(*self._checked(X, y))
        (rows, width), spread = data.X.shape, data.spread
        blocks = blocks_or_given(rows, self.folds, blocks)
        start, low, high = (
            self._unless_given(Settings(2.0**c, 2.0**g / width, 2.0**e), spread)
            for c, g, e in ((3, -3, -3), (-5, -11, -13), (11, 4, 0))
        )
        settings, predicted = tune(data.X, data.y, blocks, start, low, high)
        bend = range(width), fit_expansion(data.X, data.y, settings, self.max_rows)
        self.stages_, self.held_out_ = data.regression(np.zeros(width + 1), [bend], predicted)
        self.C_, self.epsilon_ = settings.C * spread, settings.epsilon * spread
        self.delta_ = (2 * settings.gamma) ** -0.5
        return self

    def _unless_given(self, free: Settings, spread: float) -> Settings:
        return Settings(
            free.C if self.C is None else self.C / spread,
            free.gamma if self.delta is None else 0.5 / self.delta**2,
            free.epsilon if self.epsilon is None else self.epsilon / spread,
        )
