"""Quality over time: stuck channels, gaps, and restarts of a node."""

import json

import pandas as pd
import pytest

from streetnose import trainer
from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.sampler import Period
from streetnose.edge.core.station import Station
from streetnose.edge.linux.resumption import ResumingStation

from support import ELECTRODES, SPLIT


def qualities(model, log):
    return trainer.predict(model, log)["quality"]


def test_one_channel_that_sticks_is_flagged(training, simulated):
    log = simulated[0][:1200].copy()
    log.iloc[600:1000, 1] = log.iloc[600, 1]
    stuck = qualities(training.model, log).str.contains("stuck").to_numpy().nonzero()[0]
    assert (stuck[0], stuck[-1]) == (pytest.approx(780, abs=1), 999)


def test_a_channel_that_was_coarse_in_training_is_not_taken_for_stuck(simulated):
    log, reference = simulated
    coarse = log.assign(no2_aux_mv=(log["no2_aux_mv"] / 4).round() * 4)
    still = coarse["no2_aux_mv"].diff().ne(0).cumsum().value_counts().max()
    model = trainer.train(coarse, "no2", reference, until=SPLIT, method="linear").model
    assert still > 180
    assert not qualities(model, coarse).str.contains("stuck").any()


def test_equal_values_on_both_sides_of_a_gap_are_not_stuck(training, simulated):
    log = simulated[0][:900].drop(simulated[0].index[400:700])
    log.iloc[400, 0] = log.iloc[399, 0]
    assert not qualities(training.model, log).str.contains("stuck").any()


@pytest.mark.parametrize(("minutes", "warms_up"), [(350, False), (370, True)])
def test_only_a_gap_of_over_six_hours_brings_a_warm_up(training, simulated, minutes, warms_up):
    log = simulated[0][:1500].drop(simulated[0].index[500 : 500 + minutes])
    warming = qualities(training.model, log).str.contains("warming_up")
    assert warming.sum() == 240 * (1 + warms_up)


def test_saturated_values_are_flagged_and_never_trained_on(training, simulated):
    log, reference = simulated
    log = log.assign(raw_saturated="")
    log.loc[log.index[1000:1100], ["ox_we_mv", "raw_saturated"]] = 330.0, "other+ox_we_mv"
    log.loc[log.index[1200], "raw_saturated"] = "other"
    saturated = qualities(training.model, log).str.contains("saturated")
    assert saturated.to_numpy().nonzero()[0].tolist() == list(range(1000, 1100))
    rows = trainer.train(log, "no2", reference, until=SPLIT, method="linear").X.index
    assert log.index[1020] not in rows
    assert log.index[1140] in rows


class Run:
    """One start of a node, whose clock counts from that start."""

    def __init__(self, model, log, boot, saved=None, set_after=0):
        self.log, self.set_after = log, set_after
        station = Station("kerb", list(log), [Predictor(model, plain_ops)], ELECTRODES, 60)
        resuming, self.readings = ResumingStation(station, self, boot, saved), []
        for time, row in log.iterrows():
            period = Period(time.timestamp() - self.origin(boot))
            for name, value in row.items():
                period.add(name, value, False)
            self.boot = boot
            reading, saved = resuming.reading(period)
            self.readings.append(reading.fields)
        self.saved = json.loads(json.dumps(saved))

    def origin(self, boot):
        return 1.7e9 + 1000 * len(boot)

    def is_synced(self):
        return len(self.readings) >= self.set_after

    def utc(self, moment):
        return self.origin(self.boot) + moment - (0 if self.is_synced() else 5e7)


@pytest.mark.parametrize(
    ("boot", "gap", "set_after"),
    [("a", 0, 0), ("a", 30, 99), ("bb", 5, 0), ("bb", 200, 4), ("bb", 400, 0), ("bb", 400, 4)],
)
def test_after_a_restart_a_node_gives_what_predict_gives_for_its_log(
    training, simulated, boot, gap, set_after
):
    before, after = simulated[0][:250], simulated[0][250 + gap : 260 + gap]
    saved = Run(training.model, before, "a").saved
    found = pd.DataFrame(Run(training.model, after, boot, saved, set_after).readings)
    expected = trainer.predict(training.model, pd.concat([before, after]))[250:]
    unsure = 0 if boot == "a" else set_after
    assert found["no2_quality"][:unsure].str.contains("warming_up").all()
    assert found["no2_quality"][unsure:].tolist() == expected["quality"][unsure:].tolist()
    assert found["no2_ppb"][unsure:].tolist() == pytest.approx(
        expected["no2_ppb"][unsure:].tolist(), abs=1e-4
    )
    assert ("warming_up" in found["raw_quality"].iloc[-1]) == (gap > 360)


def test_a_memory_whose_age_cannot_be_known_is_not_used(training, simulated):
    log = simulated[0]
    unsynced = Run(training.model, log[:250], "a", set_after=999).saved
    assert (
        "warming_up" in Run(training.model, log[250:251], "bb", unsynced).readings[0]["no2_quality"]
    )
    later = Run(training.model, log[300:550], "a").saved
    assert "warming_up" in Run(training.model, log[:1], "bb", later).readings[0]["no2_quality"]
