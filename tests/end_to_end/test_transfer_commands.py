import io
import json

import pandas as pd
import pytest

from streetnose import trainer
from streetnose.trainer.data.write import save_csv, save_sniffs

from support import BIN, ROOT, SPLIT, node_toml, run

STREETNOSE = BIN / "streetnose"


@pytest.fixture(scope="module")
def site(fleet, tmp_path_factory):
    """A folder with m.snm, master.csv, and a day of the units a, b and dead."""
    folder, (model, master, others, _) = tmp_path_factory.mktemp("site"), fleet
    trainer.save_model(model, folder / "m.snm")
    save_csv(master, folder / "master.csv")
    for name, log in zip(
        ("a", "b", "dead"), (*others[:2], others[2].assign(no2_we_mv=0)), strict=True
    ):
        save_csv(log.loc["2024-05-06"], folder / f"{name}.csv")
    return folder


def transfer(site, *words, **options):
    return run(
        STREETNOSE, "transfer", "m.snm", "--master", "master.csv", *words, cwd=site, **options
    )


def test_one_unit_gets_a_file_that_a_node_runs(site, tmp_path, broker):
    done = transfer(site, "--unit", "a.csv", "--samples", 6, "-o", tmp_path / "a.snm", "--json")
    summary = json.loads(done.stdout)
    assert len(summary["samples"]) == 6
    assert all(start.startswith("2024-05-06T") for start in summary["samples"])
    assert "carried from" in run(STREETNOSE, "inspect", tmp_path / "a.snm").stdout

    take = broker.subscribe("readings")
    config = node_toml(tmp_path, tmp_path / "a.snm", site / "a.csv", broker.port)
    run(BIN / "streetnose-node", "run", "--config", config, "--readings", 5)
    readings, expected = take(5), trainer.predict(tmp_path / "a.snm", site / "a.csv")["no2_ppb"][:5]
    assert {reading["no2_model"] for reading in readings} == {summary["model"]}
    assert [reading["no2_ppb"] for reading in readings] == pytest.approx(list(expected), abs=0.2)


def test_many_units_get_a_folder_and_a_table(site, tmp_path):
    units = ["--unit", "a.csv", "dead.csv", "absent.csv", "--unit", "b.csv"]
    done = transfer(site, *units, "-o", tmp_path / "out", fails=True)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.snm", "b.snm"]
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:5]] == [
        "ok",
        "failed",
        "failed",
        "ok",
    ]
    assert "dead: the sensor 'no2_we_mv' in dead.csv looks dead" in done.stdout
    assert "100%" in done.stderr
    assert "2 of the 4 units got no model: dead, absent" in done.stderr


def test_a_failed_transfer_destroys_nothing(site, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("precious")
    for words, cause in [
        (["--unit", "dead.csv", "-o", kept], "looks dead"),
        (["--unit", "a.csv", "b.csv", "-o", kept], "need a folder"),
        (["--unit", "a.csv", "-o", "m.snm"], "one of the inputs"),
        (["--unit", "a.csv", "a.csv", "-o", tmp_path], "same name"),
    ]:
        assert cause in transfer(site, *words, fails=True).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_json_tells_of_a_failure_and_a_slash_makes_a_folder(site, tmp_path):
    done = transfer(site, "--unit", "dead.csv", "-o", tmp_path / "d.snm", "--json", fails=True)
    assert json.loads(done.stdout)["status"] == "failed"
    transfer(site, "--unit", "a.csv", "-o", f"{tmp_path}/new/")
    assert (tmp_path / "new/a.snm").exists()


def test_select_prints_hours(site):
    words = ["select", "m.snm", "master.csv", "--samples", 3, "--until", SPLIT]
    lines = run(STREETNOSE, *words, cwd=site).stdout.splitlines()
    assert (lines[0], len(lines), lines[1][-7:]) == ("time", 4, ":00:00Z")


def test_a_labs_whole_job(sniffers, tmp_path):
    def streetnose(*words):
        return run(STREETNOSE, *words, cwd=tmp_path).stdout

    master, unit = sniffers
    save_sniffs(master, tmp_path / "master")
    save_sniffs(unit, tmp_path / "later")
    assert "baseline: ratio" in streetnose(
        "train", "master/index.csv", "--target", "no2", "-o", "m.snm"
    )
    words = ["train", "master", "--target", "no2", "-o", "master/index.csv"]
    assert "may hold data" in run(STREETNOSE, *words, cwd=tmp_path, fails=True).stderr
    wanted = pd.read_csv(io.StringIO(streetnose("select", "m.snm", "master", "--samples", 5)))
    save_sniffs(unit[wanted["sample"] - 1], tmp_path / "again")
    assert " 5 " in streetnose(
        "transfer", "m.snm", "--master", "master", "--unit", "again", "-o", "u.snm"
    )

    table = pd.read_csv(io.StringIO(streetnose("predict", "u.snm", "later")))
    assert list(table) == ["file", "no2_ppb", "uncertainty", "quality"]
    assert (table["no2_ppb"] - unit.labels["no2_ppb"].to_numpy()).abs().mean() < 12
    assert (
        streetnose("predict", "u.snm", "later/0002.csv").split(",")[-3]
        == f"{table['no2_ppb'][1]:.7g}"
    )
    assert "on 80 sniffs" in streetnose("evaluate", "u.snm", "later")
    assert "300 instants each" in streetnose("inspect", "u.snm")


@pytest.mark.parametrize("name", ["no2", "level", "cvs", "svm", "carried"])
def test_what_the_second_format_stored_still_works(name):
    folder = ROOT / "tests/released/2"
    data = folder / "sniffs" if name != "carried" else ROOT / "tests/released/1/log.csv"
    expected = pd.read_csv(folder / f"{name}.csv")
    found = trainer.predict(folder / f"{name}.snm", data).reset_index(drop=True)
    pd.testing.assert_frame_equal(found.iloc[:, :2], expected.iloc[:, 1:3], rtol=1e-6)
