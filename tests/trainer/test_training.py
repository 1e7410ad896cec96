import numpy as np
import pandas as pd
import pytest

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import evaluate, inspect, predict, train
from streetnose.trainer.report.text import training_text

from support import ELECTRODES, SPLIT


def later_error(log, reference, **options):
    model = train(log, "no2", reference, until=SPLIT, **options).model
    return evaluate(model, log, reference, since=SPLIT)["rmse"]


def test_the_default_beats_the_plain_methods(simulated):
    plain = [later_error(*simulated, method=method) for method in ("linear", "svr")]
    assert later_error(*simulated) < 0.6 * min(plain)


def test_nothing_after_until_reaches_the_model(simulated, training):
    log, reference = (table.copy() for table in simulated)
    log[SPLIT:] *= 3
    reference[SPLIT:] = 0
    assert train(log, "no2", reference, until=SPLIT).model.id == training.model.id


def test_the_order_of_rows_does_not_matter(simulated, training):
    log, reference = (table.sample(frac=1, random_state=0) for table in simulated)
    assert train(log, "no2", reference, until=SPLIT).model.id == training.model.id
    expected = predict(training.model, simulated[0]).loc[log.index]
    pd.testing.assert_frame_equal(predict(training.model, log), expected)


def test_any_gas_can_be_the_target(simulated):
    model = train(simulated[0], "Ozone", simulated[1], until=SPLIT).model
    assert model.value_name == "o3_ppb"
    assert evaluate(model, *simulated, since=SPLIT)["r2"] > 0.8


@pytest.mark.parametrize("seed", range(6))
def test_useless_gas_sensors_are_called_so(simulated, training, seed):
    log = simulated[0].copy()
    noise = np.random.default_rng(seed).normal(size=(len(log), 4))
    log[ELECTRODES] = noise.cumsum(axis=0) if seed else noise
    assert "add nothing" in training_text(inspect(train(log, "no2", simulated[1]).model))
    assert "add nothing" not in training_text(inspect(training.model))


def test_default_channels_leave_out_what_is_no_sensor(simulated):
    log, reference = simulated
    extras = {"o3_ref": reference["o3_ppb"], "no2_ppb": reference["no2_ppb"], "note": "ok"}
    log = log.assign(row=range(len(log)), volts=5.0, spare=np.nan, **extras)
    log["status"] = log["no2_flag"] = np.arange(len(log)) % 500 // 480
    for given in (reference, None):
        assert train(log, "no2", given, method="linear").model.channels == list(simulated[0])


def test_a_flag_takes_only_what_it_is_about(simulated, training):
    log, reference = simulated
    flag = np.where(np.arange(len(log)) < 600, "span", "ok")
    log = log.assign(no2_ref=reference["no2_ppb"], no2_ref_flag=flag, status="calibration")
    assert predict(training.model, log)["no2_ppb"].notna().all()
    assert train(log, "no2", method="linear").y.index[0] == log.index[600]


def test_measurements_may_be_named_like_a_flag(simulated):
    log, reference = simulated[0].rename(columns={"no2_we_mv": "no2_we_qc"}), simulated[1]
    fitted = train(log, "no2", reference.add_suffix("_qc"), method="linear")
    assert fitted.model.channels == list(log)


def test_the_estimator_is_the_models_whatever_happens_to_the_data(simulated):
    fitted = train(simulated[0], "no2", simulated[1], method="linear")
    mean = fitted.y.mean()
    fitted.y.iloc[:] = 0
    assert fitted.estimator.predict(fitted.X.to_numpy()).mean() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("name", "gain", "offset"), [("temp_f", 1.8, 32), ("Temperature", 1, 273.15)]
)
def test_fahrenheit_and_kelvin_give_the_same_vapour(simulated, training, name, gain, offset):
    log = simulated[0].rename(columns={"temperature": name})
    log[name] = log[name] * gain + offset
    found = train(log, "no2", simulated[1], until=SPLIT).X["(absolute humidity)"]
    np.testing.assert_allclose(found, training.X["(absolute humidity)"])


@pytest.mark.parametrize(("weather", "width"), [([], 4), (["humidity"], 8), (["temperature"], 9)])
def test_with_less_weather(simulated, weather, width):
    assert (
        train(simulated[0], "no2", simulated[1], channels=ELECTRODES + weather).X.shape[1] == width
    )


def test_unusual_weather_names_can_be_given(simulated, training):
    log = simulated[0].rename(columns={"temperature": "a", "humidity": "b"})
    found = train(log, "no2", simulated[1], until=SPLIT, temperature="a", humidity="b")
    np.testing.assert_array_equal(found.X, training.X)


def test_stuck_and_settling_hours_are_not_trained_on(simulated):
    log = simulated[0].copy()
    log.loc["2024-05-03", ELECTRODES] = 512
    log.iloc[:120, 0] += 40
    hours = train(log, "no2", simulated[1], method="linear").y.index
    assert (len(hours), hours[0].hour) == (8 * 24 - 24 - 2, 2)


@pytest.mark.parametrize(
    ("column", "value", "minutes"),
    [
        ("no2_we_mv", 65535, 1),
        ("no2_we_mv", 900, 1),
        ("temperature", 75, 1),
        ("no2_ppb", 9999, 1),
        ([*ELECTRODES, "temperature", "humidity"], 0, 45),
    ],
)
def test_a_glitch_does_not_spoil_the_model(simulated, training, column, value, minutes):
    table = simulated[0].join(simulated[1])
    table.loc[table.index[4000 : 4000 + minutes], column] = value
    model = train(table, "no2", until=SPLIT).model
    errors = [evaluate(m, *simulated, since=SPLIT)["rmse"] for m in (model, training.model)]
    assert errors[0] < 1.15 * errors[1]
    assert model.header["channels"][0]["high"] < 400


def test_a_log_may_be_given_as_its_own_reference(simulated):
    table = simulated[0].join(simulated[1])
    models = [train(table, "no2", given, method="linear").model for given in (None, table.copy())]
    assert models[0].id == models[1].id


def test_a_channel_may_be_logged_less_often(simulated):
    log = simulated[0].copy()
    log.loc[log.index.minute % 5 > 0, ["temperature", "humidity"]] = np.nan
    assert train(log, "no2", simulated[1], method="linear").model.channels == list(log)


def test_a_frozen_box_and_a_jolted_memory_are_not_ok(simulated, training):
    log = simulated[0][:2000].copy()
    log.iloc[1500:] = log.iloc[1499].to_numpy()
    log.iloc[600:630, -2:] = 0
    rows, clean = predict(training.model, log), predict(training.model, simulated[0][:2000])
    quality, after = rows["quality"], slice(630, 1400)
    held = (rows["no2_ppb"] - clean["no2_ppb"]).abs() < rows["uncertainty"]
    assert held.iloc[after].mean() > 0.9
    assert set(quality.iloc[1559:]) == {"stuck"}
    assert set(quality.iloc[600:640]) == {"out_of_range"}
    assert set(quality.iloc[1400:1559]) == {"ok"}


def test_gas_sensors_warm_up_while_the_weather_goes_on(simulated, training):
    log = simulated[0][:1000].copy()
    log.iloc[:500, :4] = np.nan
    assert predict(training.model, log)["quality"].iloc[[600, 750]].tolist() == ["warming_up", "ok"]


def test_a_model_serves_another_sampling_period(simulated, training):
    log, reference = simulated
    coarse = log.resample("10min").mean()
    errors = [
        evaluate(training.model, rows, reference, since=SPLIT)["rmse"] for rows in (log, coarse)
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


def test_quality(simulated, training):
    log = simulated[0][:"2024-05-03"].drop(simulated[0].index[1000:1400]).copy()
    log = log.drop(log.index[2000:2300])
    log.iloc[500, 0], log.iloc[600, 0], log.iloc[700, -1] = np.nan, 100, -999_999
    rows = predict(training.model, log)
    quality = rows["quality"].reset_index(drop=True)
    assert list(quality[quality == "warming_up"].index) == [*range(240), *range(1000, 1240)]
    assert list(quality[[500, 600, 700]]) == ["missing", "out_of_range", "missing+out_of_range"]
    assert rows["no2_ppb"].isna().sum() == 2
    assert rows["no2_ppb"].iloc[600] < 0
    assert (quality == "ok").sum() == len(log) - 483


def test_evaluate_gives_what_pandas_does(simulated, training):
    log, reference = simulated
    scores = evaluate(training.model, log, reference, since=SPLIT)
    errors = (predict(training.model, log)["no2_ppb"] - reference["no2_ppb"])[SPLIT:]
    assert scores["rmse"] == pytest.approx(np.sqrt((errors.resample("h").mean() ** 2).mean()))
    assert (scores["intervals"], scores["intervals_in_training_period"]) == (48, 0)
    assert evaluate(training.model, log, reference)["intervals_in_training_period"] == 144


def test_evaluate_minds_the_unit(simulated, training):
    log, reference = simulated
    in_ppm = (reference[["no2_ppb"]] / 1000).set_axis(["NO2 (ppm)"], axis=1)
    expected = evaluate(training.model, log, reference)["rmse"]
    assert evaluate(training.model, log, in_ppm)["rmse"] == pytest.approx(expected)
    by_mass = (in_ppm * 1912.5).set_axis(["NO2 (µg/m³)"], axis=1)
    assert evaluate(training.model, log, by_mass)["rmse"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda log, ref: (log, ref.shift(30, "D")), {}, "no overlap in time: the log runs"),
        (lambda log, ref: (log, ref), {"until": "2020-01-01"}, "no overlap in time before --until"),
        (lambda log, ref: (log, ref), {"since": "2030-01-01"}, "no overlap in time after --from"),
        (lambda log, ref: (log[:600], ref), {}, "too few hours.* 10 intervals"),
        (lambda log, ref: (log, ref * 0 + 4), {}, "is 4 throughout"),
        (lambda log, ref: (log, ref * np.nan), {}, "no reference values"),
        (lambda log, ref: (log.tz_localize(None), ref), {}, "--timezone"),
        (
            lambda log, ref: (log.assign(x=np.nan), ref),
            {"channels": ["x"]},
            "'x' is missing in 100%",
        ),
        (lambda log, ref: (log.join(ref), None), {"channels": ["no2_ppb"]}, "the target itself"),
        (lambda log, ref: (log, ref), {"channels": ["no3"]}, "lacks the channels no3"),
        (lambda log, ref: (log, ref), {"until": "25/01/2020"}, "--until takes a time"),
        (lambda log, ref: (ref, log), {}, "no reference values"),
        (lambda log, ref: (log, ref), {"since": SPLIT, "until": "2024-05-02"}, "must be earlier"),
        (lambda log, ref: (log, ref), {"method": "forest"}, "blend, svr, linear"),
        (lambda log, ref: (log, ref), {"target_unit": "mV"}, "cannot be converted"),
    ],
)
def test_bad_input_is_named(simulated, spoil, options, cause):
    log, reference = spoil(*simulated)
    with pytest.raises(StreetnoseError, match=cause):
        train(log, "no2", reference, **options)
