"""Estimators in scikit-learn's style. They know only arrays, and each lowers itself to stages."""

from streetnose.trainer.methods.blended import BlendedRegressor
from streetnose.trainer.methods.linear import LinearCalibration
from streetnose.trainer.methods.svr import PatternSearchSVR

__all__ = ["BlendedRegressor", "LinearCalibration", "PatternSearchSVR"]
