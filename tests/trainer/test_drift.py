"""The drift detector on simulated streets, and the files that it reads."""

import numpy as np
import pandas as pd
import pytest

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.drift import Finding, drift_text, find_drift, read_fleet
from streetnose.trainer.simulate.streets import drifted, simulate_streets

DAY = pd.Timedelta(days=1)


def flagged(fleet):
    return [own.node for own in find_drift(fleet) if own.is_flagged]


@pytest.fixture
def fleet():
    return simulate_streets(12, 50, seed=1)


@pytest.mark.parametrize(("offset", "gain"), [(12, 1), (-12, 1), (0, 0.5), (0, 1.8)])
def test_it_says_which_node_since_when_and_how_much(fleet, offset, gain):
    fleet["node03"] = drifted(fleet["node03"], 30, offset, gain)
    worst, *others = find_drift(fleet)
    assert (worst.node, worst.is_flagged, worst.until) == ("node03", True, None)
    assert abs(worst.since - fleet.index[24 * 30]) <= DAY
    assert worst.gain == pytest.approx(gain, rel=0.2)
    assert worst.offset == pytest.approx(offset, abs=4)
    assert worst.change == pytest.approx(offset + (gain - 1) * 18, rel=0.3)
    assert len(others) == 11
    assert not any(own.is_flagged or own.since for own in others)


def test_a_drift_that_ended_says_when(fleet):
    fleet.iloc[24 * 20 : 24 * 35, 3] += 15
    worst = find_drift(fleet)[0]
    assert (worst.since, worst.until) == (fleet.index[24 * 20], fleet.index[24 * 35])


@pytest.mark.parametrize("gas", ["no2", "o3"])
@pytest.mark.parametrize("days", [33, 35, 50])
def test_an_episode_is_no_drift_and_hides_none(gas, days):
    fleets = [simulate_streets(12, days, seed, episodes=[30], gas=gas) for seed in range(8)]
    assert sum(len(flagged(fleet)) for fleet in fleets) <= 2  # of 96; chance alone flags 1 in 100
    for fleet in fleets:
        fleet["node03"] = drifted(fleet["node03"], 20, gain=0.4)
        assert flagged(fleet)[0] == "node03"


def test_a_busy_street_and_a_wild_day_are_no_drift(fleet):
    fleet["node03"] = 2 * fleet["node03"] + 20
    fleet.iloc[24 * 30 : 24 * 31, 4] += 500
    fleet.iloc[-24:, 5] += 500
    assert flagged(fleet) == []


def test_busy_streets_that_join_late_move_no_other_node(fleet):
    late = (fleet + 25)[24 * 25 :].add_prefix("late")
    assert flagged(fleet.join(late)) == []


def test_three_nodes_are_enough(fleet):
    fleet["node01"] = drifted(fleet["node01"], 30, offset=20)
    assert flagged(fleet.iloc[:, :3]) == ["node01"]


@pytest.mark.parametrize("factor", [1e-6, 1e3])
def test_the_unit_and_the_order_of_rows_do_not_matter(fleet, factor):
    scaled = (fleet * factor).sample(frac=1, random_state=0).tz_convert("Asia/Tokyo")
    scores = [own.score for own in find_drift(fleet)]
    assert [own.score for own in find_drift(scaled)] == pytest.approx(scores)


@pytest.mark.filterwarnings("error")
def test_gaps_and_nodes_that_cannot_be_judged(fleet):
    fleet["node03"] = drifted(fleet["node03"], 30, offset=15)
    fleet.iloc[: 24 * 15, 3] = fleet.iloc[: 24 * 46, 4] = fleet["node05"] = np.nan
    fleet.iloc[24 * 40 :, 6] = 7.0
    fleet.iloc[100, 7] = np.inf
    found = {own.node: own for own in find_drift(fleet.drop(fleet.index[24 * 20 : 24 * 24]))}
    assert [node for node, own in found.items() if own.is_flagged] == ["node03"]
    assert list(found)[-2:] == ["node04", "node05"]
    assert (found["node04"].score, "4 of the 7 days" in found["node04"].note) == (None, True)
    assert found["node06"].note == "no usable values after 2026-04-10"


@pytest.mark.filterwarnings("error")
def test_identical_nodes(fleet):
    assert flagged(pd.DataFrame(dict.fromkeys("abc", fleet["node00"]))) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda fleet: fleet.iloc[:, :2], "at least 3"),
        (lambda fleet: fleet[: 24 * 6], "too short"),
        (lambda fleet: fleet[:0], "too short"),
        (lambda fleet: fleet * np.nan, "too short"),
        (lambda fleet: fleet.reset_index(drop=True), "index"),
        (lambda fleet: pd.concat([fleet, fleet]), "hourly means"),
        (lambda fleet: fleet.assign(town="Ghent"), "numbers"),
    ],
)
def test_what_cannot_be_judged_names_its_cause(fleet, spoil, cause):
    with pytest.raises(StreetnoseError, match=cause):
        find_drift(spoil(fleet))


@pytest.fixture
def small():
    return simulate_streets(3, 2).round(2)


def assert_same(found, expected):
    assert (list(found), list(found.index)) == (list(expected), list(expected.index))
    np.testing.assert_allclose(found, expected)


def test_a_wide_file(small, tmp_path):
    small.assign(no2_ref=small["node00"], temperature=20).to_csv(path := tmp_path / "wide.csv")
    assert_same(read_fleet(path), small)
    assert list(read_fleet(path, nodes=["node0[01]", "no2_ref"])) == ["node00", "node01", "no2_ref"]
    assert_same(read_fleet(path, "no2", ["node*"], since="2026-03-03"), small[24:])
    with pytest.raises(StreetnoseError, match=r"no node 'x\*', but node00"):
        read_fleet(path, nodes=["x*"])


@pytest.mark.parametrize(("time", "node"), [("time", "node"), ("date", "site")])
def test_a_long_file(small, tmp_path, time, node):
    long = small.rename_axis(index=time, columns=node).stack().rename("no2_ppb").reset_index()
    long = long.assign(o3_ppb=1.0, no2_uncertainty=2.0, no2_we_mv=3.0, no2_quality="ok")
    long.loc[0, "no2_quality"], small.iloc[0, 0] = "stuck", np.nan
    long.to_csv(path := tmp_path / "long.csv", index=False)
    assert_same(read_fleet(path, "no2"), small)
    assert_same(read_fleet(long, "no2_ppb"), small)
    with pytest.raises(StreetnoseError, match="no2_ppb, o3_ppb; name one with --target"):
        read_fleet(path)
    with pytest.raises(StreetnoseError, match="no column of co values"):
        read_fleet(path, "co")


@pytest.mark.parametrize("layout", ["{}.csv", "{}/no2.csv"])
def test_a_file_for_each_node(tmp_path, layout):
    times = pd.date_range("2026-03-02", periods=180, freq="min", tz="UTC", name="time")
    rows = pd.DataFrame({"no2_ppb": 10.0, "uncertainty": 2.0, "quality": "out_of_range"}, times)
    for spoiled in (times[:10], times[60:90]):  # the second hour keeps under 75%
        rows.loc[spoiled, ["no2_ppb", "quality"]] = 900.0, "warming_up+out_of_range"
    paths = [tmp_path / layout.format(name) for name in "abc"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        rows.to_csv(path)
    assert_same(read_fleet(paths), pd.DataFrame(10.0, times[[0, 120]], list("abc")))
    rows.rename(columns={"no2_ppb": "no2_ugm3"}).to_csv(paths[0])
    with pytest.raises(StreetnoseError, match="different units"):
        read_fleet(paths)


def test_the_text_leads_with_the_flagged():
    since = pd.Timestamp("2026-04-01", tz="UTC")
    quiet = [Finding(f"n{number}", score=1.0) for number in range(8)]
    bad = Finding("bad\x1b", True, 12.0, since, None, 1.5, -2.0, 8.0)
    lines = drift_text([*quiet, Finding("new", note="not judged"), bad]).splitlines()
    assert lines[0].startswith("1 of 9 nodes flagged")
    assert lines[2].split() == ["bad?", "yes", "12.0", "2026-04-01", "+8", "1.50", "-2"]
    assert lines[-2].index("not judged") == lines[1].index("note")
    assert lines[-1] == "and 3 more with no drift found"


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_values_that_a_file_flags_invalid_do_not_count(small, tmp_path, shape):
    table = small.assign(valid=1)
    table.iloc[5], small.iloc[5] = [900, 900, 900, 0], np.nan
    if shape == "long":
        table = table.melt("valid", var_name="node_id", value_name="no2", ignore_index=False)
    table.to_csv(path := tmp_path / "fleet.csv")
    assert_same(read_fleet(path), small.dropna(how="all"))


def test_units_in_a_row_or_a_column_must_agree(small, tmp_path):
    header, rows = small.to_csv().split("\n", 1)
    (wide := tmp_path / "wide.csv").write_text(f"{header}\n,ppb,ppb,ug/m3\n{rows}")
    long = small.melt(var_name="node", value_name="no2", ignore_index=False)
    long["unit"] = np.where(long["node"] == "node02", "ug/m3", "ppb")
    for source in (wide, long):
        assert_same(read_fleet(source, nodes="node0[01]"), small.iloc[:, :2].dropna(how="all"))
        with pytest.raises(StreetnoseError, match="different units: ppb, ugm3"):
            read_fleet(source)
