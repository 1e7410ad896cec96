import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import pandas as pd
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from streetnose import trainer
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.simulate import simulate_colocation, simulate_odours, simulate_sniffs

from collect_run import Postgres
from support import SPLIT, Mosquitto, node_toml, program

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("STREETNOSE_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"no test may skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("STREETNOSE_DATA", ""))
    if not (folder / "ispra").is_dir():
        pytest.skip("the real data is absent: set STREETNOSE_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def simulated():
    (log,), reference = simulate_colocation(days=8, seed=1)
    return log, reference


@pytest.fixture(scope="session")
def training(simulated):
    log, reference = simulated
    return trainer.train(log, "no2", reference, until=SPLIT)


@pytest.fixture(scope="session")
def files(simulated, training, tmp_path_factory):
    """A folder with log.csv, reference.csv, no2.snm and no2.onnx. Tests leave it unchanged."""
    folder = tmp_path_factory.mktemp("files")
    save_csv(simulated[0], folder / "log.csv")
    save_csv(simulated[1], folder / "reference.csv")
    trainer.save_model(training.model, folder / "no2.snm")
    trainer.save_onnx(training.model, folder / "no2.onnx")
    return folder


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def configure(files, broker, tmp_path):
    def write(model=files / "no2.snm", log=files / "log.csv", **settings):
        return node_toml(tmp_path, model, log, broker.port, **settings)

    return write


@pytest.fixture(scope="session")
def fleet():
    """The master's model and log, three other units' logs, and the reference."""
    (master, *others), reference = simulate_colocation(days=8, units=4, seed=1)
    return trainer.train(master, "no2", reference, until=SPLIT).model, master, others, reference


@pytest.fixture(scope="session")
def sniffers():
    """A master's sniffs and another unit's, labelled with a number and with a class."""
    sets = simulate_sniffs(80, seed=3)
    for own in sets:
        own.labels["level"] = pd.cut(
            own.labels["no2_ppb"], [0, 60, 160, 300], labels=["low", "mid", "high"]
        ).astype(str)
    return sets


@pytest.fixture(scope="session")
def odours():
    """120 sniffs of 4 vapours by 6 sensors, at one sample a second."""
    return simulate_odours(120, 4, 6, period=1.0)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    """Where a new store can be made."""
    if request.param == "sqlite":
        return tmp_path / "fleet.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))
