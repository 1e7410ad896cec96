"""A sensor's gain wanders from day to day. Features are (n_sniffs, n_channels, n_instants)."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats

_MIN_SNIFFS = 8
_TYPICAL = 0.7
_MAX_WANDER = 0.25
_MAD_TO_SD = 1.4826


def gain_wander(features: Floats, y: Floats) -> Floats:
    """How much each sensor's log gain varies among sniffs of the same concentration."""
    if features.shape[2] == 1 or len(y) < _MIN_SNIFFS:
        return np.zeros(features.shape[1])
    sizes = np.log(features.std(axis=2) + 1e-12)
    curve = np.vander(np.sqrt((y - y.min()) / (np.ptp(y) or 1)), 4)
    residuals = sizes - curve @ np.linalg.lstsq(curve, sizes, rcond=None)[0]
    scatter = _MAD_TO_SD * np.median(abs(residuals - np.median(residuals, axis=0)), axis=0)
    return np.asarray(np.minimum(scatter * np.sqrt(len(y) / (len(y) - 4)), _MAX_WANDER))


def shared_wander(wander: Floats, samples: Floats, y: Floats) -> Floats:
    """The part of the wander that some samples have in common, as those of one day do.

    What also varies among them averages out. Chosen samples are typical ones, and vary less.
    """
    passing = np.sum(gain_wander(samples, y) ** 2) / (_TYPICAL**2 * np.sum(wander**2) + 1e-30)
    return np.asarray(wander * np.sqrt(max(1 - passing, 0)))


def regained(features: Floats, factors: Floats) -> Floats:
    """With each sensor's response times a factor, and its first instant where it was."""
    return features[..., :1] + (features - features[..., :1]) * factors[..., None]
