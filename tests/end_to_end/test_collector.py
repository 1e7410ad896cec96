import json
import sqlite3
import time
from contextlib import closing

import pytest
from paho.mqtt import publish

from streetnose import trainer

from collect_run import CollectorProcess, collect_run, counting
from stored import reading
from support import BIN, NODE, run, running, until


def test_no_reading_is_lost_across_kills(tmp_path):
    counts = collect_run(tmp_path, tmp_path / "fleet.db", 50, 100, 4)
    assert counts["fetched by backfill"] > 0


def test_two_collectors_and_postgresql_survive_kills(tmp_path, postgres):
    counts = collect_run(tmp_path, postgres.new_database(), 50, 100, 5, 2, postgres)
    assert counts["database crashes"] > 0


def test_collectors_share_the_messages(broker, postgres, tmp_path):
    place, logs = postgres.new_database(), [tmp_path / "a", tmp_path / "b"]
    with (
        CollectorProcess(broker.port, place, logs[0]),
        CollectorProcess(broker.port, place, logs[1]),
    ):
        for _ in range(4):
            broker.publish("streetnose/kerb/readings", "no JSON")
        until(lambda: all("skipped" in own.read_text() for own in logs))
        until(lambda: trainer.status(place)["skipped"] == {"malformed": 4})
    assert "hunter2" not in logs[0].read_text()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_what_is_not_stored_is_not_acknowledged(broker, tmp_path, protocol):
    """No node answers here, so only the broker can bring the reading again."""
    place, config = tmp_path / "fleet.db", tmp_path / "broker.toml"
    config.write_text(f'[mqtt]\nprotocol = "{protocol}"')
    collector = CollectorProcess(broker.port, place, tmp_path / "log", f"--config={config}")
    with collector, closing(sqlite3.connect(place, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        broker.publish(*reading(1)[:2])
        time.sleep(1)
        collector.process.kill()
    with counting(place) as count:
        assert count() == 0
        with collector:
            until(lambda: count() == 1)


def test_a_fleet_beyond_the_brokers_queue_is_known_whole(broker, tmp_path):
    place, config, count = tmp_path / "fleet.db", tmp_path / "broker.toml", 1500
    config.write_text('[mqtt]\nprotocol = "3.1.1"')
    latest = [reading(1, f"n{n}") for n in range(count)]
    states = [(own.topic.replace("readings", "state"), own.payload, 1, True) for own in latest]
    publish.multiple(states, "127.0.0.1", broker.port)
    address = f"mqtt://127.0.0.1:{broker.port}"
    watched = run(BIN / "streetnose", "watch", "--broker", address, "--count", count)
    assert len(watched.stdout.splitlines()) == count
    with CollectorProcess(broker.port, place, tmp_path / "log", f"--config={config}"):
        until(lambda: len(trainer.status(place)["nodes"]) == count)


def test_a_real_node_gives_its_past_to_a_late_collector(broker, configure, tmp_path):
    place, status = tmp_path / "fleet.db", (BIN / "streetnose", "status", "--json")
    run(*NODE, configure(), "--readings=150")
    with (
        running(configure(emulate="speed = 1")),
        CollectorProcess(broker.port, place, tmp_path / "log"),
    ):
        with counting(place) as count:
            until(lambda: count() >= 150)
        second = run(
            BIN / "streetnose", "collect", "--broker=mqtt://127.0.0.1:1", fails=True, cwd=tmp_path
        )
        assert "another collector" in second.stderr
        (node,) = json.loads(run(*status, fails=True, cwd=tmp_path).stdout)["nodes"]
    assert (node["status"], node["missing"], node["slots"][0]["name"]) == ("online", 0, "no2_ppb")
    assert node["attention"]  # a replay has the times of its log
