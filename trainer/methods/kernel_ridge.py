"""The default models for sniffs: ridge regression with a Gaussian kernel, on scaled curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.edge.linux.numpy_ops import Floats, distances_to, gaussian_to
from streetnose.trainer.methods.base import Lowered
from streetnose.trainer.methods.folds import Indices, at_most, blocks_or_given, dealt_blocks, rmse
from streetnose.trainer.methods.kernel import MAX_TUNING_ROWS
from streetnose.trainer.methods.lowering import Expansion, affine_stage, in_32_bits, run_stages
from streetnose.trainer.methods.spaces import class_space, concentration_space
from streetnose.trainer.methods.uncertainty import fit_sharpness
from streetnose.trainer.methods.wander import Wander, regained

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# Both from the smoothest on. The spaces give a row a mean squared length of 1.
_GAMMAS = (0.03, 0.12, 0.5, 2.0)
_PENALTIES = 10.0 ** np.arange(0.5, -6, -1.0)
# Of the settings within so much of the best, the smoothest is taken: it ages better.
_TOLERANCE = 1.1
_OTHER_DAYS = 10

Space = Callable[[Floats, Floats], list["Stage"]]


@dataclass(frozen=True)
class _Fit:
    stages: list["Stage"]  # from the inputs to one score for each column of the targets
    held_out: Floats


class KernelRegressor(RegressorMixin, Lowered, BaseEstimator):  # type: ignore[misc]
    """A concentration from curves. Each sensor counts by how closely it follows the target.

    A row has `instants` columns for each sensor. The kernel's width and the penalty are chosen on
    held-out folds, with the sensors' gains made to wander as much as they do in the data.
    `held_out_` has each row as it is, predicted without its fold. Beyond `max_rows`,
    a seeded sample of the rows is fitted.
    """

    def __init__(self, instants: int = 1, max_rows: int = 2_000) -> None:
        self.instants = instants
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: Any, blocks: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,), and each row's fold if wanted."""
        rows, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        y, instants = np.asarray(y, dtype=np.float64), _checked(self.instants, rows)
        fit = _fit(
            _as_on_other_days(rows, y, instants),
            y[:, None],
            _folds(y, blocks),
            partial(concentration_space, instants=instants),
            self.max_rows,
        )
        self.stages_, self.held_out_ = fit.stages, fit.held_out[:, 0]
        return self

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_


class KernelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A class from curves, in a space that plays down what varies within the classes.

    It is tuned like `KernelRegressor`, on one score for each class. `held_out_` has those scores.
    """

    def __init__(self, instants: int = 1, max_rows: int = 2_000) -> None:
        self.instants = instants
        self.max_rows = max_rows

    def fit(self, X: ArrayLike, y: Any, blocks: ArrayLike | None = None) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,), and each row's fold if wanted."""
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        targets = np.eye(len(self.classes_))[numbers]
        space = partial(class_space, instants=_checked(self.instants, rows))
        fit = _fit(rows[None], targets, _folds(y, blocks), space, self.max_rows)
        self.held_out_ = fit.held_out
        self.stages_ = [
            *fit.stages,
            {"kind": "vote", "sharpness": fit_sharpness(fit.held_out, numbers)},
        ]
        return self

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        stages = self.to_stages()
        votes = run_stages(stages, validate_data(self, X, dtype=np.float64, reset=False))
        return np.asarray(self.classes_[votes[:, 0].astype(int)])


def _folds(y: ArrayLike, given: ArrayLike | None) -> Indices:
    return blocks_or_given(len(np.asarray(y)), 0, dealt_blocks(y, None) if given is None else given)


def _checked(instants: int, X: Floats) -> int:
    if instants < 1 or X.shape[1] % instants:
        raise ValueError(f"{X.shape[1]} columns are not whole curves of {instants} instants")
    return instants


def _as_on_other_days(X: Floats, y: Floats, instants: int) -> Floats:
    """The rows, and then copies of them with other gains."""
    curves = X.reshape(len(X), -1, instants)
    wander = Wander.of(curves, y).scatter
    days = _OTHER_DAYS // 2 * bool(wander.any())
    drifts = np.random.default_rng(0).normal(size=(days, *curves.shape[:2])) * wander
    others = regained(curves, np.exp(np.vstack([drifts, -drifts])))
    return np.vstack([X[None], others.reshape(-1, *X.shape)])


def _fit(copies: Floats, Y: Floats, blocks: Indices, space: Space, max_rows: int) -> _Fit:
    """The first of the copies is fitted, and all are validated."""
    X = copies[0]
    predicted = np.empty((len(_GAMMAS), len(_PENALTIES), len(copies), *Y.shape))
    for fold in range(blocks.max() + 1):
        seen, unseen = np.flatnonzero(blocks != fold), blocks == fold
        seen = seen[at_most(len(seen), MAX_TUNING_ROWS)]
        entry, mean = space(X[seen], Y[seen]), Y[seen].mean(axis=0)
        inputs = run_stages(entry, np.vstack([X[seen], *copies[:, unseen]]))
        distances = distances_to(inputs[: len(seen)])(inputs)
        for number, gamma in enumerate(_GAMMAS):
            own, others = np.split(np.exp(-gamma * distances), [len(seen)])
            values, vectors = np.linalg.eigh(own)
            weights = (vectors.T @ (Y[seen] - mean)) / (values + _PENALTIES[:, None])[:, :, None]
            found = mean + others @ (vectors @ weights)
            predicted[number][:, :, unseen] = found.reshape(
                len(_PENALTIES), len(copies), -1, Y.shape[1]
            )

    errors = np.array([[rmse(own - Y) for own in row] for row in predicted])
    penalty, gamma_number = np.argwhere(_TOLERANCE * errors.min() >= errors.T)[0]
    rows, gamma = at_most(len(X), max_rows), _GAMMAS[gamma_number]
    entry, mean = space(X[rows], Y[rows]), Y[rows].mean(axis=0)
    inputs = in_32_bits(run_stages(entry, X[rows]))
    system = gaussian_to(inputs, gamma)(inputs) + _PENALTIES[penalty] * np.eye(len(rows))
    expansion = Expansion(gamma, inputs, np.linalg.solve(system, Y[rows] - mean).T, 0.0)
    width, scores = inputs.shape[1], Y.shape[1]
    only_the_sums = affine_stage(np.eye(scores, width + scores, width), mean)
    return _Fit(
        [*entry, expansion.to_stage(range(width)), only_the_sums],
        predicted[gamma_number, penalty, 0],
    )
