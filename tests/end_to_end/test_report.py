"""The reports, as Chromium shows them."""

import json

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.data.write import save_csv, save_sniffs
from streetnose.trainer.report.verdict import verdict

from support import BIN, SPLIT, run

HOSTILE = "<img src=x onerror=alert(1)> $\\bad$"


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def opened(browser, report):
    """Every page must stand alone, show all its pictures, and fit a phone."""

    def show():
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        asked, faults = [], []
        page.on("request", lambda request: asked.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.goto(report.as_uri())
        assert [own for own in asked if not own.startswith("data:")] == [report.as_uri()]
        assert not faults
        widths = page.eval_on_selector_all("img", "all => all.map(own => own.naturalWidth)")
        assert widths
        assert min(widths) > 100
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert sections(page)[0] == "verdict"
        return page

    return show


def sections(page):
    return page.eval_on_selector_all("section", "all => all.map(own => own.id)")


def calibrated(**sensors):
    hours = pd.date_range("2024-01-01", periods=200, freq="h", tz="UTC")
    truth = np.random.default_rng(0).uniform(5, 60, 200)
    return pd.DataFrame({"no2_ppb": truth} | {k: own(truth) for k, own in sensors.items()}, hours)


def test_a_models_report_has_every_view_and_no_training_hour(files, training, report, opened):
    words = ("no2.snm", "log.csv", "--reference", "reference.csv", "--report", report, "--json")
    scores = json.loads(run(BIN / "streetnose", "evaluate", *words, cwd=files).stdout)
    later = trainer.evaluate(
        training.model, files / "log.csv", files / "reference.csv", since=SPLIT
    )
    assert scores["rmse"] == pytest.approx(later["rmse"], rel=1e-4)
    page = opened()
    views = ["verdict", "series", "agreement", "residuals", "completeness", "epa", "uncertainty"]
    assert sections(page)[:7] == views
    assert page.locator("#residuals img").count() == 3
    assert f"{scores['rmse']:#.3g} ppb" in page.inner_text("#verdict")
    for named in (training.model.id, "log.csv", "reference.csv", SPLIT, "are left out"):
        assert named in page.inner_text("#subject")


def test_training_hours_alone_get_no_report(simulated, training, report):
    with pytest.raises(StreetnoseError, match="no test"):
        trainer.evaluate(training.model, *simulated, until=SPLIT, report=report)
    assert not report.exists()


def test_a_report_never_replaces_its_data(files, training, tmp_path):
    (log := tmp_path / "log.csv").write_bytes(content := (files / "log.csv").read_bytes())
    with pytest.raises(StreetnoseError):
        trainer.evaluate(training.model, log, files / "reference.csv", report=log)
    assert log.read_bytes() == content


def test_a_missed_target_leads_the_verdict(report, opened):
    table = calibrated(box=lambda truth: truth / 2)
    scores = trainer.evaluate(None, table, column="box", target="no2", report=report)
    assert scores["eu"]["percent"] == pytest.approx(100)
    page = opened()
    assert "misses the US EPA's NO2 target for slope" in page.inner_text("#verdict")
    assert page.locator("#epa .missed").count() == 2  # and the RMSE, at about 18 ppb


def test_several_units_have_a_precision(report, opened):
    table = calibrated(a=lambda truth: truth - 1, b=lambda truth: truth, c=lambda truth: truth + 1)
    scores = trainer.evaluate(None, table, column=["a", "b", "c"], target="no2", report=report)
    assert scores["precision"]["sd"] == pytest.approx((400 / 599) ** 0.5)
    page = opened()
    assert "All 3 units meet" in page.inner_text("#verdict")
    assert "SD between units" in page.inner_text("#epa")


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_crowd_of_units_leaves_room_for_the_figures(report, opened):
    table = calibrated(**{f"unit{n}": lambda truth, n=n: truth + n / 50 for n in range(120)})
    trainer.evaluate(
        None, table, column=list(table.filter(like="unit")), target="no2", report=report
    )
    page = opened()
    assert page.locator("#agreement tbody tr").count() == 120
    assert page.locator("#series").bounding_box()["y"] < 1000
    assert "unit119" in page.inner_text("#subject")


def test_names_stay_text(tmp_path, report, opened):
    table = calibrated(**{HOSTILE: lambda truth: truth + 1, "b": lambda truth: truth})
    save_csv(table, path := tmp_path / f"{HOSTILE}.csv")
    trainer.evaluate(None, path, column=[HOSTILE, "b"], target="no2", report=report)
    assert f"{HOSTILE} in {HOSTILE}.csv" in opened().inner_text("#subject")


def test_a_carried_model_shows_what_it_gained(fleet, report, opened):
    model, master, (unit, *_), reference = fleet
    carried = trainer.transfer(model, unit, master, until="2024-05-03").model
    scores = trainer.evaluate(
        carried, unit, reference, report=report, master_model=model, master=master
    )
    before = trainer.evaluate(model, unit, reference, since=SPLIT)["rmse"]
    assert scores["error_before_transfer"] == pytest.approx(before)
    assert len(scores["error_by_samples"]) >= 4
    assert opened().locator("#transfer img").count() >= 2


def test_a_carried_model_for_sniffs_is_scored_on_other_sniffs(sniffers, report, opened):
    master, unit = sniffers
    model = trainer.train(master, "no2").model
    carried = trainer.transfer(model, unit[:10], master).model
    scores = trainer.evaluate(carried, unit, report=report, master_model=model, master=master)
    assert scores["sniffs"] == 70
    assert scores["rmse"] < scores["error_before_transfer"]
    assert opened().locator("#transfer img").count() >= 2


def test_an_odour_model_shows_its_confusions_and_windows(odours, report, opened):
    odours = odours[:]
    odours.labels["odour"] = odours.labels["odour"].replace(odours.labels["odour"].iloc[0], HOSTILE)
    model = trainer.train(odours[:60], "odour", method="cvs").model
    with pytest.raises(StreetnoseError, match="no test"):
        trainer.evaluate(model, odours[:60], report=report)
    assert trainer.evaluate(model, odours, report=report)["sniffs"] == 60
    page = opened()
    assert "of 60 sniffs were named correctly" in page.inner_text("#verdict")
    assert HOSTILE in page.inner_text("#answers")
    assert page.locator("#parts img").count() >= 1


def test_the_verdict_tells_what_was_assumed_and_moved(simulated, training, report, opened):
    log, reference = simulated
    bare = reference[["no2_ppb"]].set_axis(["no2"], axis=1)
    scores = trainer.evaluate(training.model, log, bare, report=report, lag="1h")
    page = opened()
    for words in ("ppb is assumed", "--reference-unit", "1 h later, with --lag"):
        assert words in page.inner_text("#verdict")
    assert f"{scores['share_ok']:.1%} ok" in page.inner_text("#completeness")


def test_an_uncertainty_that_never_held_is_a_caution(report, opened):
    table = calibrated(box=lambda truth: truth + 3, uncertainty=lambda truth: truth / 1000)
    trainer.evaluate(None, table, column="box", target="no2", report=report)
    assert "held for only 0%" in opened().inner_text("#verdict")


def test_right_answers_that_were_flagged_are_told():
    table = pd.DataFrame(
        {"predicted": list("aab"), "actual": list("aaa"), "quality": ["ok", "unknown", "unknown"]}
    )
    scores = {"sniffs": 3, "accuracy": 2 / 3, "mean_confidence": 0.9, "share_unknown": 2 / 3}
    sentence = verdict([Comparison("sniffs", None, table, scores, {})], {}).sentence
    assert sentence == "2 of 3 sniffs were named correctly, but 1 of those was flagged as unknown."


def test_a_masters_sniffs_are_found_beside_the_files(sniffers, tmp_path, report):
    for name, sniffs in zip(("master", "unit"), sniffers, strict=True):
        save_sniffs(sniffs, tmp_path / name)
    model = trainer.train(tmp_path / "master", "no2").model
    carried = trainer.transfer(model, tmp_path / "unit", tmp_path / "master", samples=8).model
    scores = trainer.evaluate(carried, tmp_path / "unit", report=report, master_model=model)
    assert len(scores["error_by_samples"]) > 1
