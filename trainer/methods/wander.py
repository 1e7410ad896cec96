"""A sensor's gain wanders from day to day. Features are (n_sniffs, n_channels, n_instants)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats

_TERMS = 4
_MIN_SNIFFS = 2 * _TERMS
_MAX_WANDER = 0.25
_MAD_TO_SD = 1.4826
_TYPICAL = 0.7  # chosen samples are typical ones, and vary about so much as others do


@dataclass(frozen=True)
class Wander:
    """The log size of each sensor's response: a cubic in asinh(y / spread), and its scatter."""

    curves: Floats  # (n_channels, 4), the highest power first
    scatter: Floats
    spread: float

    @classmethod
    def of(cls, features: Floats, y: Floats) -> Self:
        count, channels, instants = features.shape
        if instants == 1 or count < _MIN_SNIFFS or not y.std():
            return cls.none(channels)
        terms, sizes = _terms(y, y.std()), _sizes(features)
        curves = np.linalg.lstsq(terms, sizes, rcond=None)[0]
        residuals = sizes - terms @ curves
        scatter = _MAD_TO_SD * np.median(abs(residuals - np.median(residuals, axis=0)), axis=0)
        scatter *= np.sqrt(count / (count - _TERMS))
        return cls(np.asarray(curves.T, np.float64), np.minimum(scatter, _MAX_WANDER), y.std())

    @classmethod
    def none(cls, channels: int) -> Self:
        return cls(np.zeros((channels, _TERMS)), np.zeros(channels), 1.0)

    def shared_by(self, samples: Floats, y: Floats) -> Floats:
        """The part of the scatter that some samples have in common, as those of one day do.

        What also varies among them averages out.
        """
        wanders = self.scatter > 0
        if len(y) < 2 or not wanders.any():
            return self.scatter
        residuals = _sizes(samples) - _terms(y, self.spread) @ self.curves.T
        passing = np.median(residuals.std(axis=0, ddof=1)[wanders] / self.scatter[wanders])
        return np.asarray(self.scatter * np.sqrt(max(1 - (passing / _TYPICAL) ** 2, 0)))


def regained(features: Floats, factors: Floats) -> Floats:
    """With each sensor's response times a factor, and its first instant where it was."""
    return features[..., :1] + (features - features[..., :1]) * factors[..., None]


def _terms(y: Floats, spread: float) -> Floats:
    return np.asarray(np.vander(np.arcsinh(y / spread), _TERMS), np.float64)


def _sizes(features: Floats) -> Floats:
    return np.asarray(np.log(features.std(axis=2) + 1e-12))
