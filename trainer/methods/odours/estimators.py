"""The steps of a classifier as scikit-learn's estimators, which check what they are given."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.base import Transformer
from streetnose.trainer.methods.odours import composite, deciders, projections, steps


class _Checked(steps.Step, BaseEstimator):  # type: ignore[misc]
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ or cls.__bases__[0].__doc__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_classes
        return tags

    def _rows(self, *data: Any, reset: bool = True) -> Any:
        return validate_data(
            self, *data, dtype=np.float64, allow_nd=self.takes_composites, reset=reset
        )

    def _applied(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.apply(self._rows(X, reset=False))


class _Transformer(Transformer, _Checked):
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Take shape (n_samples, n_features) and, if the step learns from them, the classes."""
        rows, y = self._rows(X, y) if self.needs_classes else (self._rows(X), [])
        self.learn(rows, np.unique(y, return_inverse=True)[1])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._applied(X)


class _Classifier(ClassifierMixin, _Checked):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Take shapes (n_samples, n_features) and (n_samples,)."""
        rows, y = self._rows(X, y)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.learn(rows, numbers)
        return self

    def scores(self, X: ArrayLike) -> Floats:
        """Shape (n_samples, n_classes). The highest wins."""
        return self._applied(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        numbers = self.scores(X).argmax(axis=1)
        return np.asarray(self.classes_[numbers])


class Standardizer(steps.Standardizer, _Transformer): ...


class Compression(steps.Compression, _Transformer): ...


class ClassSpace(steps.ClassSpace, _Transformer): ...


class CompositeVectors(composite.CompositeVectors, _Transformer): ...


class DiscriminantSelection(composite.DiscriminantSelection, _Transformer): ...


class CompositeLDA(composite.CompositeLDA, _Transformer): ...


class FisherLDA(projections.FisherLDA, _Transformer): ...


class FeatureFeedback(projections.FeatureFeedback, _Transformer): ...


class ComponentCorrection(projections.ComponentCorrection, _Transformer): ...


class NearestNeighbour(deciders.NearestNeighbour, _Classifier): ...


class NearestMean(deciders.NearestMean, _Classifier): ...


class KernelClassifier(deciders.KernelClassifier, _Classifier): ...


class PlainSVM(deciders.PlainSVM, _Classifier): ...
