"""`doctor`, the systemd unit and its watchdog, and the node's size."""

import json
import os
import re
import shutil
import socket

import psutil
import pytest

from streetnose.edge.linux.doctor import examine

from support import (
    BIN,
    NODE,
    PATIENCE,
    ROOT,
    Mosquitto,
    blocks,
    node_toml,
    nose_toml,
    program,
    run,
    running,
)

COMMAND = BIN / "streetnose-node"
BOARD = """
import tomllib
from streetnose.edge.emulated.wiring import Wiring
from streetnose.edge.linux.channel_config import channels_config

channels = channels_config(tomllib.load(open({config!r}, "rb"))["channels"])
wiring = Wiring([own for own in channels if own.name in {values!r}], lambda: {values!r})
I2C = lambda: wiring.i2c
SPI = lambda: wiring.spi["CE0"]
"""


def doctor(config, fails=False):
    printed = run(COMMAND, "doctor", "--config", config, "--json", fails=fails).stdout
    return {own["subject"]: (own["verdict"], own["text"]) for own in json.loads(printed)}


@pytest.fixture
def wire(tmp_path, monkeypatch):
    """Put chips with these values behind a stand-in for Blinka's board."""

    def write(config, **values):
        (tmp_path / "board.py").write_text(BOARD.format(config=str(config), values=values))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    return write


def test_doctor_loads_a_deployed_model_by_its_own_format_as_the_node_does(configure, tmp_path):
    shutil.copytree(
        ROOT / "tests/released/releases-1/models", tmp_path / "state/replay-kerb/models"
    )
    verdict, text = doctor(configure(top='engine = "onnx"'))["model"]
    assert verdict == "ok" and "deployed" in text


def test_doctor_passes_a_sound_node_and_leaves_no_trace(configure, broker, tmp_path):
    status, config = broker.subscribe("status"), configure()
    found = doctor(config)
    assert {"configuration", "bus", "clock", "disk", "model", "broker"} < found.keys()
    assert {f"{kind} no2_we_mv" for kind in ("channel", "resolution of")} < found.keys()
    assert {subject for subject, (verdict, _) in found.items() if verdict != "ok"} <= {"clock"}
    assert not (tmp_path / "state").exists()
    broker.publish("streetnose/kerb/status", "untouched")
    assert status(1) == ["untouched"]

    run(*NODE, config, "--readings", 3)
    assert "holds 3 readings" in doctor(config)["outbox"][1]
    take = broker.subscribe("readings")
    with running(configure(emulate="speed = 1")):
        take(1)
        assert "the node is running" in doctor(config)["bus"][1]
        assert "already running" in run(*NODE, config, fails=True).stderr


def test_doctor_shows_its_way_through_a_long_outbox(configure, monkeypatch, capsys):
    run(*NODE, config := configure(), "--readings", 4)
    monkeypatch.setattr("streetnose.edge.linux.doctor._PROGRESS_READINGS", 2)
    monkeypatch.setattr("logging.disable", lambda level: None)
    assert any(own.subject == "outbox" for own in examine(config))
    assert capsys.readouterr().err == "checking the outbox, 50%\nchecking the outbox, 100%\n"


def test_doctor_says_how_to_mend_each_fault(files, tmp_path, wire):
    (tmp_path / "cut.snm").write_bytes(b"\x89SNM")
    with Mosquitto(tmp_path, acl="topic readwrite other/#\n") as broker:
        config = tmp_path / "node.toml"
        config.write_text(f"""node = "kerb"
model = ["{files}/no2.snm", "cut.snm"]
mqtt.broker = "mqtt://127.0.0.1:{broker.port}"
outbox.folder = "cut.snm/state"
[channels]
no2 = {{ chip = "mcp3008", kind = "cell", working = 0, auxiliary = 1 }}
ox = {{ chip = "ads1115", kind = "cell", working = 0, auxiliary = 1, gain = 16 }}
mox = {{ chip = "mcp3008", kind = "resistance", input = 2, load = 1e3, supply = 3.3 }}
temperature = {{ chip = "sht4x", input = "temperature" }}
humidity = {{ chip = "bme280", input = "humidity" }}
""")
        wire(
            config, no2_we_mv=275, no2_aux_mv=900, ox_we_mv=310, ox_aux_mv=200, mox=1e5, humidity=60
        )
        found = doctor(config, fails=True)
    for subject, verdict, cure in [
        ("model", "FAIL", "copy it again"),
        ("disk", "FAIL", "set `folder`"),
        ("channel temperature", "FAIL", "the sht4x at 0x44 fails .* check its wiring"),
        ("channel ox_we_mv", "FAIL", "lower its `gain`"),
        ("channel no2_aux_mv", "warn", "check `input`, `scale` and `offset`"),
        ("channel humidity", "ok", "it reads 60"),
        ("resolution of no2_we_mv", "warn", "about 13 ppb .* use an ads1115"),
        ("resolution of mox", "warn", "fit a load near 1e.05 ohms"),
        ("broker", "FAIL", "Not authorized; .* read and write streetnose/kerb/#"),
    ]:
        assert found[subject][0] == verdict, found[subject]
        assert re.search(cure, found[subject][1]), found[subject]

    (tmp_path / "board.py").write_text("")
    assert "enable SPI" in doctor(config, fails=True)["bus"][1]
    config.write_text("nod = 1")
    assert "did you mean `node`" in doctor(config, fails=True)["configuration"][1]


def test_doctor_finds_that_a_node_may_not_read(files, tmp_path):
    with Mosquitto(tmp_path, acl="topic write #\n") as broker:
        config = node_toml(tmp_path, files / "no2.snm", files / "log.csv", broker.port)
        assert "does not come back" in doctor(config, fails=True)["broker"][1]


def test_the_build_pages_node_gives_its_first_reading(broker, tmp_path, wire):
    config = tmp_path / "node.toml"
    text = re.sub(
        r'broker = ".*"',
        f'broker = "mqtt://127.0.0.1:{broker.port}"',
        blocks("docs/build.md", "toml")[0],
    )
    config.write_text('period = "1s"\n' + text)
    values = {"no2_we_mv": 230, "no2_aux_mv": 240, "mics_ohm": 8000, "ggs_ohm": 2e5}
    wire(config, **values, temperature=12, humidity=70)
    assert all(verdict != "FAIL" for verdict, _ in doctor(config).values())
    take = broker.subscribe("readings")
    run(*NODE, config, "--readings", 1)
    (reading,) = take(1)
    assert {name: reading[name] for name in values} == pytest.approx(values, rel=2e-3)


@pytest.mark.parametrize("sniffs", [False, True])
def test_systemd_accepts_the_unit(files, tmp_path, sniffs):
    folder = tmp_path / "a 100% $HOME"
    folder.mkdir()
    config = nose_toml(folder) if sniffs else node_toml(folder, "no2.snm", "log.csv", 1883)
    unit = tmp_path / "streetnose.service"
    words = (COMMAND, "install-service", "--config", config, "-o", unit)
    assert "must not run as root" in run(*words, "--user", "root", fails=True).stderr
    assert "no name of an account" in run(*words, "--user", "a\nb", fails=True).stderr
    assert "systemctl enable --now" in run(*words).stdout
    verdict = run(program("systemd-analyze"), "verify", unit)
    assert "streetnose" not in verdict.stdout + verdict.stderr
    text = unit.read_text()
    assert re.search(r"^User=(?!root$)\w", text, re.MULTILINE)
    assert "WatchdogSec=" in text
    assert f'--unattended --config "{tmp_path}/a 100%% $$HOME/node.toml"' in text
    assert ("ExecStopPost=" in text) == sniffs


def test_the_watchdog_is_fed_between_samples_and_without_a_broker(configure, broker, tmp_path):
    broker.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0streetnose-test-{os.getpid()}")
        systemd.settimeout(PATIENCE)
        variables = {"NOTIFY_SOCKET": f"@streetnose-test-{os.getpid()}", "WATCHDOG_USEC": "200000"}
        with running(configure(emulate="speed = 1e-3"), env=os.environ | variables) as node:
            assert b"READY=1" in systemd.recv(99)
            assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            node.terminate()
            assert node.wait(PATIENCE) == 0
            assert "wait in the outbox" in node.stderr.read()


def test_a_node_with_a_stream_model_stays_within_30_mb(configure, broker):
    take = broker.subscribe("readings")
    with running(configure()) as node:
        take(100)
        assert psutil.Process(node.pid).memory_info().rss < 30e6
