import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.node import run_node
from streetnose.edge.linux.session import Session
from streetnose.trainer.data.write import save_sniffs
from streetnose.trainer.simulate.broker import HOST

from support import BIN, PATIENCE, ROOT, micropython, nose_toml, program, run

NODE = BIN / "streetnose-node"
SAFE = {"D17": 0, "D27": 0, "D22": 1}


@pytest.fixture(scope="module")
def model(odours):
    return trainer.train(odours[:80], "odour").model


@pytest.fixture
def folder(odours, model, tmp_path):
    trainer.save_model(model, tmp_path / "odour.snm")
    save_sniffs(odours[80:84], tmp_path / "new")
    return tmp_path


def trace(folder):
    return pd.read_csv(folder / "pins.csv", names=["seconds", "pin", "level"])


def last_levels(folder):
    return trace(folder).groupby("pin")["level"].last().to_dict()


def test_a_timer_gives_an_odour_and_a_concentration(folder, odours, model, broker):
    dosed = replace(
        odours, labels=pd.DataFrame({"ppm": 100 * np.ptp(odours.curves, axis=1).mean(axis=1)})
    )
    trainer.save_model(trainer.train(dosed[:80], "ppm").model, folder / "ppm.snm")
    take, config = (
        broker.subscribe("readings"),
        nose_toml(folder, broker.port, '["odour.snm", "ppm.snm"]'),
    )
    run(NODE, "run", "--config", config)
    readings = pd.DataFrame(take(4))

    expected = trainer.predict(model, odours[80:84])
    assert readings["odour"].tolist() == expected["odour"].tolist()
    assert readings["odour_confidence"].tolist() == pytest.approx(
        list(expected["confidence"]), abs=0.02
    )
    amounts = trainer.predict(folder / "ppm.snm", odours[80:84])["concentration_ppm"]
    assert readings["concentration_ppm"].tolist() == pytest.approx(list(amounts), abs=0.1)
    assert set(pd.to_datetime(readings["time"]).diff().dropna()) == {pd.Timedelta("5min")}

    valve = trace(folder).query("pin == 'D27'")
    assert valve.to_numpy()[:5, ::2].tolist() == [[0, 0], [30, 1], [90, 0], [330, 1], [390, 0]]
    assert trace(folder)[:3].set_index("pin")["level"].to_dict() == last_levels(folder) == SAFE


@pytest.mark.parametrize(
    ("method", "name"), [("cvs", "m.snm"), ("cvs", "m.onnx"), ("svm", "m.onnx")]
)
def test_the_papers_methods_run_on_a_node(folder, odours, broker, method, name):
    model = trainer.train(odours[:80], "odour", method=method).model
    (trainer.save_model if name == "m.snm" else trainer.save_onnx)(model, folder / name)
    take = broker.subscribe("readings")
    run(NODE, "run", "--config", nose_toml(folder, broker.port, f'"{name}"'))
    assert [own["odour"] for own in take(4)] == trainer.predict(model, odours[80:84])[
        "odour"
    ].tolist()


def test_a_request_starts_one_cycle_and_a_retained_one_none(folder, broker):
    def request(*words):
        topic = ["-t", "streetnose/nose/in/sniff", "-m", "go", "-q", 1]
        run(program("mosquitto_pub"), "-h", HOST, "-p", broker.port, *topic, *words)

    request("-r")
    status, take = broker.subscribe("status"), broker.subscribe("readings")
    with subprocess.Popen(
        [NODE, "run", "--config", nose_toml(folder, broker.port, sniff="")]
    ) as node:
        assert status(1) == ["online"]
        assert broker.subscribe("health")(1)[0]["on_request"] is True
        for number in (1, 2):
            request()
            assert take(1)[0]["seq"] == number
        node.terminate()
    assert node.returncode == 0
    assert trace(folder).query("pin == 'D27'")["level"].sum() == 2


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTSTP, signal.SIGKILL]
)
def test_the_pins_end_safe(folder, broker, number):
    config = nose_toml(folder, broker.port, emulate="speed = 1")

    def unignored():
        for own in (signal.SIGHUP, signal.SIGTSTP):
            signal.signal(own, signal.SIG_DFL)

    with subprocess.Popen([NODE, "run", "--config", config], preexec_fn=unignored) as node:
        deadline = time.monotonic() + PATIENCE
        while (
            not (folder / "pins.csv").exists() or "D22,0" not in (folder / "pins.csv").read_text()
        ):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        node.send_signal(number)
    if number == signal.SIGKILL:
        assert last_levels(folder) != SAFE
        (folder / "odour.snm").unlink()
        run(NODE, "safe", "--config", config)
    assert last_levels(folder) == SAFE


def test_the_pins_do_not_wait_for_the_broker(folder, broker, monkeypatch):
    close, levels = Session.finish, []

    def noting_close(*arguments):
        levels.append(last_levels(folder))
        return close(*arguments)

    monkeypatch.setattr(Session, "finish", noting_close)
    config = nose_toml(folder, broker.port, sniff='every = "5m"\nidle = ["heater"]')
    run_node(read_config(config), readings=1)
    assert levels == [SAFE]


@pytest.mark.parametrize("command", ["safe", "run"])
def test_a_typo_leaves_no_other_pin_unsafe(tmp_path, command):
    config = nose_toml(tmp_path, emulate="sped = 1")
    config.write_text(config.read_text().replace('"D17"', '"17"').replace('"30s"', '"soon"'))
    assert "error: " in run(NODE, command, "--config", config, fails=True).stderr
    assert last_levels(tmp_path) == {"D27": 0, "D22": 1}


def test_safe_fails_when_it_finds_no_pins(tmp_path):
    config = nose_toml(tmp_path)
    config.write_text(config.read_text().replace("[sniff.pins]", "[snif.pins]"))
    assert "no [sniff.pins]" in run(NODE, "safe", "--config", config, fails=True).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"110s"', '"10s"', "takes sniffs of 200 s, but the cycle has 100 samples"),
        ('"30s"', '"50s"', "other phases than this cycle's: stabilise 30 s"),
        ('"110s"', '"200s"', "takes sniffs of 200 s, but the cycle has 290 samples"),
        ('"expose"', '"rest"', "other phases than this cycle's"),
        ("s1 =", "x =", "channels that this node lacks: s1"),
        ('"odour.snm"', '["odour.snm", "odour.snm"]', "taken by another model"),
        ('"odour.snm"', f'"{ROOT}/tests/released/1/no2.snm"', "lacks"),
    ],
)
def test_a_model_that_does_not_fit_the_cycle_is_refused(folder, old, new, cause):
    config = nose_toml(folder)
    config.write_text(config.read_text().replace(old, new))
    assert cause in run(NODE, "run", "--config", config, fails=True).stderr
    assert last_levels(folder) == SAFE


def test_what_record_saves_is_what_train_reads(odours, tmp_path):
    for name, rows in list(odours.labels.groupby("odour").indices.items())[:2]:
        (tmp_path / name).mkdir()
        save_sniffs(odours[rows[:5]], tmp_path / name / "new")
        config = nose_toml(tmp_path / name)
        config.write_text("[emulate]" + config.read_text().partition("[emulate]")[2])
        saved = run(NODE, "record", "--config", config, "--label", name, "--count", 5, cwd=tmp_path)
        first = pd.read_csv(tmp_path / saved.stdout.splitlines()[0])
        np.testing.assert_allclose(first.iloc[:, 2:], odours.curves[rows[0]], atol=1e-4)
        assert last_levels(tmp_path / name) == SAFE
    run(BIN / "streetnose", "train", "sniffs", "--target", "odour", "-o", "m.snm", cwd=tmp_path)
    model = trainer.load_model(tmp_path / "m.snm")
    assert (model.classes, model.period) == (["acetone", "benzene"], 1)
    assert model.header["origin"]["phases"] == [["stabilise", 30], ["expose", 60], ["purge", 110]]
    for label in ("../out", ".hidden", ""):
        words = ["record", "--config", config, "--label", label]
        assert "names a folder" in run(NODE, *words, cwd=tmp_path, fails=True).stderr


def test_recording_says_when_a_channel_saturates(folder):
    config = nose_toml(folder)
    config.write_text(config.read_text().replace("s2 = {", "s2 = { gain = 16,"))
    done = run(NODE, "record", "--config", config, "--label", "air", cwd=folder)
    assert "saturated, so lower their gain: s2\n" in done.stderr


def test_micropython_runs_a_cycle_to_the_same_reading(folder):
    words = (ROOT / "tests/micropython/sniff.py", folder / "odour.snm")
    board = micropython("-X", "heapsize=8M", *words)
    assert board == run(BIN / "python", *words).stdout
    assert board.split()[:3] == ["stabilise", "expose", "purge"]
