"""The manual's examples, run as they are written."""

import shutil
from pathlib import Path

import pytest

from streetnose import trainer
from streetnose.edge.linux.config import read_config
from streetnose.trainer.simulate.broker import free_port

from support import BIN, SCHEMAS, blocks, checked, micropython, program, run


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder that the README's walk-through leaves."""
    folder = tmp_path_factory.mktemp("readme")
    (folder / ".venv").symlink_to(BIN.parent)
    run("bash", "-ec", blocks("README.md", "sh")[1], cwd=folder)
    return folder / "demo"


def test_the_readmes_node(demo, broker, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo")
    config = folder / "node.toml"
    config.write_text(config.read_text().replace("1883", str(broker.port)))
    script = blocks("README.md", "sh")[2]
    shown = run("/bin/bash", "-ec", script + "wait", cwd=folder, env={"PATH": str(BIN)}).stdout
    assert shown.count("demo  no2_ppb") == 5


def test_the_python_sniff_and_transfer_pages(demo):
    script = "\n".join(blocks("docs/python.md", "python")) + "print(graph.graph.input[0].name)"
    assert run(BIN / "python", "-c", script, cwd=demo).stdout.endswith("X\n")
    # That page also leaves the sniffs for the next one.
    (demo / "fleet").mkdir()
    for name in "ab":
        shutil.copy(demo / "neighbour.csv", demo / f"fleet/{name}.csv")
    script = "".join(blocks("docs/sniffs.md", "sh") + blocks("docs/transfer.md", "sh"))
    shown = run("/bin/bash", "-ec", script, cwd=demo, env={"PATH": str(BIN)}).stdout
    assert "other/0001.csv," in shown
    assert (demo / "models/b.snm").exists()


def test_the_odour_examples(demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo")
    script = blocks("README.md", "sh")[3] + blocks("docs/odours.md", "sh")[0]
    shown = run("/bin/bash", "-ec", script, cwd=folder, env={"PATH": str(BIN)}).stdout
    assert ("sniffs/acetone/" in shown, ",unknown," in shown) == (True, True)
    (tmp_path / "node.toml").write_text(blocks("docs/sniff-cycle.md", "toml")[0])
    assert read_config(tmp_path / "node.toml").hardware.sniff.samples == 2000


def test_the_onnx_and_micropython_examples_agree(demo):
    (with_onnx,) = blocks("docs/model-files.md", "python")
    portable = blocks("docs/micropython.md", "python")[1]
    expected = run(BIN / "python", "-c", with_onnx + "print(prediction[0])", cwd=demo).stdout
    found = micropython("-c", portable.replace("no2.snm", str(demo / "no2.snm"))).split()[0]
    assert float(found) == pytest.approx(float(expected))


def test_the_configuration_example(tmp_path):
    (tmp_path / "node.toml").write_text(blocks("docs/node.md", "toml")[0])
    assert len(read_config(tmp_path / "node.toml").hardware.channels) == 4


def test_the_boards_example(demo, tmp_path):
    run(
        BIN / "streetnose", *blocks("docs/micropython.md", "sh")[0].split()[1:4], tmp_path, cwd=demo
    )
    stand_in = "class ADC:\n  def __init__(s, pin): pass\n  def read_u16(s): return 5700\n"
    script = blocks("docs/micropython.md", "python")[0].replace("from machine import ADC", stand_in)
    script = script.replace("BoardClock())", "BoardClock(), 1)") + "    break"
    printed = micropython("-c", script.replace("no2.snm", f"{tmp_path}/no2.snm"), path=tmp_path)
    assert checked(SCHEMAS["readings"], printed)["no2_we_mv"] == pytest.approx(287, abs=0.1)


def test_the_updates_page(demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo", ignore=shutil.ignore_patterns("fleet"))
    script = "trap 'kill $(jobs -p) || true' EXIT\n" + blocks("docs/updates.md", "sh")[0]
    script = script.replace("8883", str(free_port()))
    path = f"{BIN}:{Path(program('mosquitto')).parent}:/usr/bin:/bin"
    shown = run("/bin/bash", "-ec", script, cwd=folder, env={"PATH": path}).stdout
    assert shown.count("  confirmed  (runs ") == 3
    assert (
        "rmse"
        in run(BIN / "python", "-c", blocks("docs/updates.md", "python")[0], cwd=folder).stdout
    )


def test_the_tutorial(demo, tmp_path):
    ignored = shutil.ignore_patterns("fleet", "models")
    folder = shutil.copytree(demo, tmp_path / "demo", ignore=ignored)
    script = "trap 'kill $(jobs -p) || true' EXIT\n" + "".join(blocks("docs/tutorial.md", "sh"))
    script = script.replace("8883", str(free_port())).replace("8050", "0")
    path = f"{BIN}:{Path(program('mosquitto')).parent}:/usr/bin:/bin"
    shown = run("/bin/bash", "-ec", script, cwd=folder, env={"PATH": path}).stdout
    assert shown.count("  confirmed  (runs ") == 3
    assert len((folder / "logs/kerb-01.csv").read_text().splitlines()) == 1 + 1008
    scores = trainer.evaluate(
        None, folder / "recomputed.csv", folder / "reference.csv", target="no2", timezone="UTC"
    )
    assert (scores["intervals"] > 150, scores["rmse"] < 3) == (True, True)
