"""Portals' downloads and loggers' files as they are, against answers from other programs."""

import json

import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError

from support import BIN, run


def test_every_download_matches_its_answer(real_data):
    answers = json.loads((real_data / "reference/answers.json").read_text())
    assert len(answers) >= 13
    for name, answer in answers.items():
        path, options = real_data / "reference" / name, {}
        if not answer["valid"]:
            with pytest.raises(StreetnoseError, match="no reference values for no2"):
                trainer.convert(path, "no2")
            continue
        times, values = zip(*answer["first3"], strict=True)
        if times[0] is None:
            with pytest.raises(StreetnoseError, match=r"--(timezone|site)"):
                trainer.convert(path, "no2")
            options = {"timezone": "UTC", "reference_unit": "ugm3", "stamps": "start"}
            options["site"] = answer.get("site")
        found = trainer.convert(path, "no2", **options).iloc[:, 0]
        assert len(found) == answer["valid"], name
        assert found.mean() == pytest.approx(answer["mean"], abs=1e-4), name
        if times[0] is not None:
            assert found.iloc[:3].tolist() == pytest.approx(values), name
            assert list(found.index[:3]) == list(map(pd.Timestamp, times)), name


def test_convert_says_what_it_understood(real_data):
    path = real_data / "reference/ukair_dundee_2024.csv"
    done = run(BIN / "streetnose", "convert", path, "--target", "no2")
    assert done.stdout.splitlines()[:2] == ["time,no2_ugm3", "2024-01-01T00:00:00Z,15.90871"]
    for said in ("UK-AIR", "Dundee Mains Loan", "µg/m³", "1 h", "end in UTC", "47 with no value"):
        assert said in done.stderr


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("epa_title_rows", "rows, usually"),
        ("esp32_bus_hang", "every sensor is zero"),
        ("esp32_frozen_clock", "frozen clock"),
        ("esp32_no_clock", "no readable time"),
        ("pi_headerless_stuck", "stuck"),
    ],
)
def test_a_loggers_file_loads_and_its_fault_is_named(real_data, caplog, name, said):
    caplog.set_level("INFO")
    assert trainer.convert(real_data / f"logs/{name}.csv").index.is_unique
    assert said in caplog.text


def test_a_workbook_reads_as_its_csv_does(real_data):
    folder = real_data / "uci_air_quality"
    text, book = (trainer.convert(next(folder.glob(own))) for own in ("*.csv", "*.xlsx"))
    assert list(text.index) == list(book.index)
    assert text["NO2(GT)"].isna().equals(book["NO2(GT)"].isna())
    assert (text["NO2(GT)"] - book["NO2(GT)"]).abs().max() <= 0.5  # the CSV is rounded
    assert text.min().min() > -200


@pytest.mark.parametrize("box", ["40458D", "4065D0"])
def test_a_planted_hour_is_caught_and_none_is_invented(real_data, caplog, box):
    log, reference = (
        real_data / f"ispra/{box}.csv",
        trainer.convert(real_data / "ispra/reference.csv"),
    )
    trainer.train(log, "no2", reference)
    assert "--lag" not in caplog.text
    for hours in (-1, 1):
        shifted = reference.set_axis(reference.index + pd.Timedelta(hours=hours))
        with pytest.raises(StreetnoseError, match=f"--lag={-hours}h"):
            trainer.train(log, "no2", shifted)


def test_calibrated_readings_have_their_published_scores(real_data):
    path = real_data / "quant/manchester.csv"
    scores = trainer.evaluate(None, path, column="LCS1", target="NO2", target_unit="ppb")
    found = [scores[key] for key in ("intervals", "slope", "intercept", "r2", "rmse")]
    assert found == pytest.approx([4623, 0.7469, -1.5727, 0.9215, 5.1257], abs=1e-4)
    assert scores["eu"]["percent"] == pytest.approx(49.57, abs=0.01)
