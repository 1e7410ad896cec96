"""Carried models and sniff models give the same on every engine."""

import json

import numpy as np
import onnx
import pytest

from streetnose import trainer
from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.onnx_engine import OnnxEngine
from streetnose.export.onnx_file import to_onnx
from streetnose.export.weight_file import encode_model
from streetnose.trainer.methods.odours import catalogue
from streetnose.trainer.prediction import sniff_rows
from streetnose.trainer.transfers.transferring import METHODS

from support import ROOT, SPLIT, micropython

SNIFF_CASES = [
    ("no2", {"baseline": "ratio"}, "prior"),
    ("no2", {"baseline": "none", "method": "svr"}, "svr"),
    ("no2", {"baseline": "difference", "method": "svr"}, "ds"),
    ("level", {"baseline": "ratio"}, "prior"),
    ("level", {}, "fresh"),
    *(("level", {"method": method}, "prior") for method in catalogue.METHODS[1:]),
]


@pytest.fixture(scope="module", params=[*METHODS, *SNIFF_CASES], ids=str)
def case(request, fleet, sniffers):
    """A model, rows of which the third lacks a value, and what numpy makes of them."""
    if isinstance(request.param, str):
        model, master, (unit, *_), _ = fleet
        model = trainer.transfer(
            model, unit, master, samples=10, until=SPLIT, method=request.param
        ).model
        rows = unit.to_numpy()[-600::20].copy()
    else:
        target, options, method = request.param
        model = trainer.train(sniffers[0][:40], target, **options).model
        model = trainer.transfer(model, sniffers[1], sniffers[0], samples=10, method=method).model
        rows = sniff_rows(model, sniffers[1][:6])
    rows[2, 0] = np.nan
    elapsed = np.full((len(rows), 1), 1200.0)
    expected = Predictor(model, numpy_ops).run(rows, elapsed)
    assert np.isnan(expected[:, 0]).tolist() == [row == 2 for row in range(len(rows))]
    return model, rows.tolist(), elapsed.tolist(), expected


def assert_agrees(found, case):
    np.testing.assert_allclose(
        found, case[3], rtol=0, atol=1e-4 * case[0].header["target"]["spread"]
    )


def test_plain_python(case):
    assert_agrees(Predictor(case[0], plain_ops).run(case[1], case[2]), case)


def test_micropython(case, tmp_path):
    trainer.save_model(case[0], tmp_path / "m.snm")
    lines = [json.dumps([1200.0, row]).replace("NaN", "null") for row in case[1]]
    (tmp_path / "rows").write_text("\n".join(lines))
    script = ROOT / "tests/micropython/predict.py"
    printed = micropython("-X", "heapsize=8M", script, tmp_path / "m.snm", tmp_path / "rows")
    assert_agrees(np.loadtxt(printed.splitlines()), case)


def test_onnxruntime(case):
    graph = to_onnx(case[0])
    onnx.checker.check_model(graph, full_check=True)
    runner = OnnxEngine(graph.SerializeToString())
    assert_agrees(Predictor(runner.model, plain_ops, runner).run(case[1], case[2]), case)


def test_only_a_sniff_model_needs_format_2(case):
    assert encode_model(case[0])[4] == (2 if case[0].instants else 1)
