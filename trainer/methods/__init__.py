"""Estimators in scikit-learn's style. They know only arrays, and each lowers itself to stages."""

from typing import TYPE_CHECKING

from streetnose.trainer.lazy import on_first_use

if TYPE_CHECKING:
    from streetnose.trainer.methods.blended import BlendedRegressor as BlendedRegressor
    from streetnose.trainer.methods.kernel_regressor import KernelRegressor as KernelRegressor
    from streetnose.trainer.methods.linear import LinearCalibration as LinearCalibration
    from streetnose.trainer.methods.odours.composite import CompositeLDA as CompositeLDA
    from streetnose.trainer.methods.odours.composite import CompositeVectors as CompositeVectors
    from streetnose.trainer.methods.odours.composite import (
        DiscriminantSelection as DiscriminantSelection,
    )
    from streetnose.trainer.methods.odours.deciders import KernelClassifier as KernelClassifier
    from streetnose.trainer.methods.odours.deciders import NearestMean as NearestMean
    from streetnose.trainer.methods.odours.deciders import NearestNeighbour as NearestNeighbour
    from streetnose.trainer.methods.odours.deciders import PlainSVM as PlainSVM
    from streetnose.trainer.methods.odours.projections import (
        ComponentCorrection as ComponentCorrection,
    )
    from streetnose.trainer.methods.odours.projections import FeatureFeedback as FeatureFeedback
    from streetnose.trainer.methods.odours.projections import FisherLDA as FisherLDA
    from streetnose.trainer.methods.odours.steps import ClassSpace as ClassSpace
    from streetnose.trainer.methods.odours.steps import Compression as Compression
    from streetnose.trainer.methods.odours.steps import Standardizer as Standardizer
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
    "ClassSpace": "trainer.methods.odours.steps",
    "ComponentCorrection": "trainer.methods.odours.projections",
    "CompositeLDA": "trainer.methods.odours.composite",
    "CompositeVectors": "trainer.methods.odours.composite",
    "Compression": "trainer.methods.odours.steps",
    "DirectStandardization": "trainer.methods.transfer.standardization",
    "DiscriminantSelection": "trainer.methods.odours.composite",
    "FeatureFeedback": "trainer.methods.odours.projections",
    "FisherLDA": "trainer.methods.odours.projections",
    "KennardStone": "trainer.methods.selectors",
    "KernelClassifier": "trainer.methods.odours.deciders",
    "KernelRegressor": "trainer.methods.kernel_regressor",
    "KernelSPXY": "trainer.methods.selectors",
    "LinearCalibration": "trainer.methods.linear",
    "Medoids": "trainer.methods.selectors",
    "NearestMean": "trainer.methods.odours.deciders",
    "NearestNeighbour": "trainer.methods.odours.deciders",
    "PatternSearchSVR": "trainer.methods.svr",
    "PlainSVM": "trainer.methods.odours.deciders",
    "SPXY": "trainer.methods.selectors",
    "SVRStandardization": "trainer.methods.transfer.standardization",
    "Standardizer": "trainer.methods.odours.steps",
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
