"""The package as users get it, away from the checkout. Both sources hold the last commit."""

import sys

import pytest

from support import BIN, ROOT, node_toml, run

pytestmark = pytest.mark.installs

PAGES = """
from streetnose.trainer.dashboard.server import dashboard_app
from streetnose.trainer.store.database import Store
client = dashboard_app(Store("fleet.db", writable=True), "").test_client()
print(*(client.get(own).status_code for own in ("/", "/static/live.js", "/static/dashboard.css")))
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def source(request, tmp_path_factory):
    if request.param == "git":
        return f"git+file://localhost{ROOT}"
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "clone", ROOT, folder)
    run(sys.executable, "-m", "build", folder)
    return next(folder.glob("dist/*.whl")).as_uri()


def install(folder, extra, source):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--no-compile", f"streetnose[{extra}] @ {source}")
    return folder / "venv/bin"


def test_host_runs_the_demo(source, tmp_path):
    commands = install(tmp_path, "host", source)
    assert run(commands / "streetnose", "demo", cwd=tmp_path).stdout.count("NO2") == 9
    assert run(commands / "python", "-c", PAGES, cwd=tmp_path).stdout == "200 200 200\n"
    url = "--store=postgresql://127.0.0.1:1/fleet"
    assert "[postgres] extra" in run(commands / "streetnose", "status", url, fails=True).stderr


def test_pi_runs_an_emulated_node_and_names_what_it_lacks(source, files, broker, tmp_path):
    commands = install(tmp_path, "pi", source)
    node, take = (
        (commands / "streetnose-node", "run", "--readings", 5),
        broker.subscribe("readings"),
    )
    node_toml(tmp_path, files / "no2.snm", files / "log.csv", broker.port)
    run(*node, cwd=tmp_path)
    assert all(reading["no2_ppb"] is not None for reading in take(5))

    node_toml(tmp_path, files / "no2.onnx", files / "log.csv", broker.port)
    assert "[onnx] extra" in run(*node, cwd=tmp_path, fails=True).stderr
    assert "[host] extra" in run(commands / "streetnose", "demo", fails=True).stderr
    assert "No module" in run(commands / "python", "-m", "edge", cwd=tmp_path, fails=True).stderr


@pytest.mark.parametrize("extras", [[], ["--extra", "pi"], ["--extra", "onnx"]])
def test_a_nodes_install_resolves_to_wheels_for_aarch64(extras):
    target = ["--python-platform", "aarch64-manylinux_2_36", "--python-version", "3.11"]
    words = ["pip", "compile", "--system-certs", "--no-cache", "--only-binary", ":all:", *target]
    resolved = run(BIN / "uv", *words, *extras, ROOT / "pyproject.toml").stdout
    assert "paho-mqtt==" in resolved
    assert ("gpiod==2" in resolved) == ("pi" in extras)
