import json
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose import trainer
from streetnose.edge.linux.events import Message
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import format_time
from streetnose.trainer.report.fleet import status_text
from streetnose.trainer.store import schema
from streetnose.trainer.store.database import Store

from stored import notice, put, reading, recent
from support import ROOT


def published(place, node="kerb"):
    return dict(trainer.pull(place, node, published=True))[node]


def node_of(place, name="kerb"):
    return next(own for own in trainer.status(place)["nodes"] if own["node"] == name)


def test_a_reading_is_stored_once_and_never_overwritten(place):
    assert put(place, [reading(1), reading(3), reading(1)]) == 2
    altered = reading(3, we=99.0, time="2024-01-01T00:00:00Z")
    assert put(place, [altered, reading(2), reading(3, outbox="cd")]) == 2
    table = published(place)
    assert table[["outbox", "seq"]].to_numpy().tolist()[:2] == [["ab", 1], ["ab", 2]]
    assert table["we"].tolist() == [1 / 7, 2 / 7, 3 / 7, 3 / 7]


@given(st.lists(st.lists(st.integers(1, 30), min_size=1, max_size=12), min_size=1, max_size=4))
def test_any_order_of_arrival_gives_the_same_store(tmp_path_factory, batches):
    place, numbers = tmp_path_factory.mktemp("order") / "db", {n for own in batches for n in own}
    assert sum(put(place, map(reading, own)) for own in batches) == len(numbers)
    assert published(place)["seq"].tolist() == sorted(numbers)
    node = node_of(place)
    assert (node["missing"], node["slots"][0]["value"]) == (
        max(numbers) - len(numbers),
        max(numbers),
    )


def test_gaps_are_missing_until_they_come_or_are_gone(place):
    put(place, [reading(5), reading(8), notice("health", outboxes=[{"id": "ab", "last": 10}])])
    assert node_of(place)["missing"] == 8
    put(place, [reading(9), notice("backfill", outbox="ab", gone=[[1, 6]])])
    assert (node_of(place)["missing"], node_of(place)["lost"]) == (2, 1)
    put(place, [reading(6)])
    assert node_of(place)["lost"] == 0


def test_bad_messages_are_counted_and_skipped(place):
    topic = reading(1).topic
    malformed = [Message(topic, own, False) for own in (b"{", b"[]", b"\xff", b"[" * 9000, b"{}")]
    malformed += [
        reading(1, seq_=[1]),
        reading(0),
        reading(1, we=10**400),
        reading(1, outbox="'; --"),
        reading(1, time=5),
    ]
    malformed += [reading(1, time="2024-05-01 00:00"), reading(1, **{"a\0": 1})]
    malformed += [notice("health", backlog="x"), notice("status", status="dead")]
    foreign = [reading(1, version=2), reading(1, "<b>"), reading(1, "x")._replace(topic=topic)]
    assert put(place, [*malformed, *foreign, reading(1, we="x" * 70_000), reading(2)]) == 1
    counts = {"malformed": len(malformed), "foreign": 3, "oversized": 1}
    assert trainer.status(place)["skipped"] == counts


anything = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=9))


@given(st.dictionaries(st.sampled_from(list(json.loads(reading(1).payload))[2:]), anything))
def test_no_value_stops_the_collector_or_the_status(tmp_path_factory, changes):
    place, (good,) = tmp_path_factory.getbasetemp() / "any.db", recent(1)
    fields = json.loads(good.payload) | {"seq": time.monotonic_ns() // 1000} | changes
    put(place, [good, good._replace(payload=json.dumps(fields).encode())])
    assert all(map(str.isprintable, status_text(trainer.status(place)).splitlines()))


def test_odd_values_do_not_poison_a_batch(place):
    odd = [reading(n, no2_ppb=1.7e308, no2_model="\0", we="\0\t\\N") for n in (1, 2)]
    assert put(place, odd) + put(place, [reading(3, no2_ppb=1.7e308)]) == 3
    assert published(place)["we"].iloc[0] == "\0\t\\N"


def test_a_well_node(place):
    put(place, [*recent(200), notice("health"), notice("status", status="online")])
    summary = trainer.status(place)
    (node,) = summary["nodes"]
    assert (summary["needs_attention"], node["attention"]) == (False, [])
    assert (node["completeness"], node["period"], node["slots"][0]["model"]) == (1, 60, "a" * 12)


@pytest.mark.parametrize(
    ("messages", "concern"),
    [
        (lambda: [*recent(5), notice("status", status="offline")], "offline"),
        (
            lambda: [own._replace(retained=True) for own in recent(5, ago=7200)],
            "no reading for 2 h",
        ),
        (lambda: [notice("status", status="online")], "no reading yet"),
        (lambda: recent(200)[::2], "only 5.% of the last day"),
        (lambda: recent(5, no2_quality="stuck"), "no2 is stuck"),
        (lambda: recent(5, no2_quality="out_of_range"), "only 0% of its readings are ok"),
        (lambda: recent(400, no2_quality="warming_up"), "only 0% of its readings are ok"),
        (lambda: recent(5, clock_synced=False), "clock is not synchronised"),
        (lambda: [reading(1)], "dated 2024-05-01"),
        (lambda: [*recent(5), notice("health", problems=["a chip \x1b[2J"])], r"a chip \?\[2J"),
        (lambda: [*recent(5), notice("health", backlog=500)], "500 readings wait"),
    ],
)
def test_trouble_is_named_and_comes_first(tmp_path, messages, concern):
    put(tmp_path / "db", [*recent(5, "a", no2_quality="warming_up"), *messages()])
    summary = trainer.status(tmp_path / "db")
    assert [bool(own["attention"]) for own in summary["nodes"]] == [True, False]
    assert re.search(f"kerb: .*{concern}", status_text(summary))
    assert summary["needs_attention"]


def test_reused_numbers_are_stored_once_and_a_stray_one_hides_nothing(place):
    old, new = recent(5, ago=7200), recent(5, no2_ppb=99.0)
    put(place, [*old, reading(10**6, time=json.loads(old[-1].payload)["time"])], time.time() - 7200)
    assert (put(place, new), put(place, [*old, *new])) == (5, 0)
    assert (node_of(place)["is_reporting"], node_of(place)["slots"][0]["value"]) == (True, 99)


@pytest.mark.parametrize("outbox", ["ab", "cd"])
def test_a_shorter_period_is_no_gap(tmp_path, outbox):
    change = int(time.time()) - 7200
    slow = [reading(n, time=format_time(change - 600 * (301 - n))) for n in range(1, 301)]
    quick = [reading(300 + n, start=change - 18000, outbox=outbox) for n in range(1, 120)]
    put(tmp_path / "db", slow + quick)
    assert (node_of(tmp_path / "db")["completeness"], node_of(tmp_path / "db")["period"]) == (1, 60)


@pytest.mark.parametrize(
    "url",
    ["postgresql:/u:hunter2@h/db", "host=h password=hunter2", "postgresql://u:a@hunter2@h/db"],
)
def test_a_mistyped_url_keeps_its_password(url):
    with pytest.raises(StreetnoseError, match="a store is a file") as raised:
        Store(url, writable=True)
    assert "hunter2" not in str(raised.value)


def test_a_forgotten_node_is_back_when_it_publishes(place):
    *old, new = recent(5)
    put(place, [*old, *recent(5, "park")])
    trainer.forget("kerb", place)
    put(place, [old[-1]._replace(retained=True), notice("status", status="offline")])
    assert [own["node"] for own in trainer.status(place)["nodes"]] == ["park"]
    assert len(published(place)) == 4
    put(place, [new])
    assert node_of(place)["slots"]


def test_a_collector_that_has_stopped_needs_attention(tmp_path):
    put(tmp_path / "db", recent(5), now=time.time() - 100)
    summary = trainer.status(tmp_path / "db")
    assert (summary["needs_attention"], summary["nodes"][0]["attention"]) == (True, [])
    assert "Nothing has been collected since" in status_text(summary)


def test_a_reader_cannot_write_and_a_newer_store_is_refused(place):
    put(place, [reading(1)])
    refusal = pytest.raises(StreetnoseError, match=r"read-?only")
    with Store(place) as store, refusal, store.transaction() as database:
        database.execute(schema.readings.delete())
    with Store(place, writable=True) as store, store.transaction() as database:
        database.execute(schema.about.update(), {"version": 99})
    with pytest.raises(StreetnoseError, match="version 99; upgrade") as raised:
        Store(place, writable=True)
    assert "hunter2" not in str(raised.value)


def test_what_is_no_store_is_left_alone(tmp_path):
    with pytest.raises(StreetnoseError, match="there is no store"):
        trainer.status(tmp_path / "absent")
    (tmp_path / "text").write_text("time,we\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE TABLE things (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(StreetnoseError, match=r"no store|not a database"):
            Store(path, writable=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_store_of_version_1_opens_whole_and_goes_on(tmp_path):
    place = shutil.copy(ROOT / "tests/released/store-1/fleet.db", tmp_path)
    assert published(place)["we"].tolist() == [seq / 7 for seq in (*range(1, 61), 70)]
    assert (node_of(place)["missing"], node_of(place)["backlog"]) == (9, 3)
    assert put(place, map(reading, range(1, 71))) == 9


def test_status_and_forget_take_names_and_patterns(tmp_path):
    place = tmp_path / "db"
    put(place, [*recent(5, "a1"), *recent(5, "a2"), *recent(5, no2_quality="stuck")])
    assert trainer.status(place)["needs_attention"]
    assert not trainer.status(place, "a*")["needs_attention"]
    with pytest.raises(StreetnoseError, match="no node 'b', but kerb, a1, a2"):
        trainer.forget(["a1", "b"], place)
    assert trainer.forget("a*", place) == ["a1", "a2"]
    assert [own["node"] for own in trainer.status(place)["nodes"]] == ["kerb"]


@pytest.mark.parametrize("count", [0, 5])
def test_a_node_that_sniffs_on_request_may_be_silent_but_not_offline(tmp_path, count):
    place, old = tmp_path / "db", [own._replace(retained=True) for own in recent(count, ago=7200)]
    put(place, [*old, notice("health", on_request=True), notice("status", status="online")])
    assert (node_of(place)["attention"], node_of(place)["completeness"]) == ([], None)
    put(place, [notice("status", status="offline")])
    assert node_of(place)["attention"]
