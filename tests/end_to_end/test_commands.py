import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from streetnose import trainer
from streetnose.trainer.data.write import save_csv, save_sniffs
from streetnose.trainer.simulate import simulate_odours

from support import BIN, ROOT, SPLIT, run

STREETNOSE = BIN / "streetnose"


def test_the_demo(tmp_path):
    shown = run(STREETNOSE, "demo", "--keep", tmp_path / "demo").stdout
    assert "simulated" in shown
    assert (shown.count("NO2"), shown.count("is taken for")) == (9, 5)
    assert (shown.count(": refused"), shown.count(": confirmed")) == (1, 1)
    assert {"no2.snm", "no2.onnx", "node.toml"} < {p.name for p in (tmp_path / "demo").iterdir()}
    assert "not empty" in run(STREETNOSE, "demo", "--keep", tmp_path / "demo", fails=True).stderr


def test_train_evaluate_inspect(files, tmp_path):
    data, model = [files / "log.csv", "--reference", files / "reference.csv"], tmp_path / "m.snm"
    done = run(STREETNOSE, "train", *data, "--target", "no2", "--until", SPLIT, "-o", model)
    assert "linear regression" in done.stdout
    assert "weather only" in done.stdout
    assert "channels: no2_we_mv" in done.stderr
    scores = json.loads(run(STREETNOSE, "evaluate", model, *data, "--from", SPLIT, "--json").stdout)
    assert scores["intervals"] == 48
    assert json.loads(run(STREETNOSE, "inspect", model, "--json").stdout)["id"] == scores["model"]
    assert "humidity" in run(STREETNOSE, "inspect", model).stdout


def test_the_defaults_train_without_loading_scikit_learn_or_scipy(files, tmp_path):
    odours = save_sniffs(simulate_odours(count=24, vapours=3, channels=4, period=1), tmp_path / "o")
    for data in (
        [files / "log.csv", "--reference", files / "reference.csv", "--target=no2"],
        [odours, "--target=odour"],
    ):
        words = [STREETNOSE, "train", *data, "-o", tmp_path / "m.snm"]
        loaded = re.findall(r"\| +(\w+)", run(sys.executable, "-Ximporttime", *words).stderr)
        assert {"pandas", "sklearn", "scipy"} & set(loaded) == {"pandas"}


def test_predict_prints_every_row(files, simulated, tmp_path):
    log = simulated[0].iloc[:500, ::-1].rename(columns=str.upper)
    log.iloc[300, 2] = None
    printed = run(
        STREETNOSE, "predict", files / "no2.snm", save_csv(log, tmp_path / "a.csv")
    ).stdout
    lines = printed.splitlines()
    assert lines[0] == "time,no2_ppb,uncertainty,quality"
    assert lines[301] == "2024-05-01T05:00:00Z,,,missing"
    found = pd.read_csv(io.StringIO(printed))["no2_ppb"].tolist()
    expected = trainer.predict(files / "no2.snm", log)["no2_ppb"].tolist()
    assert found == pytest.approx(expected, rel=1e-6, nan_ok=True)


def test_a_renamed_channel_is_named(files, simulated, tmp_path):
    log = save_csv(simulated[0][:9].rename(columns={"ox_we_mv": "ozone"}), tmp_path / "a.csv")
    done = run(STREETNOSE, "predict", files / "no2.snm", log, fails=True)
    assert "lacks the channels ox_we_mv" in done.stderr
    assert "ozone" in done.stderr
    assert not done.stdout


def test_a_failed_command_leaves_the_output_alone(files, tmp_path):
    kept, cut = tmp_path / "kept", tmp_path / "cut.snm"
    kept.write_text("precious")
    cut.write_bytes((files / "no2.snm").read_bytes()[:-99])
    for words, cause in [
        (["export", cut, "--onnx", kept], "truncated"),
        (["export", kept, "--onnx", kept], "one of the inputs"),
        (["train", kept, "--target", "no2", "-o", kept], "one of the inputs"),
        (["train", files / "log.csv", "--target", "no2", "-o", kept], "--reference"),
        (["train", tmp_path / "absent.csv", "--target", "no2", "-o", kept], "No such file"),
    ]:
        assert cause in run(STREETNOSE, *words, fails=True).stderr
        assert kept.read_text() == "precious"


def test_what_the_first_release_stored_still_works():
    folder = ROOT / "tests/released/1"
    expected = pd.read_csv(folder / "predictions.csv")
    found = trainer.predict(folder / "no2.snm", folder / "log.csv").reset_index(drop=True)
    pd.testing.assert_frame_equal(found.iloc[:, :2], expected.iloc[:, 1:3], rtol=1e-6)


def test_work_goes_on_when_its_notes_cannot_be_written(files, tmp_path):
    words = ["train", "log.csv", "--reference=reference.csv", "--target=no2", "-o", tmp_path / "m"]
    with Path("/dev/full").open("w") as full:
        subprocess.run([BIN / "streetnose", *words], cwd=files, stderr=full, stdout=subprocess.PIPE)
    assert trainer.load_model(tmp_path / "m").slot == "no2"
