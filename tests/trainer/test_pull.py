import io
import json
import os
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.simulate.streets import simulate_streets
from streetnose.trainer.store import history
from streetnose.trainer.store.columns import decoded

from stored import put, reading
from support import BIN, SPLIT, run, until


def pull(place, *words, **options):
    return run(BIN / "streetnose", "pull", "--store", place, *words, **options)


@pytest.fixture(scope="module")
def store(simulated, tmp_path_factory):
    place = tmp_path_factory.mktemp("pull") / "fleet.db"
    rows = simulated[0].to_dict("records")
    put(place, [reading(seq, channels=row) for seq, row in enumerate(rows, 1)])
    put(place, [reading(seq, "park", channels=row) for seq, row in enumerate(rows[:90], 1)])
    return place


def test_the_raw_log_trains_the_same_model(store, simulated, training, tmp_path):
    pull(store, "-o", tmp_path / "logs")
    assert sorted(own.name for own in (tmp_path / "logs").iterdir()) == ["kerb.csv", "park.csv"]
    again = trainer.train(tmp_path / "logs/kerb.csv", "no2", simulated[1], until=SPLIT)
    pd.testing.assert_frame_equal(again.X, training.X)


def test_a_terminated_pull_leaves_no_draft(store, tmp_path):
    os.mkfifo(model := tmp_path / "waits.snm")
    words = ["pull", "--store", store, "--model", model, "-o", tmp_path / "all.csv"]
    with subprocess.Popen([BIN / "streetnose", *words]) as process:
        until(lambda: list(tmp_path.glob(".*.tmp")))
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (143, [model])


def test_a_period_is_recomputed_as_if_the_model_had_run_all_along(store, simulated, training):
    ((_, found),) = trainer.pull(store, "k*", since=SPLIT, until="2024-05-08", model=training.model)
    expected = trainer.predict(training.model, simulated[0]).loc[SPLIT]
    pd.testing.assert_frame_equal(found, expected, check_freq=False, atol=1e-4)


def test_hourly_means_have_openairs_columns_and_only_sound_values(place):
    stuck = [reading(seq, no2_quality="stuck", no2_ppb=900.0) for seq in range(51, 81)]
    put(place, [*stuck, *map(reading, range(1, 191))])
    header, *rows = pull(place, "--hourly").stdout.splitlines()
    assert header == "date,site,no2,no2_uncertainty,no2_unit,we"
    assert [own.rsplit(",", 1)[0] for own in rows] == [
        "2024-05-01 00:00:00,kerb,25.5,2,ppb",
        "2024-05-01 01:00:00,kerb,,,",
        "2024-05-01 02:00:00,kerb,150.5,2,ppb",
    ]


def test_a_changed_layout_and_a_wrong_clock(tmp_path, caplog):
    messages = [reading(1), reading(2, clock_synced=False), reading(3, rh=50.0, raw_saturated="we")]
    put(tmp_path / "db", messages)
    ((_, log),) = trainer.pull(tmp_path / "db")
    assert log.fillna(0).to_dict("list") == {
        "we": [1 / 7, 3 / 7],
        "rh": [0, 50],
        "raw_saturated": ["", "we"],
    }
    assert "left out 1 readings" in caplog.text


def test_text_from_a_node_stays_text(tmp_path):
    put(
        tmp_path / "db",
        [reading(1, no2_ppb='=cmd(),"x"', **{"@a": 1}), reading(2), reading(1, "-b")],
    )
    table = pd.read_csv(io.StringIO(pull(tmp_path / "db", "--published").stdout))
    assert table[["node", "no2_ppb"]].to_numpy().tolist()[:2] == [
        ["'-b", "1"],
        ["kerb", '\'=cmd(),"x"'],
    ]
    assert "'@a" in table


def test_periods_do_not_overlap(store):
    for shape in ({}, {"published": True}, {"hourly": True}):
        ((_, table),) = trainer.pull(store, "kerb", since=SPLIT, **shape)
        assert table.index[0] == pd.Timestamp(SPLIT, tz="UTC")


def test_a_channel_cannot_take_the_place_of_another_column(tmp_path):
    put(tmp_path / "db", [reading(n, no2=1, date=2, no2_unit=3) for n in range(1, 61)])
    pull(tmp_path / "db", "--hourly", "-o", path := tmp_path / "hourly.parquet")
    found = pd.read_parquet(path)[["no2", "raw_no2", "raw_date", "raw_no2_unit"]]
    assert found.iloc[0].tolist() == pytest.approx([30.5, 1, 2, 3])


def test_parquet_and_no_overwriting(store, tmp_path):
    pull(store, "--until=2024-05-01T01:00", "-o", path := tmp_path / "all.parquet")
    assert pd.read_parquet(path)["node"].value_counts().to_dict() == {"kerb": 60, "park": 60}
    assert "--overwrite" in pull(store, "--node=park", "-o", path, fails=True).stderr
    assert len(pd.read_parquet(path)) == 120


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": "kreb"}, "no node 'kreb', but kerb, park"),
        ({"since": "2030-01-01"}, "nothing to pull"),
        ({"published": True, "hourly": True}, "--published"),
    ],
)
def test_mistakes_are_named(store, options, cause):
    with pytest.raises(StreetnoseError, match=cause):
        list(trainer.pull(store, **options))


def test_drift_is_found_in_the_store_and_in_what_is_pulled(place, tmp_path):
    hourly = simulate_streets(nodes=6, days=20, seed=1)
    hourly.iloc[12 * 24 :, 2] += 25
    put(
        place,
        [
            reading(seq, node, time=f"{hour:%FT%TZ}", no2_ppb=value)
            for node, values in hourly.items()
            for seq, (hour, value) in enumerate(values.dropna().items(), 1)
        ],
    )
    pull(place, "--hourly", "-o", tmp_path / "hourly.csv")
    for source in (f"--store={place}", tmp_path / "hourly.csv"):
        done = run(BIN / "streetnose", "drift", source, "--target=no2", "--json", fails=True)
        (found,) = [own for own in json.loads(done.stdout) if own["is_flagged"]]
        assert (found["node"], found["change"]) == (hourly.columns[2], pytest.approx(25, abs=4))
        assert found["since"] == f"{hourly.index[12 * 24]:%FT%TZ}"


def test_the_option_for_nodes_takes_lists_and_repeats(tmp_path):
    put(tmp_path / "db", [reading(1, node) for node in ("a", "b", "c", "d1", "d2")])
    table = pd.read_csv(io.StringIO(pull(tmp_path / "db", "--node=c,a", "--node=d*").stdout))
    assert table["node"].tolist() == ["c", "a", "d1", "d2"]


@pytest.mark.parametrize("shape", [{}, {"published": True}, {"hourly": True}])
def test_pages_and_sections_leave_no_trace(place, monkeypatch, caplog, shape):
    changes = {700: {"clock_synced": False}, 1500: {"rh": 50.0}, 2000: {"no2_quality": "stuck"}}
    numbers = (*range(1, 900), *range(1000, 3000))
    messages = [reading(seq, **changes.get(seq, {})) for seq in numbers]
    put(place, [*messages, *(reading(seq, outbox="cd") for seq in range(290, 310))])
    ((_, whole),) = trainer.pull(place, **shape)
    monkeypatch.setattr(history, "_PAGE_ROWS", 300)
    monkeypatch.setattr(history, "_SECTION_PAGES", 1)
    caplog.clear()
    ((_, pieced),) = trainer.pull(place, **shape)
    pd.testing.assert_frame_equal(pieced, whole, check_like=True, check_freq=False)
    assert caplog.text.count("left out 1 readings") == ("published" not in shape)


def test_one_file_has_the_columns_of_every_node(tmp_path):
    put(tmp_path / "db", [reading(1, "a", we=1), reading(1, "b", we=0.5, rh=50.0)])
    for name, read in (("all.csv", pd.read_csv), ("all.parquet", pd.read_parquet)):
        pull(tmp_path / "db", "-o", tmp_path / name)
        found = read(tmp_path / name)[["node", "we", "rh"]].fillna(0)
        assert found.to_numpy().tolist() == [["a", 1, 0], ["b", 0.5, 50]]


def test_a_pull_that_fails_leaves_the_old_file(store, tmp_path):
    (path := tmp_path / "old.csv").write_text("old")
    pull(store, "--from=2030-01-01", "-o", path, "--overwrite", fails=True)
    assert [own.read_text() for own in tmp_path.iterdir()] == ["old"]


texts = st.one_of(st.text(max_size=5), st.sampled_from(["null", "1", "true", "", "[,]", " a "]))
kinds = (
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-(2**62), 2**62),
    st.booleans(),
    texts,
)


@given(st.one_of(st.lists(st.none() | own, min_size=1, max_size=5) for own in kinds))
def test_values_of_one_kind_come_back_as_they_were(values):
    lines = "\n".join(json.dumps([own, 1], separators=(",", ":")) for own in values).encode()
    assert decoded(lines, ["a", "b"], ["a", "b"])["a"].to_pylist() == values
