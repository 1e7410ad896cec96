import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.core import plain_ops
from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops

SCALES = [600, 3600, 21600]
MEMORY = [{"kind": "memory", "columns": [0], "seconds": SCALES}]


def departures(times, values):
    chain = Chain(numpy_ops, MEMORY, 1)
    elapsed = np.diff(times, prepend=times[0])[:, None]
    return chain.step(values[:, None], elapsed, np.zeros((1, chain.state_size)))[0][:, 1:]


@pytest.mark.parametrize("period", [1, 60, 600, 3600])
def test_a_ramp_gives_the_exact_answer_at_any_period(period):
    times = np.arange(0, 30_000, period, dtype=float)
    exact = 0.001 * np.array(SCALES) * (1 - np.exp(-times[:, None] / SCALES))
    np.testing.assert_allclose(departures(times, 20 + 0.001 * times), exact, rtol=1e-6, atol=1e-9)


def test_it_is_the_signal_minus_its_exponential_mean():
    times = np.arange(20_000.0)
    signal = np.sin(times / 900) + np.sin(times / 170)
    mean = np.full(3, signal[0])
    for value in signal:
        mean += (value - mean) / SCALES
    found = departures(times[19::20], signal[19::20])[-1]
    np.testing.assert_allclose(found, signal[-1] - mean, atol=0.06)


steps = st.lists(
    st.tuples(st.floats(0, 1e6), st.none() | st.floats(-40, 60)), min_size=2, max_size=40
)


@given(steps)
def test_a_missing_value_is_the_same_as_a_missing_row(rows):
    elapsed, values = np.array([(0, 5), *rows], dtype=float).T
    times, present = elapsed.cumsum(), ~np.isnan(values)
    np.testing.assert_allclose(
        departures(times, values)[present], departures(times[present], values[present]), atol=1e-6
    )


@given(steps)
def test_row_by_row_in_plain_python_equals_one_numpy_block(rows):
    elapsed, values = np.array([(0, None), *rows], dtype=float).T
    chain = Chain(plain_ops, MEMORY, 1)
    state, found = [[0.0] * chain.state_size], []
    for seconds, value in zip(elapsed.tolist(), values.tolist(), strict=True):
        block, state = chain.step([[value]], [[seconds]], state)
        found.append(block[0][1:])
    np.testing.assert_allclose(found, departures(elapsed.cumsum(), values), atol=1e-6)


def test_absolute_humidity_matches_the_tables():
    stage = {"kind": "vapour", "columns": [0, 1], "gain": 1, "offset": 0}
    ((_, _, pressure, absolute),) = Chain(plain_ops, [stage], 2).apply([[20.0, 100.0]])
    assert (pressure, absolute) == pytest.approx((23.39, 17.3), rel=0.005)
