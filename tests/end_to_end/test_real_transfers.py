import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.trainer.data.sniff_sets import read_sniffs

SPLIT = "2020-01-25"


def read(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


def test_the_ispra_ring(real_data):
    reference = read(real_data / "ispra/reference.csv")
    logs, errors = [read(path) for path in sorted(real_data.glob("ispra/4*.csv"))], []
    for master, unit in zip(logs, logs[1:] + logs[:1], strict=True):
        model = trainer.train(master, "no2", reference, until=SPLIT).model
        ten = trainer.transfer(model, unit, master, samples=10, until=SPLIT)
        day = trainer.transfer(model, unit.loc["2020-01-24"], master)
        assert ten.status == day.status == "ok"
        errors.append(
            [trainer.evaluate(t.model, unit, reference, since=SPLIT)["rmse"] for t in (ten, day)]
        )
    assert (np.mean(errors, axis=0) <= [2.2, 2.4]).all()
    assert np.max(errors) <= 3.5


@pytest.mark.parametrize(
    ("master", "unit", "day", "dead"),
    [
        ("donovan_21", "donovan_19", "2017-09-18", True),
        ("shafter_18", "shafter_15", "2017-09-15", False),
    ],
)
def test_a_really_dead_cell_is_told_from_a_noisy_board(real_data, master, unit, day, dead):
    master, unit = (
        read(real_data / f"metasense/{n}.csv").drop(columns=["pt", "nc"]) for n in (master, unit)
    )
    model = trainer.train(master[:day], "no2", lag="0").model
    found = trainer.transfer(model, unit.loc[day], master).model.header["transfer"]["dead"]
    assert ("no2-A" in found, bool(found)) == (dead, dead)


def test_twin(real_data):
    sniffs, errors = read_sniffs(real_data / "twin", bool), []
    sets = {
        key: sniffs[rows] for key, rows in sniffs.labels.groupby(["gas", "unit"]).indices.items()
    }
    for (gas, number), master in sets.items():
        if number <= 3:
            model = trainer.train(master, "ppm").model
            for unit in (sets[gas, other] for other in range(1, 6) if other != number):
                done = trainer.transfer(model, unit[unit.labels["repeat"] == 1], master, samples=4)
                scores = trainer.evaluate(done.model, unit[unit.labels["repeat"] > 1])
                errors.append(scores["rmse"] / np.ptp(master.labels["ppm"]))
    assert (len(errors), np.mean(errors) <= 0.115) == (48, True)
