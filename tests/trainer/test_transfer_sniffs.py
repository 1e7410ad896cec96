from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.transfers.transferring import METHODS


@pytest.fixture(scope="module")
def model(sniffers):
    return trainer.train(sniffers[0], "no2").model


@pytest.fixture(scope="module")
def classifier(sniffers):
    return trainer.train(sniffers[0], "level").model


def labelled(sniffs, *kept, **added):
    return replace(sniffs, labels=sniffs.labels[list(kept)].assign(**added))


def with_channel(sniffs, channel, values):
    curves = np.array(sniffs.curves)
    curves[:, :, channel] = values
    return replace(sniffs, curves=list(curves))


def test_four_samples_carry_a_concentration(sniffers, model):
    master, unit = sniffers
    done = trainer.transfer(model, unit[:50], master, samples=4)
    scores = trainer.evaluate(done.model, unit[50:])
    assert scores["rmse"] < 15 < 25 < trainer.evaluate(model, unit[50:])["rmse"]
    assert (done.status, scores["coverage"] >= 0.9, scores["share_ok"]) == ("ok", True, 1)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_with_twenty_samples(sniffers, model, method):
    done = trainer.transfer(model, sniffers[1][:50], sniffers[0], samples=20, method=method)
    assert trainer.evaluate(done.model, sniffers[1][50:])["rmse"] < 22


@pytest.mark.parametrize("method", [name for name in METHODS if name != "slope-bias"])
def test_classifiers_transfer(sniffers, classifier, method):
    done = trainer.transfer(classifier, sniffers[1][:50], sniffers[0], samples=20, method=method)
    assert trainer.evaluate(done.model, sniffers[1][50:])["accuracy"] >= 0.75


def test_the_masters_predictions_stand_in(sniffers, model):
    master, unit = (labelled(own, "sample") for own in sniffers)
    done = trainer.transfer(model, unit[49::-1], master, samples=6)
    assert (done.model.header["transfer"]["known"], done.notes) == (0, ["paired by sample"])
    assert trainer.evaluate(done.model, sniffers[1][50:])["rmse"] < 15


def test_a_label_that_tells_the_units_apart_is_not_paired_by(sniffers, model):
    master = labelled(sniffers[0], "no2_ppb", "level", box="A")
    unit = labelled(
        sniffers[1][:12],
        "no2_ppb",
        box="B",
        LEVEL=lambda t: sniffers[1].labels["level"][:12].str.upper(),
    )
    done = trainer.transfer(model, unit, master)
    assert (done.notes, len(done.samples)) == (
        ["paired by no2_ppb, level; not by box (a against b)"],
        12,
    )


def test_select_names_the_sniffs_to_measure_again(sniffers, model):
    chosen = trainer.select(model, sniffers[0], 5, selector="kernel-spxy")
    assert {25, 250} <= set(chosen["no2_ppb"])
    done = trainer.transfer(model, sniffers[1], sniffers[0], samples=5, method="svr")
    assert done.samples == list(chosen.index)


def test_labelled_samples_need_no_master(sniffers, model, classifier):
    unit = sniffers[1]
    done = trainer.transfer(model, unit[:50], target="no2", samples=8)
    assert trainer.evaluate(done.model, unit[50:])["rmse"] < 16
    done = trainer.transfer(classifier, unit[:50], target="level", samples=15)
    before, after = (trainer.evaluate(m, unit[50:])["accuracy"] for m in (classifier, done.model))
    assert before < 0.8 <= after


def test_a_class_that_no_sample_shows_is_kept_and_named():
    random = np.random.default_rng(0)
    gas = np.resize(["a", "b", "c"], 90)
    centres = dict(zip("abc", random.uniform(5, 50, (3, 6)), strict=True))
    table = pd.DataFrame([centres[g] * random.normal(1, 0.05, 6) for g in gas]).add_prefix("s")
    model, later = trainer.train(table.assign(gas=gas), "gas").model, (table * 1.1).assign(gas=gas)
    done = trainer.transfer(model, later[gas != "c"][:8], target="gas")
    assert trainer.evaluate(done.model, later)["accuracy"] == 1
    assert (done.status, done.notes[0][-7:]) == ("needs more samples", "class c")


def test_duplicate_samples_give_a_sound_model_and_a_warning(sniffers, model):
    row = [int(np.argmax(sniffers[0].labels["no2_ppb"] == 150))] * 5
    done = trainer.transfer(model, sniffers[1][row], sniffers[0][row])
    assert done.status == "needs more samples"
    assert trainer.evaluate(done.model, sniffers[1])["rmse"] < 22


def test_one_spoilt_sample_does_little_harm(sniffers, model):
    master, unit = sniffers
    curves = list(unit.curves)
    curves[0] = curves[0][:1] + (curves[0] - curves[0][:1]) * 0.2
    done = trainer.transfer(model, replace(unit, curves=curves)[:6], master)
    assert trainer.evaluate(done.model, unit[50:])["rmse"] < 16


@pytest.mark.parametrize("noise", [0, 1])
def test_a_dead_sensor_is_named(sniffers, model, noise):
    values = np.random.default_rng(0).normal(500, noise, (80, 300))
    try:
        said = " ".join(
            trainer.transfer(model, with_channel(sniffers[1], 0, values), sniffers[0]).notes
        )
    except StreetnoseError as error:
        said = str(error)
    assert "'cell_mv'" in said
    assert "looks dead" in said


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda s: labelled(s, no2_ppb=7.0), {}, "no overlap: no sniff .* same no2_ppb"),
        (lambda s: labelled(s, box="B"), {}, "share no label"),
        (lambda s: replace(s, channels=pd.Index(["x", "y", "z"])), {}, "lacks the channels"),
        (lambda s: s[:5], {"samples": 6}, "asks for 6, but there are only 5"),
        (lambda s: with_channel(s, slice(None), 500.0), {}, "looks dead"),
        (lambda s: s, {"samples": 1, "method": "pds"}, "at least 2 samples"),
        (lambda s: s, {"master": None, "target": "o3"}, "no label 'o3'"),
        (lambda s: s, {"since": "2024-01-01"}, "does not apply"),
    ],
)
def test_bad_input(sniffers, model, change, options, cause):
    with pytest.raises(StreetnoseError, match=cause):
        trainer.transfer(model, change(sniffers[1]), **{"master": sniffers[0]} | options)


def test_a_strange_class_is_refused(sniffers, classifier):
    with pytest.raises(StreetnoseError, match="'extreme', which the model does not know"):
        trainer.transfer(classifier, labelled(sniffers[1], level="extreme"), target="level")


def test_sniffs_of_another_gas_are_not_paired(sniffers, model):
    master, unit = (labelled(s, "no2_ppb", gas=gas) for s, gas in zip(sniffers, "ab", strict=True))
    with pytest.raises(StreetnoseError, match="same no2_ppb and gas"):
        trainer.transfer(model, unit, master)


def test_labels_that_contradict_the_master_are_a_poor_fit(sniffers, model, classifier):
    master, unit = sniffers
    reversed_ = labelled(unit, no2_ppb=275 - unit.labels["no2_ppb"])
    assert trainer.transfer(model, reversed_, master).status == "poor fit"
    swapped = labelled(unit, level=unit.labels["level"].replace({"low": "high", "high": "low"}))
    assert trainer.transfer(classifier, swapped, master).status == "poor fit"


def test_another_units_sniffs_given_as_the_masters_are_noticed(sniffers, model):
    louder = replace(
        sniffers[0], curves=[own[:1] + 3 * (own - own[:1]) for own in sniffers[0].curves]
    )
    assert "check master" in trainer.transfer(model, sniffers[1], louder).status
