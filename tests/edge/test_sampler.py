import math
import threading
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.core.sampler import Period, Sampler
from streetnose.edge.emulated.recording import Recording
from streetnose.edge.linux.clock import SystemClock
from streetnose.protocol.errors import StreetnoseError


class Bench:
    """A clock, and a sensor that reads the time and takes `delay(time)` to do so."""

    def __init__(self, delay, start=1000.0):
        self.channels, self.moments = ["x"], []
        self.seconds, self.delay = start, delay

    def now(self):
        return self.seconds

    def utc(self, moment):
        return moment + 200

    def sleep_until(self, moment):
        self.seconds = max(self.seconds, moment)
        return True

    def read(self):
        self.moments.append(self.seconds)
        self.seconds += self.delay(self.seconds)
        return [(self.moments[-1], False)]


def periods(bench, count):
    return list(islice(Sampler([bench], bench, 60, 1).periods(), count))


def test_slow_reads_do_not_make_the_schedule_drift():
    bench = Bench(lambda _: 0.37)
    last = periods(bench, 100)[-1]
    assert bench.moments == list(range(1000, 7000))
    assert last.means(["x"]) == [last.start + 29.5]


def test_periods_start_on_round_times():
    bench = Bench(lambda _: 0, start=1025.5)
    assert [bench.utc(period.start) for period in periods(bench, 2)] == [1200, 1260]


def test_a_stall_skips_samples_and_makes_no_burst():
    bench = Bench(lambda moment: 130 if moment == 1010 else 0)
    assert [period.start for period in periods(bench, 3)] == [1000, 1120, 1180]
    assert len(set(bench.moments)) == len(bench.moments)


def test_a_dead_sensor_is_missing_and_counted():
    def fail(_):
        raise OSError

    bench = Bench(fail)
    sampler = Sampler([bench], bench, 60, 10)
    assert math.isnan(next(sampler.periods()).means(["x"])[0])
    assert sampler.bus_errors == 6


def test_the_real_clock_wakes_to_stop():
    stop = threading.Event()
    clock = SystemClock(stop)
    assert clock.sleep_until(clock.now() - 1)
    stop.set()
    assert not clock.sleep_until(clock.now() + 3600)
    assert isinstance(clock.is_synced(), bool)


def recording(tmp_path, *rows):
    path = tmp_path / "log.csv"
    path.write_text("time,x\n" + "".join(f"1970-01-01T{row}\n" for row in rows))
    return Recording(path, ["x"], None)


def test_a_recording_bridges_jitter_but_not_a_gap(tmp_path):
    log = recording(tmp_path, "00:00,1", "00:01,2", "00:02:03,3", "00:03:03,4", "00:06,5")
    found = [log.at(minute * 60) for minute in (0, 1, 2, 3, 4, 5, 6, 7)]
    assert found == [{"x": 1}, {"x": 2}, {"x": 2}, {"x": 3}, {"x": 4}, {}, {"x": 5}, None]


def test_a_recordings_period_may_change(tmp_path):
    minutes = [*range(12), *range(15, 60, 5)]
    log = recording(tmp_path, *(f"00:{minute:02},1" for minute in minutes))
    assert all(log.at(minute * 60) for minute in range(45))


@pytest.mark.parametrize("row", ["00:05", "00:00,3", "00:05,high", "noon,3"])
def test_a_bad_line_of_a_recording_is_named(tmp_path, row):
    with pytest.raises(StreetnoseError, match="line 4"):
        recording(tmp_path, "00:00,1", "00:01,2", row)


@pytest.mark.parametrize("step", [-86400 * 400 - 17, -0.7, 0.7, 29, 3 * 3600 + 45])
def test_periods_return_to_round_times_after_the_clock_is_set(step):
    bench = Bench(lambda _: 0)
    bench.utc = lambda moment: moment + 200 + (step if bench.seconds > 1090 else 0)
    starts = [period.start for period in periods(bench, 5)]
    assert [round(bench.utc(start), 3) % 60 for start in starts[2:]] == [0, 0, 0]
    assert all(30 <= later - start <= 90 for start, later in pairwise(starts))
    assert bench.moments == sorted(bench.moments)


def test_a_clock_of_whole_seconds_meets_no_float():
    bench = Bench(lambda _: 0, start=2**40)
    starts = [period.start for period in periods(bench, 2)]
    assert {type(moment) for moment in starts + bench.moments} == {int}


def test_a_late_sample_never_counts_for_an_earlier_period():
    bench = Bench(lambda _: 0)
    made = Sampler([bench], bench, 60, 1).periods()
    next(made)
    bench.seconds += 100
    period = next(made)
    assert period.start <= period.means(["x"])[0] < period.start + 60


@given(st.floats(-1e6, 1e6), st.integers(1, 60))
def test_a_constant_has_the_same_mean_whatever_the_count(value, count):
    period = Period(0)
    for _ in range(count):
        period.add("x", value, False)
    assert period.means(["x"]) == [value]
