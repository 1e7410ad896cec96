"""A real node process, with emulated chips, and a real mosquitto."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.trainer.data.write import save_csv

from support import BIN, NODE, PATIENCE, ROOT, SPLIT, Mosquitto, node_toml, program, run, running


@pytest.mark.parametrize(
    ("model", "top"), [("no2.snm", ""), ("no2.snm", 'engine = "onnx"'), ("no2.onnx", "")]
)
def test_the_node_publishes_what_predict_prints(
    configure, broker, files, simulated, training, tmp_path, model, top
):
    log = simulated[0][:300].copy()
    log.iloc[20, 0], log.iloc[270, 1] = np.nan, 900
    holed = save_csv(log.drop(log.index[30:33]), tmp_path / "log.csv")
    take = broker.subscribe("readings")
    run(*NODE, configure(files / model, holed, top=top))

    readings = pd.DataFrame(take(300))
    assert readings["seq"].tolist() == list(range(1, 301))
    assert pd.to_datetime(readings["time"]).tolist() == log.index.tolist()
    assert set(readings["no2_model"]) == {training.model.id}
    log.iloc[30:33], log.iloc[270, 1] = np.nan, 456
    np.testing.assert_allclose(readings[list(log)], log, atol=0.01)

    expected = trainer.predict(training.model, readings[["time", *log, "raw_saturated"]])
    np.testing.assert_allclose(readings["no2_ppb"], expected["no2_ppb"], atol=1e-3)
    np.testing.assert_allclose(readings["no2_uncertainty"], expected["uncertainty"], rtol=1e-3)
    assert readings["no2_quality"].tolist() == expected["quality"].tolist()
    assert readings["no2_quality"][270].endswith("+saturated")
    assert readings["raw_quality"][[20, 260, 270]].tolist() == [
        "missing+warming_up",
        "ok",
        "saturated",
    ]

    assert broker.subscribe("state")(1)[0]["seq"] == 300
    assert broker.subscribe("health")(1)[0]["no2_model"] == training.model.id
    assert broker.subscribe("status")(1) == ["offline"]


def test_samples_are_averaged_over_the_period(configure, broker, simulated):
    take = broker.subscribe("readings")
    config = configure(top='period = "10m"', emulate=f"speed = 1e6\nfrom = {SPLIT}")
    run(*NODE, config, "--readings", 3)
    expected = simulated[0][SPLIT:].resample("10min").mean()[:3]
    np.testing.assert_allclose(pd.DataFrame(take(3))[list(expected)], expected, atol=0.01)


def test_the_node_imports_neither_numpy_nor_onnxruntime(configure):
    done = run(BIN / "python", "-X", "importtime", *NODE, configure(), "--readings", 2)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert {"adafruit_sht4x", "adafruit_ads1x15", "paho"} < imported
    assert not {"numpy", "onnxruntime"} & imported
    assert not {"http.client", "_ssl", "_uuid"} & imported  # what the deferred modules bring


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_status_follows_the_node(configure, broker, ending, code):
    status, readings = broker.subscribe("status"), broker.subscribe("readings")
    with running(configure(emulate="speed = 1")) as node:
        assert status(1) == ["online"]
        assert readings(1)[0]["seq"] == 1
        node.send_signal(ending)
        assert node.wait(PATIENCE) == code
    assert status(1) == ["offline"]


def test_no_reading_is_lost_across_a_broker_restart(files, tmp_path):
    settings = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    with Mosquitto(tmp_path, settings) as broker:
        reader = [
            program("mosquitto_sub"),
            "-h",
            "127.0.0.1",
            "-p",
            broker.port,
            "-c",
            "-i",
            "keen",
        ]
        reader += ["-q", 1, "-t", "streetnose/kerb/readings"]
        run(*reader, "-E")
        log = tmp_path / "log.csv"
        log.write_text("".join((files / "log.csv").read_text().splitlines(keepends=True)[:201]))
        early = broker.subscribe("readings")
        with running(node_toml(tmp_path, files / "no2.snm", log, broker.port)) as node:
            early(20)
            broker.stop()
            time.sleep(0.5)
            broker.start()
            assert node.wait(PATIENCE) == 0
            assert "connection was lost" in node.stderr.read()
        # A reading may arrive twice, so read on until the last has come.
        with subprocess.Popen(
            [*map(str, reader), "-W", str(PATIENCE)], stdout=subprocess.PIPE
        ) as sub:
            numbers = set()
            for line in sub.stdout:
                numbers.add(json.loads(line)["seq"])
                if len(numbers) == 200:
                    sub.terminate()
        assert numbers == set(range(1, 201))


BOARD = """
from streetnose.edge.emulated.ads1x15 import EmulatedAds1x15
from streetnose.edge.emulated.bus import EmulatedBus
from streetnose.edge.emulated.sht4x import EmulatedSht4x

def I2C():
    converter, weather = EmulatedAds1x15(lambda _: 0.1), EmulatedSht4x(lambda: (20, 50))
    return EmulatedBus({0x48: converter, 0x44: weather})
"""


def test_a_live_node_measures_before_its_broker_is_up(configure, broker, tmp_path, monkeypatch):
    """On the real clock, with a stand-in for Blinka's board."""
    config = configure(top='period = "1s"\nsample_every = "250ms"')
    config.write_text(
        re.sub(r"\[emulate\].*?(?=\[channels)", "", config.read_text(), flags=re.DOTALL)
    )
    (tmp_path / "board.py").write_text("def I2C(): raise ValueError('No Hardware I2C')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "enable I2C" in run(*NODE, config, fails=True).stderr

    (tmp_path / "board.py").write_text(BOARD)
    broker.stop()
    with running(config) as node:
        assert any("no connection" in line for line in node.stderr)
        broker.start()
        (latest,) = broker.subscribe("state")(1)
        node.terminate()
        assert node.wait(PATIENCE) == 0
    assert (latest["no2_we_mv"], latest["humidity"]) == pytest.approx((300, 50), abs=0.01)
    assert pd.Timestamp(latest["time"]).timestamp() == pytest.approx(time.time(), abs=PATIENCE)


def test_mistakes_stop_the_node_with_their_cause(configure, files, tmp_path):
    def complaint(config):
        return run(*NODE, config, fails=True).stderr

    assert "did you mean `period`" in complaint(configure(top='peroid = "1m"'))
    config = configure()
    config.write_text(config.read_text().replace("ox_we_mv", "ozone"))
    assert "this node lacks: ox_we_mv" in complaint(config)
    (tmp_path / "cut.onnx").write_bytes((files / "no2.onnx").read_bytes()[:999])
    assert "truncated or damaged" in complaint(configure(tmp_path / "cut.onnx"))
    altered = (files / "no2.onnx").read_bytes().replace(b'"period": 60', b'"period": 90')
    (tmp_path / "altered.onnx").write_bytes(altered)
    assert "wrong checksum" in complaint(configure(tmp_path / "altered.onnx"))
    shutil.copy(ROOT / "tests/released/1/no2.snm", tmp_path)
    shutil.copy(files / "no2.onnx", tmp_path)
    assert "holds another model" in complaint(configure("no2.snm", top='engine = "onnx"'))


def test_the_first_releases_configuration_still_runs(broker, tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/1", tmp_path / "node")
    config = folder / "node.toml"
    config.write_text(config.read_text().replace("1883", str(broker.port)))
    take = broker.subscribe("readings")
    run(*NODE, config)
    expected = pd.read_csv(folder / "predictions.csv")["no2_ppb"]
    np.testing.assert_allclose([r["no2_ppb"] for r in take(len(expected))], expected, atol=0.2)
