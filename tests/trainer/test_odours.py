from dataclasses import replace

import numpy as np
import pytest

from streetnose import trainer
from streetnose.export.weight_file import encode_model
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.write import save_sniffs
from streetnose.trainer.methods.odours.catalogue import METHODS
from streetnose.trainer.report.score_text import evaluation_text
from streetnose.trainer.report.text import model_text
from streetnose.trainer.simulate import simulate_odours


@pytest.fixture(scope="module")
def model(odours):
    return trainer.train(odours[:80], "odour").model


def changed(sniffs, change):
    curves = np.array(sniffs.curves)
    change(curves)
    return replace(sniffs, curves=list(curves))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_tells_the_vapours(odours, method):
    model = trainer.train(odours[:80], "odour", method=method).model
    scores = trainer.evaluate(model, odours[80:])
    assert scores["accuracy"] >= 0.8
    assert abs(scores["mean_confidence"] - scores["accuracy"]) < 0.15


def test_the_default_bears_noise_that_it_never_saw():
    sniffs = simulate_odours(100, 4, 6, period=0.2)
    model, curves = trainer.train(sniffs[:60], "odour").model, np.array(sniffs.curves)
    noise = 3 * curves.std(axis=0) * np.random.default_rng(0).normal(size=curves.shape)
    scores = trainer.evaluate(model, replace(sniffs, curves=list(curves + noise))[60:])
    assert (scores["sniffs"], scores["accuracy"] >= 0.85) == (40, True)


def test_a_tie_goes_to_the_smallest_model(odours):
    apart = changed(
        odours,
        lambda c: c.__imul__(1 + np.arange(len(c))[:, None, None] % 4 * np.arange(200)[:, None]),
    )
    header = trainer.train(apart, "odour").model.header
    assert {own["accuracy"] for own in header["validation"]["candidates"]} == {1}
    assert header["origin"]["method"] == "cosine-lda"


def test_a_new_odour_is_unknown_and_keeps_its_nearest_label():
    sniffs = simulate_odours(300, 6, 12, period=1.0)
    new, late = (sniffs.labels["odour"] == "heptane").to_numpy(), np.arange(300) >= 150
    model = trainer.train(sniffs[~new & ~late], "odour").model
    table = trainer.predict(model, sniffs[late])
    unknown = (table["quality"] == "unknown").to_numpy()
    assert unknown[~new[late]].mean() <= 0.05 < 0.7 < unknown[new[late]].mean()
    assert table["odour"].isin(model.classes).all()

    scores = trainer.evaluate(model, sniffs[late])
    assert scores["accuracy"] == np.mean(table["odour"] == sniffs.labels["odour"][late])
    assert list(scores["confusion"]) == [*model.classes, "heptane"]
    assert sum(scores["confusion"]["heptane"].values()) == 25
    assert evaluation_text(scores).splitlines()[-1].split()[-1] == str(unknown[new[late]].sum())


@pytest.mark.parametrize(
    ("value", "note"),
    [(np.nan, "missing in 2"), (0.7, "constant in 2"), (2**32 - 1, "overflows in 2")],
)
def test_a_faulty_channel_cannot_give_the_label_away(odours, caplog, value, note):
    spoilt = changed(odours, lambda curves: curves.__setitem__(([0, 4], slice(None), 1), value))
    model = trainer.train(spoilt, "odour").model
    assert ("s2" not in model.channels, model.header["validation"]["sniffs"]) == (True, 120)
    assert f"'s2' is not taken as a channel: it {'is ' * (value != 2**32 - 1)}{note}" in caplog.text


def test_a_sniff_that_is_spoilt_throughout_costs_no_channel(odours):
    model = trainer.train(changed(odours, lambda curves: curves[3].fill(0)), "odour").model
    assert (len(model.channels), model.header["validation"]["sniffs"]) == (6, 119)


def test_a_label_named_like_a_group_is_one(odours):
    labels = odours.labels.assign(Day=np.arange(120) // 20, bottle=odours.labels["odour"])
    assert (
        trainer.train(replace(odours, labels=labels), "odour").model.header["validation"]["group"]
        == "Day"
    )


def test_other_lengths_and_rates_get_the_same_answers(odours, model):
    later = odours[80:]
    halved = replace(
        later, curves=[c[:190:2] for c in later.curves], seconds=[s[:190:2] for s in later.seconds]
    )
    same = trainer.predict(model, halved)["odour"] == trainer.predict(model, later)["odour"]
    assert same.mean() >= 0.95


def test_inspect_shows_the_channel_and_phase_that_tell(odours):
    random = np.random.default_rng(0)
    curves = random.normal(size=(120, 200, 6))
    curves[:, 30:90, 2] += 5 * (np.arange(120) % 4)[:, None]
    model = trainer.train(
        replace(odours, curves=list(curves)), "odour", method="cvs", window=20, shift=10, count=5
    ).model
    parts = model.header["parts"]
    assert parts["phases"] == ["stabilise", "expose", "purge"]
    assert (
        np.argwhere(parts["selected"]).tolist()
        == np.argwhere(parts["weights"]).tolist()
        == [[2, 1]]
    )
    assert "  s3  0%         100%    0%" in model_text(trainer.inspect(model))


def test_the_papers_shape_gets_the_papers_sizes_and_a_small_file():
    sniffs = simulate_odours()
    training = trainer.train(sniffs, "odour", method="cvs")
    windows, nearest = training.model.chains["prediction"][1:3]
    assert (windows["length"], len(windows["starts"]), windows["weights"].rows) == (400, 150, 25)
    assert (nearest["vectors"].values.typecode, len(encode_model(training.model)) < 2e6) == (
        "b",
        True,
    )

    tested = simulate_odours(200)[160:]
    rows = np.swapaxes(tested.curves, 1, 2).reshape(40, -1)
    full = training.estimator.set_params(nearestneighbour__narrow=False).fit(
        training.X.to_numpy(), training.y
    )
    assert trainer.predict(training.model, tested)["odour"].tolist() == full.predict(rows).tolist()


@pytest.mark.parametrize("method", ["best", "cvs", "svm"])
def test_any_classifier_transfers_and_knows_its_new_unit(odours, method):
    other = changed(odours, lambda curves: curves.__imul__([1.5, 0.6, 1, 2, 0.8, 1.2]))
    model = trainer.train(odours[:80], "odour", method=method, baseline="none").model
    before = trainer.evaluate(model, other[80:])
    after = trainer.evaluate(trainer.transfer(model, other[:8], odours[:8]).model, other[80:])
    assert (before["share_unknown"], after["share_unknown"] <= 0.1, after["accuracy"] >= 0.85) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 10}, "--window does not apply to --method best"),
        ({"method": "cvs", "window": 1201}, "at most a sniff's 1200 values"),
        ({"method": "cvs", "count": 60}, "at most the 59 composite vectors"),
        ({"method": "cvs", "shift": 0}, "--shift is at least 1"),
        ({"method": "knn"}, "the methods are: best"),
    ],
)
def test_bad_sizes(odours, options, cause):
    with pytest.raises(StreetnoseError, match=cause):
        trainer.train(odours, "odour", **options)


def test_sniffs_of_other_phases_are_neither_learnt_nor_named(odours, tmp_path, caplog):
    other = (("stabilise", 60.0), ("expose", 30.0), ("purge", 110.0))
    mixed = replace(odours[:40], cycles=[other] * 3 + odours.cycles[3:40])
    index = save_sniffs(mixed, tmp_path / "set")
    model = trainer.train(index, "odour").model
    assert "3 sniffs cannot be used, such as 0001.csv, since their phases" in caplog.text
    assert model.header["validation"]["sniffs"] == 37
    assert (
        trainer.predict(model, index)["quality"].eq("missing").tolist() == [True] * 3 + [False] * 37
    )


def test_a_group_never_hides_a_whole_class(odours, caplog):
    def train(days):
        labels = odours.labels[["odour"]].assign(day=days)
        return trainer.train(replace(odours, labels=labels), "odour", group="day").model

    with pytest.raises(StreetnoseError, match="each class is in one day only"):
        train(odours.labels["odour"])
    model = train(np.where(odours.labels["odour"] == "acetone", 9, np.arange(len(odours)) // 20))
    assert "flatters them: acetone\n" in caplog.text
    assert model.header["validation"]["accuracy"] > 0.9

    in_folders = replace(odours, labels=odours.labels[["odour"]].set_axis(["folder"], axis=1))
    with pytest.raises(StreetnoseError, match="needs an index"):
        trainer.train(in_folders, "odour", group="bottle")


@pytest.mark.parametrize("target", ["quality", "time"])
def test_a_target_may_be_named_like_another_field(odours, target):
    named = replace(odours[:40], labels=odours.labels[:40].rename(columns={"odour": target}))
    model = trainer.train(named, target).model
    assert (
        trainer.predict(model, named)[f"{target}_class"].tolist() == named.labels[target].tolist()
    )
    assert trainer.evaluate(model, named)["accuracy"] == 1
