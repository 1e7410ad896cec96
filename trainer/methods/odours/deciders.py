"""The last step of a classifier: a score for each class."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats, distances_to, gaussian_to, to_matrix
from streetnose.trainer.methods.folds import MAX_FITTED_ROWS, Indices, at_most
from streetnose.trainer.methods.lowering import (
    Expansion,
    byte_matrix,
    in_32_bits,
    summing_stages,
)
from streetnose.trainer.methods.odours.space import class_means
from streetnose.trainer.methods.odours.steps import Step

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_NARROW_FROM = 100_000  # values; fewer are not worth storing in 8 bits


class Decider(Step):
    """`apply` gives shape (n_samples, n_classes), and the highest score wins."""

    needs_classes = True

    def to_stages(self, sharpness: float) -> list["Stage"]:
        """With probabilities that go as exp(sharpness * score)."""
        return [*self.stages_, {"kind": "vote", "sharpness": sharpness}]


class NearestNeighbour(Decider):
    """The class of the nearest training row, by Euclidean distance.

    With `narrow`, a large set is kept in 8 bits if each row's nearest other row keeps its class.
    """

    def __init__(self, narrow: bool = True) -> None:
        self.narrow = narrow

    def learn(self, X: Floats, numbers: Indices) -> None:
        order = np.argsort(numbers, kind="stable")
        vectors, numbers = in_32_bits(X[order]), numbers[order]
        self.counts_, self.steps_ = np.bincount(numbers), np.ones(X.shape[1])
        self.size_ = float(vectors.var(axis=0).sum()) or 1.0
        self.vectors_, self.is_narrow_ = vectors, False
        if self.narrow and vectors.size > _NARROW_FROM:
            steps = in_32_bits(np.maximum(vectors.max(axis=0), -vectors.min(axis=0)) / 127 + 1e-30)
            rounded = vectors / steps
            np.multiply(np.rint(rounded, out=rounded), steps, out=rounded)
            before, after = (numbers[_nearest_other(vectors, own)] for own in (vectors, rounded))
            if (before == after).all():
                self.vectors_, self.steps_, self.is_narrow_ = rounded, steps, True

    def apply(self, X: Floats) -> Floats:
        nearness = distances_to(self.vectors_, -0.5 / self.size_)(X)
        return np.maximum.reduceat(nearness, np.cumsum(self.counts_) - self.counts_, axis=1)

    def to_stages(self, sharpness: float) -> list["Stage"]:
        stored = byte_matrix(self.vectors_ / self.steps_) if self.is_narrow_ else None
        nearest = {
            "kind": "nearest",
            "vectors": stored or to_matrix(self.vectors_),
            "steps": to_matrix(self.steps_),
            "squares": to_matrix((self.vectors_**2).sum(axis=1)),
            "counts": self.counts_.tolist(),
            "sharpness": sharpness / self.size_,
        }
        chances = summing_stages(len(self.steps_), np.eye(len(self.counts_)))
        return [nearest, *chances, {"kind": "vote", "sharpness": 0.0}]


class NearestMean(NearestNeighbour):
    """The class with the nearest mean. In a space that is white within the classes, that is LDA."""

    def learn(self, X: Floats, numbers: Indices) -> None:
        super().learn(class_means(X, numbers), np.arange(numbers.max() + 1))


class KernelClassifier(Decider):
    """Ridge regression of each class's 0 or 1 with a Gaussian kernel, on up to `max_rows` rows."""

    def __init__(
        self, gamma: float = 1.0, penalty: float = 1e-3, max_rows: int = MAX_FITTED_ROWS
    ) -> None:
        self.gamma = gamma
        self.penalty = penalty
        self.max_rows = max_rows

    def learn(self, X: Floats, numbers: Indices) -> None:
        rows, ones = at_most(len(X), self.max_rows), np.eye(numbers.max() + 1)
        vectors, targets = in_32_bits(X[rows]), ones[numbers[rows]]
        system = gaussian_to(vectors, self.gamma)(vectors) + self.penalty * np.eye(len(rows))
        weights = np.linalg.solve(system, targets - targets.mean(axis=0)).T
        kernel = Expansion(self.gamma, vectors, weights, 0.0).to_stage(range(X.shape[1]))
        self.stages_ = [kernel, *summing_stages(X.shape[1], ones, targets.mean(axis=0))]


class PlainSVM(Decider):
    """scikit-learn's SVC, with gamma 1 / n_features. A score is the share of duels that it wins."""

    def __init__(self, C: float = 10.0) -> None:
        self.C = C

    def learn(self, X: Floats, numbers: Indices) -> None:
        from sklearn.svm import SVC

        vectors, (width, classes) = in_32_bits(X), (X.shape[1], numbers.max() + 1)
        machine = SVC(C=self.C, kernel="precomputed")
        machine.fit(gaussian_to(vectors, 1 / width)(vectors), numbers)
        owners, duels = numbers[machine.support_], list(combinations(range(classes), 2))
        weights, tally = np.zeros((len(duels), len(owners))), np.zeros((classes, len(duels)))
        sign = -1 if classes == 2 else 1  # scikit-learn turns a single duel round
        for duel, (one, other) in enumerate(duels):
            weights[duel, owners == one] = sign * machine.dual_coef_[other - 1, owners == one]
            weights[duel, owners == other] = sign * machine.dual_coef_[one, owners == other]
            tally[[one, other], duel] = 1, -1
        # A class starts with the duels that it wins at 0, and the first of equals is ahead.
        start = (tally < 0).sum(axis=1) - 1e-6 * np.arange(classes)
        self.stages_ = [
            Expansion(1 / width, vectors[machine.support_], weights, 0.0).to_stage(range(width)),
            {"kind": "above", "start": width, "level": to_matrix(-sign * machine.intercept_)},
            *summing_stages(width + len(duels), tally / (classes - 1), start / (classes - 1)),
        ]


def _nearest_other(X: Floats, vectors: Floats) -> Indices:
    rows = at_most(len(X), 500)
    # Less each row's own square, which is in all its distances alike.
    tested = X if len(rows) == len(X) else X[rows]
    distances = np.vecdot(vectors, vectors) - 2 * (tested @ vectors.T)
    distances[np.arange(len(rows)), rows] = np.inf
    return np.asarray(distances.argmin(axis=1))
