"""Estimators in scikit-learn's style. They know only arrays."""

from typing import TYPE_CHECKING

from streetnose.trainer.lazy import on_first_use

if TYPE_CHECKING:
    from streetnose.trainer.methods.odours.estimators import ClassSpace as ClassSpace
    from streetnose.trainer.methods.odours.estimators import (
        ComponentCorrection as ComponentCorrection,
    )
    from streetnose.trainer.methods.odours.estimators import CompositeLDA as CompositeLDA
    from streetnose.trainer.methods.odours.estimators import CompositeVectors as CompositeVectors
    from streetnose.trainer.methods.odours.estimators import Compression as Compression
    from streetnose.trainer.methods.odours.estimators import (
        DiscriminantSelection as DiscriminantSelection,
    )
    from streetnose.trainer.methods.odours.estimators import FeatureFeedback as FeatureFeedback
    from streetnose.trainer.methods.odours.estimators import FisherLDA as FisherLDA
    from streetnose.trainer.methods.odours.estimators import KernelClassifier as KernelClassifier
    from streetnose.trainer.methods.odours.estimators import NearestMean as NearestMean
    from streetnose.trainer.methods.odours.estimators import NearestNeighbour as NearestNeighbour
    from streetnose.trainer.methods.odours.estimators import PlainSVM as PlainSVM
    from streetnose.trainer.methods.odours.estimators import Standardizer as Standardizer
    from streetnose.trainer.methods.regressors import BlendedRegressor as BlendedRegressor
    from streetnose.trainer.methods.regressors import KernelRegressor as KernelRegressor
    from streetnose.trainer.methods.regressors import LinearCalibration as LinearCalibration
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
    "BlendedRegressor": "trainer.methods.regressors",
    "ClassSpace": "trainer.methods.odours.estimators",
    "ComponentCorrection": "trainer.methods.odours.estimators",
    "CompositeLDA": "trainer.methods.odours.estimators",
    "CompositeVectors": "trainer.methods.odours.estimators",
    "Compression": "trainer.methods.odours.estimators",
    "DirectStandardization": "trainer.methods.transfer.standardization",
    "DiscriminantSelection": "trainer.methods.odours.estimators",
    "FeatureFeedback": "trainer.methods.odours.estimators",
    "FisherLDA": "trainer.methods.odours.estimators",
    "KennardStone": "trainer.methods.selectors",
    "KernelClassifier": "trainer.methods.odours.estimators",
    "KernelRegressor": "trainer.methods.regressors",
    "KernelSPXY": "trainer.methods.selectors",
    "LinearCalibration": "trainer.methods.regressors",
    "Medoids": "trainer.methods.selectors",
    "NearestMean": "trainer.methods.odours.estimators",
    "NearestNeighbour": "trainer.methods.odours.estimators",
    "PatternSearchSVR": "trainer.methods.svr",
    "PlainSVM": "trainer.methods.odours.estimators",
    "SPXY": "trainer.methods.selectors",
    "SVRStandardization": "trainer.methods.transfer.standardization",
    "Standardizer": "trainer.methods.odours.estimators",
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
