"""Estimator, numpy, plain Python, MicroPython and onnxruntime, on uncentred millivolts."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.edge.core import plain_ops
from streetnose.edge.core.engine import Chain
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux import numpy_ops
from streetnose.export.onnx_file import to_onnx
from streetnose.trainer.data.stream import elapsed_column

from support import ELECTRODES, ROOT, micropython


@pytest.fixture(scope="module", params=["blend", "svr", "linear", "ispra"])
def case(request, simulated):
    """A training, and rows with gaps and missing values, with what numpy predicts for them."""
    if request.param == "ispra":
        folder = request.getfixturevalue("real_data") / "ispra"
        log, reference = folder / "40458D.csv", folder / "reference.csv"
        training = trainer.train(log, "no2", reference, until="2020-01-25")
        log = pd.read_csv(log, index_col=0, parse_dates=True)
    else:
        log = simulated[0].copy()
        log[ELECTRODES] += 3000
        training = trainer.train(log, "no2", simulated[1], method=request.param)
    log = log.iloc[-2000:].drop(log.index[-1500:-800]).copy()
    log.iloc[[0, 50, 51], -1], log.iloc[90, 0], log.iloc[120, -2] = np.nan, np.nan, -243.12
    expected = trainer.predict(training.model, log).iloc[:, :2].to_numpy()
    assert 5 <= np.isnan(expected[:, 0]).sum() < 200
    return training, log.to_numpy(), elapsed_column(log.index), expected


def assert_agrees(found, expected, training):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * training.y.std())


def test_the_estimator(case):
    training, rows, elapsed, expected = case
    chain = Chain(numpy_ops, training.model.chains["features"], rows.shape[1])
    features, _ = chain.step(rows, elapsed, np.zeros((1, chain.state_size)))
    whole = ~np.isnan(features).any(axis=1)
    assert_agrees(training.estimator.predict(features[whole]), expected[whole, 0], training)


def test_plain_python(case):
    training, rows, elapsed, expected = case
    predictor = Predictor(training.model, plain_ops)
    pairs = zip(rows.tolist(), elapsed.tolist(), strict=True)
    assert_agrees([predictor.run([r], [t])[0][:2] for r, t in pairs], expected, training)


def test_micropython(case, tmp_path):
    training, rows, elapsed, expected = case
    trainer.save_model(training.model, tmp_path / "m.snm")
    lines = [
        json.dumps([t, row]) for row, (t,) in zip(rows.tolist(), elapsed.tolist(), strict=True)
    ]
    (tmp_path / "rows").write_text("\n".join(lines).replace("NaN", "null"))
    printed = micropython(
        ROOT / "tests/micropython/predict.py", tmp_path / "m.snm", tmp_path / "rows"
    )
    assert_agrees(np.loadtxt(printed.splitlines())[:, :2], expected, training)


@pytest.mark.parametrize("rows_a_call", [1, 7, 5000])
def test_onnxruntime(case, rows_a_call):
    training, rows, elapsed, expected = case
    session = onnxruntime.InferenceSession(to_onnx(training.model).SerializeToString())
    state, found = np.zeros(session.get_inputs()[2].shape), []
    for start in range(0, len(rows), rows_a_call):
        part = slice(start, start + rows_a_call)
        feed = {"channels": rows[part], "elapsed": elapsed[part, 0], "state": state}
        *outputs, state = session.run(["prediction", "uncertainty", "next_state"], feed)
        found.append(np.column_stack(outputs))
    assert_agrees(np.vstack(found), expected, training)


def test_the_graph_is_valid_and_standard(case):
    graph = to_onnx(case[0].model)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}


def test_every_portable_file_imports_under_micropython():
    folders = ("protocol", "edge/core", "edge/board")
    paths = [path for folder in folders for path in ROOT.glob(f"{folder}/[a-z]*.py")]
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]
    imports = "".join(f"import streetnose.{module}\n" for module in modules)
    assert micropython("-c", imports + "print('done')") == "done\n"
