from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from streetnose import trainer
from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.station import Station
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import Sniffs
from streetnose.trainer.methods import KernelRegressor


def resistances(baseline_spread, gain_by_baseline):
    """Sensors whose response is, or is not, in proportion to a baseline that wanders."""
    random = np.random.default_rng(0)
    ppm, shape = random.uniform(10, 100, 60), np.array([0, 0, 0, 0.6, 0.9, 1, 1, 0.4])
    baseline = 50 * np.exp(random.normal(0, baseline_spread, (60, 1, 3)))
    drop = ppm[:, None, None] / 200 * shape[:, None] * (baseline if gain_by_baseline else 20)
    curves = baseline - drop + random.normal(0, 0.02, (60, 8, 3))
    return Sniffs.from_arrays(curves, pd.DataFrame({"ppm": ppm}), ["a", "b", "c"])


@pytest.mark.parametrize(("proportional", "expected"), [(True, "ratio"), (False, "difference")])
def test_validation_chooses_the_baseline(proportional, expected):
    model = trainer.train(resistances(0.3, proportional), "ppm").model
    assert model.header["origin"]["baseline"] == expected
    assert model.chains["features"][0]["count"] == 3
    assert model.header["validation"]["rmse"] < 1


def test_the_baseline_is_left_in_where_it_tells_the_target():
    sniffs = resistances(0, True)
    lifted = [
        own[:1] + ppm + 0 * own
        for own, ppm in zip(sniffs.curves, sniffs.labels["ppm"], strict=True)
    ]
    assert (
        trainer.train(replace(sniffs, curves=lifted), "ppm").model.header["origin"]["baseline"]
        == "none"
    )


@pytest.mark.parametrize("method", ["kernel", "svr"])
def test_a_concentration_from_sniffs(sniffers, method):
    model = trainer.train(sniffers[0][:60], "no2", method=method).model
    scores = trainer.evaluate(model, sniffers[0][60:])
    assert scores["rmse"] < 15
    assert scores["coverage"] >= 0.85


def test_a_text_target_makes_a_classifier(sniffers):
    shouted = sniffers[0][:60]
    shouted.labels.iloc[30:, -1] = shouted.labels.iloc[30:, -1].str.upper()
    model = trainer.train(shouted, "level").model
    assert model.classes == ["high", "low", "mid"]
    table = trainer.predict(model, sniffers[0][60:])
    assert (table["level"] == sniffers[0].labels["level"][60:]).mean() >= 0.85
    assert table["uncertainty"].between(0, 2 / 3).all()


def test_a_group_is_never_split():
    random = np.random.default_rng(1)
    bottle = np.repeat(np.arange(20), 4)
    X = random.normal(size=(20, 6))[bottle] + random.normal(0, 0.01, (80, 6))
    table = pd.DataFrame(X).add_prefix("s").assign(bottle=bottle, grade=bottle % 2)
    leaky, honest = (
        trainer.train(data, "grade", classes=True, group=group).model.header["validation"]
        for data, group in ((table.drop(columns="bottle"), None), (table, "bottle"))
    )
    assert leaky["accuracy"] > 0.95 > 0.75 > honest["accuracy"]


def test_a_tables_labels_are_not_channels():
    X = np.random.default_rng(2).normal(size=(20, 2))
    table = pd.DataFrame(X, columns=["a", "b"]).assign(
        n=range(20), ppm=X[:, 0], gas=["x", "y"] * 10
    )
    assert trainer.train(table, "gas").model.channels == ["a", "b"]


def test_a_channel_that_one_class_lacks_is_left_out(sniffers, caplog):
    sniffs = sniffers[0]
    curves = np.array(sniffs.curves)
    curves[sniffs.labels["level"] == "low", :, 1] = np.nan
    model = trainer.train(replace(sniffs, curves=list(curves)), "level").model
    assert model.channels == ["cell_mv", "mox_b_mv"]
    assert "'mox_a_mv' is not taken" in caplog.text


@pytest.mark.parametrize("target", ["no2", "level"])
def test_a_broken_sniff_has_no_value_and_an_odd_one_is_flagged(sniffers, target):
    model, curves = (
        trainer.train(sniffers[0], target, baseline="ratio").model,
        np.array(sniffers[0].curves[:4]),
    )
    curves[0, :, 0], curves[1, 100, 2], curves[2] = np.nan, -1, curves[2] * 9
    table = trainer.predict(model, replace(sniffers[0][:4], curves=list(curves)))
    odd = "out_of_range" if target == "no2" else "unknown"
    assert table["quality"].tolist() == ["missing", odd, "out_of_range", "ok"]
    assert table.iloc[:, 0].isna().tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (3, {"target": "no2"}, "too few sniffs"),
        (80, {"target": "o3"}, "no label 'o3'; its labels are: sample"),
        (80, {"target": "sample", "classes": True}, "classes must repeat"),
        (80, {"target": "level", "method": "svr"}, "predicts a number"),
        (80, {"target": "no2", "until": "2024-01-01"}, "--until does not apply"),
        (80, {"target": "no2", "channels": ["x"]}, "lacks the channels x"),
    ],
)
def test_bad_requests(sniffers, rows, options, cause):
    with pytest.raises(StreetnoseError, match=cause):
        trainer.train(sniffers[0][:rows], **options)


def test_a_node_refuses_a_sniff_model(sniffers):
    model = trainer.train(sniffers[0][:20], "no2").model
    with pytest.raises(StreetnoseError, match="trained on sniffs"):
        Station("kerb", model.channels, [Predictor(model, plain_ops)], [], 60)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions():
    assert [check["status"] for check in check_estimator(KernelRegressor())].count("passed") > 40
