"""Estimators in scikit-learn's style. They know only arrays, and each lowers itself to stages."""

from streetnose.trainer.methods.blended import BlendedRegressor
from streetnose.trainer.methods.linear import LinearCalibration
from streetnose.trainer.methods.svr import PatternSearchSVR

__all__ = ["BlendedRegressor", "LinearCalibration", "PatternSearchSVR", "register_converters"]


def register_converters() -> None:
    """Enter the estimators in skl2onnx's registry, where it looks for the members of ensembles.

    Alone or in a Pipeline they convert without this.
    """
    from streetnose.export.skl2onnx_converter import register

    for kind in (BlendedRegressor, LinearCalibration, PatternSearchSVR):
        register(kind)
