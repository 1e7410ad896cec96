"""Wide models, whose largest products a node and ONNX take in 32 bits."""

import numpy as np
import pytest

from streetnose import trainer
from streetnose.edge.linux.narrowing import narrowed
from streetnose.edge.linux.numpy_ops import NarrowMatrix, from_matrix, to_matrix
from streetnose.edge.linux.onnx_engine import OnnxEngine
from streetnose.export.onnx_file import to_onnx
from streetnose.protocol.model import Model
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.scaling import Scaling
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.methods.uncertainty import length_stages


@pytest.fixture(scope="module")
def wide(sniffers):
    return trainer.train(sniffers[0], "no2", method="svr", baseline="none").model


def narrow_stages(model):
    stages = [stage for chain in narrowed(model).chains.values() for stage in chain]
    return [s["kind"] for s in stages if any(isinstance(own, NarrowMatrix) for own in s.values())]


def test_it_agrees_with_the_host_also_on_another_units_sniffs(wide, sniffers):
    assert narrow_stages(wide) == ["rbf", "affine"]
    predictor, graph = trainer.predictor(wide), OnnxEngine(to_onnx(wide).SerializeToString())
    for sniffs in sniffers:
        expected = trainer.predict(wide, sniffs).iloc[:, :2].to_numpy()
        rows = np.array([curves.T.ravel() for curves in sniffs.curves])
        by_node = [predictor.run_row(row, 0.0)[:2] for row in rows]
        by_onnx = graph.step(rows, np.zeros((len(rows), 1)), np.zeros((1, 0)))[0]
        for found in (by_node, by_onnx):
            np.testing.assert_allclose(found, expected, 0, 2e-5 * wide.header["target"]["spread"])


def test_weights_that_cancel_keep_64_bits(wide):
    scaling, rbf, last = wide.chains["prediction"]
    vectors, weights = from_matrix(rbf["vectors"]), from_matrix(rbf["weights"])
    cancelling = rbf | {
        "vectors": to_matrix(np.vstack([vectors, vectors[:1], vectors[:1]])),
        "weights": to_matrix(np.append(weights, [1e5, -1e5])),
    }
    chains = wide.chains | {"prediction": [scaling, cancelling, last]}
    assert narrow_stages(Model(wide.header, chains, "")) == ["affine"]


def test_an_uncertainty_in_8_bits_is_the_same_and_can_be_carried():
    random = np.random.default_rng(0)
    weights, bias, X = (random.normal(size=shape) for shape in ((60, 900), 60, (50, 900)))
    weights[-1] = 0
    stages = length_stages(Scaling.of(X), weights, bias)
    assert stages[1]["weights"].values.typecode == "b"
    exact = np.linalg.norm(Scaling.of(X).apply(X) @ weights.T + bias, axis=1)
    for own in (stages, Margins.of(stages).to_stages()):
        np.testing.assert_allclose(run_stages(own, X)[:, 0], exact, rtol=5e-3)
