import numpy as np
import pandas as pd
import pytest

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Grid, Window, pair

HOURS = Grid(3600, 0)


def ramp(step, count, start="2020-01-01"):
    times = pd.date_range(start, periods=count, freq=step, tz="UTC")
    return pd.DataFrame({"x": np.arange(count, dtype=float)}, times)


@pytest.mark.parametrize(("step", "rows_an_hour"), [("1min", 60), ("5min", 12), ("15min", 4)])
def test_an_hour_needs_three_quarters(step, rows_an_hour):
    table, quarter = ramp(step, 6 * rows_an_hour), rows_an_hour // 4
    table.iloc[rows_an_hour : rows_an_hour + quarter] = np.nan
    table = table.drop(table.index[3 * rows_an_hour : 3 * rows_an_hour + quarter + 1])
    means = HOURS.means(table)
    assert list(means.index.hour) == [0, 1, 2, 4, 5]
    assert means["x"].iloc[1] == pytest.approx(
        table["x"].iloc[rows_an_hour : 2 * rows_an_hour].mean()
    )


def test_a_row_across_an_edge_is_split():
    means = HOURS.means(ramp("1h", 4, "2020-01-01 00:45"))
    assert means["x"].tolist() == pytest.approx([0.25, 1.25, 2.25, 3])
    assert list(means.index.hour) == [1, 2, 3, 4]


def test_bursts_count_by_the_minutes_that_they_touch():
    seconds, minutes = ramp("1s", 7200), ramp("1min", 600)
    assert len(HOURS.means(seconds[seconds.index.second < 5])) == 2
    assert HOURS.means(minutes[minutes.index.minute % 10 < 2]).empty


def test_the_sampling_period_may_change_and_jitter():
    table = pd.concat([ramp("1min", 1440), ramp("5min", 1440, "2020-01-02")])
    table.index += pd.to_timedelta(np.random.default_rng(0).uniform(0, 5, len(table)), unit="s")
    hours = HOURS.means(table)
    assert (len(hours[:"2020-01-01"]), len(hours["2020-01-03":])) == (24, 96)


@pytest.mark.parametrize(
    ("step", "start", "grid"),
    [
        ("1min", "2020-01-01 00:07", Grid(3600, 0)),
        ("1h", "2020-01-01 00:30", Grid(3600, 1800)),
        ("24h", "2019-12-31 23:00", Grid(86400, 82800)),
    ],
)
def test_the_grid_is_the_references_and_hourly_at_the_finest(step, start, grid):
    assert Grid.between(ramp("1min", 99).index, ramp(step, 99, start).index, None) == grid


def test_an_interval_finer_than_the_reference_is_refused():
    with pytest.raises(StreetnoseError, match="10 min is finer"):
        Grid.between(ramp("1min", 99).index, ramp("1h", 99).index, 600)


def test_an_interval_across_the_split_is_on_neither_side():
    table, split = ramp("1min", 300), pd.Timestamp("2020-01-01 02:50Z")
    before, after = (
        list(pair(table, table["x"], HOURS, window)[1].index.hour)
        for window in (Window(None, split), Window(split, None))
    )
    assert (before, after) == ([0, 1], [3, 4])
