import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.simulate import simulate_colocation
from streetnose.trainer.transfers.transferring import METHODS

from support import ELECTRODES, SPLIT

DAY = "2024-05-06"


@pytest.fixture(scope="module")
def carry(fleet):
    """From a change of the unit's log to its transfer, and that model's scores on later days."""
    model, master, (unit, *_), reference = fleet

    def carried(change=lambda log: log, hours=slice(DAY, DAY), **options):
        log = change(unit.copy())
        done = trainer.transfer(model, log.loc[hours], **{"master": master} | options)
        return done, trainer.evaluate(done.model, log, reference, since=SPLIT)

    return carried


def noise(log, size):
    return np.random.default_rng(0).normal(290, size, len(log))


def test_a_day_beside_the_master(fleet, carry):
    model, _, (unit, *_), reference = fleet
    done, scores = carry()
    assert scores["rmse"] < 2 < 10 < trainer.evaluate(model, unit, reference, since=SPLIT)["rmse"]
    assert 0.5 < done.expected_error / scores["rmse"] < 2.5
    assert (done.status, scores["coverage"] >= 0.95, scores["share_ok"] > 0.9) == ("ok", True, True)
    assert done.model.header["transfer"]["master"] == model.id


def test_fewer_hours_widen_the_uncertainty_and_say_so(fleet, carry):
    model, master, _, reference = fleet
    own = trainer.evaluate(model, master, reference, since=SPLIT)
    (_, day), (short, night) = carry(), carry(hours=slice(f"{DAY} 00:00", f"{DAY} 03:59"))
    assert own["mean_uncertainty"] < day["mean_uncertainty"] < night["mean_uncertainty"] / 1.5
    assert (short.status, night["coverage"] >= 0.95) == ("needs more hours", True)


def test_a_unit_just_switched_on_borrows_the_masters_memory(fleet):
    """A twin of the master must come out as the master, though its log begins in the evening."""
    model, master, _, _ = fleet
    twin = master + np.arange(6)
    done = trainer.transfer(model, twin[f"{DAY} 17:00" : f"{DAY} 22:59"], master)
    found, expected = trainer.predict(done.model, twin), trainer.predict(model, master)
    assert (found["no2_ppb"] - expected["no2_ppb"]).abs().max() < 0.7


@pytest.mark.parametrize("method", METHODS)
def test_only_the_samples_gas_values_count(fleet, method):
    model, master, (unit, *_), _ = fleet
    options = {"samples": 8, "until": SPLIT, "method": method}
    done = trainer.transfer(model, unit, master, **options)
    assert len(set(done.samples)) == 8
    spoilt = unit.copy()
    spoilt.loc[~unit.index.floor("h").isin(pd.DatetimeIndex(done.samples)), ELECTRODES] = 512.0
    assert trainer.transfer(model, spoilt, master, **options).model.id == done.model.id


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_other_methods_also_help(carry, method):
    assert carry(method=method)[1]["rmse"] < 6


def test_select_names_the_samples_that_transfer_takes(fleet):
    model, master, (unit, *_), _ = fleet
    chosen = trainer.select(model, master, 5, until=SPLIT).index
    taken = trainer.transfer(model, unit, master, samples=5, until=SPLIT).samples
    assert sorted(chosen) == list(pd.DatetimeIndex(taken))


def test_a_reference_in_place_of_the_master_or_beside_it(fleet, carry):
    reference = fleet[3]
    assert carry(master=None, reference=reference)[1]["rmse"] < 2.5
    drifted = fleet[1].assign(no2_we_mv=fleet[1]["no2_we_mv"] + 3)
    assert carry(master=drifted, reference=reference)[1]["rmse"] < 2.5
    assert "covers none" in carry(reference=reference[:"2024-05-02"])[0].notes[0]


def test_another_unit_given_as_the_master_is_noticed(fleet, carry):
    with pytest.raises(
        StreetnoseError, match="--master is not the unit that the model was trained"
    ):
        carry(master=fleet[2][1])
    late = "2024-05-08"
    assert "check master" in carry(master=fleet[2][1].loc[late], hours=slice(late, late))[0].status


@pytest.mark.parametrize("minutes", [10, -24])
def test_a_clock_that_is_minutes_off_is_allowed_for(real_data, minutes):
    master, unit, reference = (
        pd.read_csv(real_data / f"ispra/{name}.csv", index_col=0, parse_dates=True)
        for name in ("40458D", "406414", "reference")
    )
    model = trainer.train(master, "no2", reference, until="2020-01-25").model
    done = trainer.transfer(model, unit.shift(minutes, freq="min").loc["2020-01-24"], master)
    assert f"clock looks {abs(minutes)} min" in done.notes[0]
    assert trainer.evaluate(done.model, unit, reference, since="2020-01-25")["rmse"] < 2.5


def test_one_cell_that_sticks_for_hours_does_no_harm(fleet):
    model, master, (unit, *_), reference = fleet
    day = unit.loc[DAY].copy()
    day.loc[f"{DAY} 09:00" : f"{DAY} 13:59", "no2_we_mv"] = 0
    done = trainer.transfer(model, day, master)
    assert trainer.evaluate(done.model, unit, reference, since=SPLIT)["rmse"] < 2.5


def test_a_carried_model_can_be_the_next_master(fleet, carry):
    _, _, (first, second, _), reference = fleet
    onward = trainer.transfer(carry()[0].model, second.loc[DAY], first)
    scores = trainer.evaluate(onward.model, second, reference, since=SPLIT)
    assert (scores["rmse"] < 3, scores["share_ok"] > 0.8) == (True, True)
    assert onward.expected_error > carry()[0].expected_error


@pytest.mark.parametrize("gain", [1e-3, -1, 3])
@pytest.mark.parametrize("alone", [False, True])
def test_a_sensor_on_another_scale(fleet, carry, gain, alone):
    options = {"master": None, "reference": fleet[3]} if alone else {}
    done, scores = carry(lambda log: log.assign(no2_we_mv=log["no2_we_mv"] * gain), **options)
    assert (scores["rmse"] < 2, scores["share_ok"] > 0.9) == (True, True)
    assert "times as much" in done.notes[0]


def test_a_start_up_transient_and_a_glitch_do_no_harm(carry):
    def spoil(log):
        log.loc[DAY, "no2_we_mv"] += 80 * np.exp(-np.arange(1440) / 40)
        log.loc[f"{DAY} 14:10" : f"{DAY} 14:25", ELECTRODES] = 1
        return log

    done, scores = carry(spoil)
    assert (scores["rmse"] < 2, "glitch" in done.notes[0]) == (True, True)


@pytest.mark.parametrize("size", [0, 0.4])
@pytest.mark.parametrize("alone", [False, True])
def test_a_dead_no2_cell_gets_no_model(fleet, carry, size, alone):
    options = {"master": None, "reference": fleet[3]} if alone else {}
    with pytest.raises(StreetnoseError, match=r"'no2_we_mv' .* looks dead"):
        carry(lambda log: log.assign(no2_we_mv=noise(log, size)), **options)


def test_a_dead_sensor_that_hardly_matters_is_named(carry):
    done, scores = carry(lambda log: log.assign(ox_aux_mv=0.0))
    assert (done.status, scores["rmse"] < 2) == ("dead sensor", True)
    assert "'ox_aux_mv' looks dead" in done.notes[0]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda log: log.shift(1, freq="h"), {}, "clock looks 1 h ahead"),
        (lambda log: log.shift(-30, freq="D"), {"hours": slice(None)}, "no overlap in time"),
        (lambda log: log.rename(columns={"ox_we_mv": "x"}), {}, "lacks the channels ox_we_mv"),
        (lambda log: log.assign(humidity=np.nan), {}, "'humidity' is empty"),
        (lambda log: log.assign(temperature=log["temperature"] + 273), {}, "impossible"),
        (lambda log: log.assign(temperature=log["temperature"] * 1.8 + 32), {}, "same unit"),
        (lambda log: log * 0 + 7, {}, "look dead"),
        (lambda log: log, {"hours": slice(f"{DAY} 01:00", f"{DAY} 01:30")}, "no intervals"),
        (lambda log: log, {"samples": 25}, "asks for 25, but there are only 24"),
        (lambda log: log, {"samples": 0}, "--samples is from 1"),
        (lambda log: log, {"master": None}, "give --master"),
        (lambda log: log, {"master": None, "target": "no2", "method": "ds"}, "needs pairs"),
        (lambda log: log, {"method": "best"}, "the methods are: prior, svr"),
        (lambda log: log, {"pair_by": ["a"]}, "does not apply"),
    ],
)
def test_bad_input(carry, change, options, cause):
    with pytest.raises(StreetnoseError, match=cause):
        carry(change, **options)


def test_the_masters_own_log_is_no_silent_identity(fleet):
    assert trainer.transfer(fleet[0], fleet[1], fleet[1]).status == "same as master"


def test_a_bad_unit_stops_no_other_in_any_process(fleet):
    model, master, others, _ = fleet
    units = {"a": others[0].loc[DAY], "bad": others[1] * 0, "c": others[2].loc[DAY]}
    shares = []
    here = trainer.transfer_fleet(model, units, master, jobs=1, progress=shares.append)
    apart = trainer.transfer_fleet(model, units, master, jobs=2)
    assert [type(own).__name__ for own in apart.values()] == [
        "Transfer",
        "StreetnoseError",
        "Transfer",
    ]
    assert apart["c"].expected_error == pytest.approx(here["c"].expected_error)
    assert (shares == sorted(shares), shares[-1]) == (True, 1)


def test_a_unit_with_few_hours_learns_from_the_fleet(fleet):
    """All differ from the master in their response to temperature, which a night cannot show."""
    model, master, others, reference = fleet
    logs = [log.assign(no2_we_mv=log["no2_we_mv"] + 0.5 * log["temperature"]) for log in others]
    units = {"short": logs[0][f"{DAY} 01:00" : f"{DAY} 03:59"], "b": logs[1], "c": logs[2]}
    together = trainer.transfer_fleet(model, units, master, until=SPLIT)["short"]
    alone = trainer.transfer(model, units["short"], master)
    errors = [
        trainer.evaluate(t.model, logs[0], reference, since=SPLIT)["rmse"]
        for t in (together, alone)
    ]
    assert errors[0] < 0.8 * errors[1]


def test_a_model_of_minutes_takes_no_noisy_cell_for_dead():
    (master, unit), reference = simulate_colocation(days=10, units=2, seed=2)
    model = trainer.train(master, "no2", reference, interval="1m", method="linear").model
    assert trainer.transfer(model, unit, master).model.header["transfer"]["dead"] == []
    with pytest.raises(StreetnoseError, match="looks dead"):
        noise = np.random.default_rng(0).normal(300, 0.5, len(unit))
        trainer.transfer(model, unit.assign(no2_we_mv=noise), master)


def test_a_wild_first_value_spoils_no_other_sample(fleet):
    model, master, (unit, *_), _ = fleet
    wild = unit[-400:].copy()
    wild.iloc[0, 0] = 1e15
    found, expected = (
        trainer.predict(trainer.transfer(model, own, master).model, unit)["no2_ppb"].mean()
        for own in (wild, unit[-390:])
    )
    assert found == pytest.approx(expected, abs=0.2)
