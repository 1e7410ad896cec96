"""The calibration model of Laref et al. (2018)."""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from streetnose.trainer.methods.base import StageRegressor
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, blocks_or_given
from streetnose.trainer.methods.kernel import Settings, fit_expansion, tune

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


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
        inputs, target = self._standardized(X, y)
        blocks = blocks_or_given(len(target), self.folds, blocks)
        targets = np.broadcast_to(target, (blocks.max() + 1, len(target)))
        start, low, high = (
            self._unless_given(Settings(2.0**c, 2.0**g / inputs.shape[1], 2.0**e))
            for c, g, e in ((3, -3, -3), (-5, -11, -13), (11, 4, 0))
        )
        settings, predicted = tune(inputs, targets, blocks, start, low, high)
        self.expansion_ = fit_expansion(inputs, target, settings, self.max_rows)
        self.held_out_ = self._in_target_unit(predicted)
        self.C_ = settings.C * self.target_spread_
        self.delta_ = (2 * settings.gamma) ** -0.5
        self.epsilon_ = settings.epsilon * self.target_spread_
        return self

    def _unless_given(self, free: Settings) -> Settings:
        spread = self.target_spread_
        return Settings(
            free.C if self.C is None else self.C / spread,
            free.gamma if self.delta is None else 0.5 / self.delta**2,
            free.epsilon if self.epsilon is None else self.epsilon / spread,
        )

    def _scaled_stages(self) -> list["Stage"]:
        only_the_sum = np.append(np.zeros(self.n_features_in_), 1.0)
        return [
            self.expansion_.to_stage(range(self.n_features_in_)),
            self._output_stage(only_the_sum, self.expansion_.bias),
        ]
