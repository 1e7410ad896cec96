import numpy as np
import onnx
import onnxruntime
import pytest
import skl2onnx
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streetnose.trainer.methods import (
    BlendedRegressor,
    LinearCalibration,
    PatternSearchSVR,
    register_converters,
)

ESTIMATORS = [BlendedRegressor(), PatternSearchSVR(), LinearCalibration()]


def assert_converts(model, X, y, **options):
    graph = skl2onnx.to_onnx(model.fit(X, y), X[:1], **options)
    onnx.checker.check_model(graph, full_check=True)
    (found,) = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})
    assert (found.shape, found.dtype) == ((len(X), 1), X.dtype)
    np.testing.assert_allclose(found[:, 0], model.predict(X), rtol=0, atol=1e-4 * y.std())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_on_uncentred_millivolts(training, estimator, dtype):
    X = (training.X.to_numpy() + 3000).astype(dtype)
    assert_converts(make_pipeline(clone(estimator)), X, training.y)


@pytest.mark.parametrize("opset", [None, 13, 17])
def test_behind_other_steps(training, opset):
    pipeline = make_pipeline(StandardScaler(), PCA(8), BlendedRegressor())
    assert_converts(pipeline, training.X.to_numpy(), training.y, target_opset=opset)


def test_several_in_an_ensemble(training):
    register_converters()
    members = [("a", PatternSearchSVR(C=1)), ("b", PatternSearchSVR()), ("c", LinearCalibration())]
    assert_converts(VotingRegressor(members), training.X.to_numpy(np.float32), training.y)
