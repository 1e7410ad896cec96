import math
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.core.cycle import Cycle, Phase
from streetnose.edge.core.resampling import last_place, resampled
from streetnose.edge.linux.bench import Bench
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.pins import pin_opener, switched
from streetnose.edge.linux.sniff_config import Pin
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import Sniffs

from support import ROOT, nose_toml

PAPERS = [Phase("stabilise", 300, []), Phase("expose", 600, ["valve"]), Phase("purge", 1100, [])]


class LateClock:
    """It oversleeps by 3 ms each time, and stops at `end`."""

    def __init__(self, end=math.inf):
        self.seconds, self.end = 1000.0, end

    def now(self):
        return self.seconds

    def sleep_until(self, moment):
        self.seconds = max(self.seconds, moment + 0.003)
        return self.seconds < self.end


def sensor(clock, name, seconds):
    """It gives the time, and takes so many seconds to do so."""

    def read():
        start = clock.seconds
        clock.seconds += seconds(start - 1000)
        return [(start - 1000, False)]

    return SimpleNamespace(channels=[name], read=read)


def run_cycle(clock, sensors):
    switches = []
    cycle = Cycle(PAPERS, 0.1, sensors, clock, lambda on: switches.append((clock.now() - 1000, on)))
    return cycle.run(), switches


def test_16_channels_at_10_hz_do_not_drift():
    clock = LateClock()
    sniff, switches = run_cycle(clock, [sensor(clock, f"s{n}", lambda _: 0.005) for n in range(16)])
    np.testing.assert_allclose(sniff.curves["s15"], np.arange(2000) / 10 + 0.003 + 15 * 0.005)
    assert [on for _, on in switches] == [[], ["valve"], []]
    np.testing.assert_allclose([at for at, _ in switches], [0.003, 30.003, 90.003])


def test_a_hanging_chip_leaves_gaps_and_does_not_hold_up_a_valve():
    clock = LateClock()
    hanging = [sensor(clock, f"s{n}", lambda at: 0.5 if 85 < at < 95 else 0) for n in range(16)]
    sniff, switches = run_cycle(clock, hanging)
    assert switches[2][0] < 90.6
    values = np.array(sniff.curves["s3"])
    assert 90 <= np.isnan(values).sum() <= 110
    assert np.nanmax(abs(values - np.arange(2000) / 10)) < 0.1


def test_a_stop_ends_the_cycle_with_no_sniff():
    assert run_cycle(LateClock(end=1050), [])[0] is None


def test_the_timer_keeps_its_times_and_a_request_comes_between():
    clock, requested = LateClock(), threading.Event()
    cycle = Cycle(PAPERS, 0.1, [], clock, lambda on: None)
    bench = Bench(
        SimpleNamespace(idle=[]), cycle, SimpleNamespace(clock=clock), lambda on: None, 100
    )
    starts = []
    for sniff in bench.sniffs(600, requested):
        starts.append(round(sniff.start - 1000))
        if len(starts) == 2:
            requested.set()
        if len(starts) == 5:
            break
    assert starts == [0, 600, 800, 1200, 1800]


@given(
    st.lists(st.floats(-9, 9) | st.just(math.nan), min_size=8, max_size=30),
    st.integers(8, 20),
    st.sampled_from([0.0, 0.7, 1.0]),
)
def test_the_node_resamples_as_the_host_does(curve, instants, period):
    host = Sniffs.from_arrays(np.reshape(curve, (1, -1, 1)), pd.DataFrame(index=[0]), ["a"], 1.0)
    last = last_place(len(curve), len(curve) - 1, instants, period)
    node = [math.nan] * instants if last is None else resampled(curve, last, instants)
    np.testing.assert_allclose(node, host.rows(["a"], instants, period)[0], atol=1e-5)


@pytest.fixture
def gpio(monkeypatch):
    """Blinka's own digitalio, over lines that keep their last level and whether they are held."""
    import board
    import digitalio

    lines = {}

    class Line:
        IN, OUT = 0, 1

        def __init__(self, number):
            self.number, self.level, self.held, self.broken = number, None, True, False
            lines[number] = self

        def init(self, mode, pull=None):
            pass

        def value(self, level):
            if self.broken:
                raise OSError("gone")
            self.level = level

        def deinit(self):
            self.held = False

    monkeypatch.setattr(digitalio, "Pin", Line)
    for number in (17, 22, 27):
        monkeypatch.setattr(board, f"D{number}", SimpleNamespace(id=number), raising=False)
    return lines


PINS = [
    Pin("pump", "D17", True, False),
    Pin("heater", "D22", False, False),
    Pin("vent", "D27", True, True),
]


def levels(gpio):
    return [gpio[number].level for number in (17, 22, 27)]


def test_pins_are_safe_at_the_start_and_after_an_exception(gpio):
    with pytest.raises(ZeroDivisionError), switched(PINS, pin_opener(None, float)) as switch:
        assert levels(gpio) == [0, 1, 1]
        switch(["pump", "heater"])
        assert levels(gpio) == [1, 0, 0]
        raise ZeroDivisionError
    assert levels(gpio) == [0, 1, 1]
    assert not any(line.held for line in gpio.values())


def test_one_pins_failure_does_not_keep_the_heater_on(gpio):
    with (
        pytest.raises(StreetnoseError, match="`pump` on D17"),
        switched(PINS, pin_opener(None, float)) as switch,
    ):
        switch(["pump", "heater"])
        gpio[17].broken = True
    assert levels(gpio)[1:] == [1, 1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"30s"', '"30.5s"', "whole number of samples"),
        ('duration = "30s", ', "", "`duration` .* is missing"),
        ('"5m"', '"1m"', "at least the cycle's 200 s"),
        ('["pump"]', '["pomp"]', "which has: pump, valve, heater"),
        ('"purge"', '"expose"', "a name of their own"),
        ('"110s"', '"1d"', "2 to 36000 samples"),
        ('"D27"', '"D17"', "both D17"),
        ('"D27"', '"D2"', "not D2 or D3"),
        ('node = "nose"', 'node = "nose"\nperiod = "60s"', "no use with"),
        ("s6 =", "seconds =", "taken by a column"),
        ('sniffs = "new"', 'log = "new"', "unknown key `log`"),
    ],
)
def test_a_wrong_cycle_is_named(tmp_path, old, new, cause):
    path = nose_toml(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(StreetnoseError, match=cause):
        read_config(path)


def test_the_first_released_cycle_still_reads():
    sniff = read_config(ROOT / "tests/released/2/node.toml").hardware.sniff
    assert (sniff.every, sniff.samples, sniff.phases[1].on) == (300, 200, ["pump", "valve"])
