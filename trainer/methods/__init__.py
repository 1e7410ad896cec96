"""Estimators in scikit-learn's style. They know only arrays, and each lowers itself to stages."""

from typing import TYPE_CHECKING

from streetnose.trainer.lazy import on_first_use

if TYPE_CHECKING:
    from streetnose.trainer.methods.blended import BlendedRegressor as BlendedRegressor
    from streetnose.trainer.methods.kernel_ridge import KernelClassifier as KernelClassifier
    from streetnose.trainer.methods.kernel_ridge import KernelRegressor as KernelRegressor
    from streetnose.trainer.methods.linear import LinearCalibration as LinearCalibration
    from streetnose.trainer.methods.selectors import SPXY as SPXY
    from streetnose.trainer.methods.selectors import KennardStone as KennardStone
    from streetnose.trainer.methods.selectors import KernelSPXY as KernelSPXY
    from streetnose.trainer.methods.selectors import Medoids as Medoids
    from streetnose.trainer.methods.svr import PatternSearchSVR as PatternSearchSVR
    from streetnose.trainer.methods.transfer.standardization import (
        DirectStandardization as DirectStandardization,
    )
    from streetnose.trainer.methods.transfer.standardization import (
        SVRStandardization as SVRStandardization,
    )

_HOMES = {
    "BlendedRegressor": "trainer.methods.blended",
    "DirectStandardization": "trainer.methods.transfer.standardization",
    "KennardStone": "trainer.methods.selectors",
    "KernelClassifier": "trainer.methods.kernel_ridge",
    "KernelRegressor": "trainer.methods.kernel_ridge",
    "KernelSPXY": "trainer.methods.selectors",
    "LinearCalibration": "trainer.methods.linear",
    "Medoids": "trainer.methods.selectors",
    "PatternSearchSVR": "trainer.methods.svr",
    "SPXY": "trainer.methods.selectors",
    "SVRStandardization": "trainer.methods.transfer.standardization",
}
__all__ = [*_HOMES, "register_converters"]
__getattr__ = on_first_use(__name__, _HOMES)


def register_converters() -> None:
    """Enter the regressors in skl2onnx's registry, where it looks for the members of ensembles.

    Alone or in a Pipeline they convert without this.
    """
    from streetnose.export.skl2onnx_converter import register

    for name in ("BlendedRegressor", "KernelRegressor", "LinearCalibration", "PatternSearchSVR"):
        register(__getattr__(name))
