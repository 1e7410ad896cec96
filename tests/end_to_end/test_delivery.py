"""A real node against each trap in MQTT."""

import json
import re
import shutil
import signal
import socket
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.trainer.simulate.broker import HOST, embedded_broker

from support import NODE, PATIENCE, Mosquitto, node_toml, run, running, until

ALL = "topic readwrite #\n"


def seqs(readings):
    return [reading["seq"] for reading in readings]


def health_with(take, words):
    while not re.search(words, " ".join((health := take(1)[0])["problems"])):
        pass
    return health


def test_a_backlog_outlasts_a_restart_and_never_shows_as_state(
    configure, broker, simulated, training
):
    broker.stop()
    said = run(*NODE, configure(), "--readings", 250, fails=True).stderr
    assert "250 readings have not reached" in said
    assert "wait in the outbox" in said
    broker.start()
    take, state = broker.subscribe("readings"), broker.subscribe("state")
    config = configure(emulate=f'speed = 1e6\nfrom = "{simulated[0].index[255]}"')
    run(*NODE, config, "--readings", 3)

    readings = take(253)
    assert seqs(readings).index(253) < 100  # the live ones did not wait
    assert sorted(seqs(readings)) == list(range(1, 254))
    assert state(1)[0]["seq"] > 250
    table = pd.DataFrame(readings).sort_values("seq")
    expected = trainer.predict(training.model, table[["time", *simulated[0]]])
    np.testing.assert_allclose(table["no2_ppb"], expected["no2_ppb"], atol=1e-3)
    assert table["no2_quality"].tolist() == expected["quality"].tolist()
    assert table["no2_quality"].iloc[-1] == "ok"


def test_a_node_with_no_model_and_one_with_two(configure, broker, files, simulated, tmp_path):
    take = broker.subscribe("readings")
    run(*NODE, configure([]), "--readings", 1)
    (raw,) = take(1)
    assert raw["no2_we_mv"] == pytest.approx(simulated[0]["no2_we_mv"].iloc[0], abs=0.01)
    assert (raw["raw_quality"], "no2_ppb" in raw) == ("warming_up", False)

    log, reference = simulated
    below_zero = reference[["o3_ppb"]] - 500
    ozone = trainer.train(log, "o3", below_zero, method="linear").model
    trainer.save_model(ozone, tmp_path / "o3.snm")
    run(*NODE, configure([files / "no2.onnx", "o3.snm"]), "--readings", 1)
    (both,) = take(1)
    assert both["o3_ppb"] == pytest.approx(
        trainer.predict(ozone, log[:1])["o3_ppb"].item(), abs=0.1
    )
    assert both["o3_ppb"] < 0 < both["no2_ppb"]
    twice = configure([files / "no2.snm"] * 2)
    assert "taken by another model" in run(*NODE, twice, fails=True).stderr


def test_an_unattended_node_measures_without_its_damaged_model(configure, broker, files, tmp_path):
    (tmp_path / "no2.snm").write_bytes((files / "no2.snm").read_bytes()[:-1])
    take = broker.subscribe("readings")
    run(*NODE, configure("no2.snm"), "--readings", 1, "--unattended")
    assert take(1)[0]["no2_we_mv"] > 0
    assert "runs without no2.snm" in broker.subscribe("health")(1)[0]["problems"][0]


def test_backfill_is_answered_within_limits(configure, broker):
    take, answers = broker.subscribe("readings"), broker.subscribe("backfill")
    run(*NODE, configure(), "--readings", 30)
    sent = take(30)
    topic, outbox = "streetnose/kerb/in/backfill", sent[0]["outbox"]

    def ask(*ranges, outbox=outbox, retain=False):
        broker.publish(topic, json.dumps({"outbox": outbox, "ranges": ranges}), retain)

    ask([1, 30], retain=True)
    with running(configure(emulate="speed = 1e-3")):
        assert seqs(take(1)) == [31]
        broker.publish(topic, b"[" * 3000)
        ask([3, 5], [20, 20], [9000, 9009])
        assert take(4) == [*sent[2:5], sent[19]]
        assert answers(1)[0]["gone"] == [[9000, 9009]]
        ask([1, 2], outbox="abcd")
        assert answers(1)[0]["gone"] == [[1, 2]]

        for number in range(100):
            ask([1000 + number] * 2)
        done = threading.Event()

        def nag():
            while not done.wait(0.1):
                ask([5000, 5000])

        threading.Thread(target=nag, daemon=True).start()
        answered = 0
        while answers(1)[0]["gone"] != [[5000, 5000]]:
            answered += 1
        done.set()
        assert 15 < answered < 60


def test_a_denied_topic_is_reported_and_nothing_is_lost(files, tmp_path):
    with Mosquitto(tmp_path, acl=ALL + "topic deny streetnose/kerb/readings\n") as broker:
        health = broker.subscribe("health")
        config = node_toml(tmp_path, files / "no2.snm", files / "log.csv", broker.port)
        with running(config, "--readings", "50") as node:
            assert health_with(health, "refuses streetnose/kerb/readings: Not authorized")[
                "backlog"
            ]
            node.kill()
        broker.set_acl(ALL)
        take = broker.subscribe("readings")
        run(*NODE, config, "--readings", 1)
        (held,) = broker.subscribe("health")(1)[0]["outboxes"]
        assert set(seqs(take(held["last"]))) == set(range(1, held["last"] + 1))


def test_backfill_brings_what_an_older_broker_acknowledged_and_dropped(files, tmp_path):
    with Mosquitto(tmp_path, acl=ALL + "topic deny streetnose/kerb/readings\n") as broker:
        sources = (tmp_path, files / "no2.snm", files / "log.csv", broker.port)
        assert (
            "MQTT 3.1.1"
            in run(*NODE, node_toml(*sources, mqtt='protocol = "3.1.1"'), "--readings", 40).stderr
        )
        broker.set_acl(ALL)
        with running(node_toml(*sources, emulate="speed = 1e-3")):
            arriving = trainer.subscribe(f"mqtt://{HOST}:{broker.port}", backfill=True)
            assert sorted(next(arriving)["seq"] for _ in range(41)) == list(range(1, 42))
            arriving.close()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_packet_over_the_brokers_limit_blocks_nothing_behind_it(files, tmp_path, protocol):
    """The discovery message is too large, and so are two old readings with a long name."""
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_packet_size 900") as broker:
        sources = (tmp_path, files / "no2.snm", tmp_path / "log.csv", broker.port)
        long, log = "x" * 600, pd.read_csv(files / "log.csv", nrows=50)
        log.assign(**{long: 1}).to_csv(tmp_path / "log.csv", index=False)
        config = node_toml(*sources)
        wiring = f'{long} = {{ chip = "ads1115", address = 0x49, input = 0 }}'
        config.write_text(config.read_text() + wiring)
        broker.stop()
        run(*NODE, config, "--readings", 2, fails=True)
        broker.start()

        take, health = broker.subscribe("readings"), broker.subscribe("health")
        with running(node_toml(*sources, mqtt=f'protocol = "{protocol}"', emulate="speed = 100")):
            health_with(health, "refuses homeassistant/device/.*refuses streetnose/kerb/readings")
            seen = set()
            until(lambda: seen.update(seqs(take(1))) or seen >= set(range(3, 9)))
        assert not {1, 2} & seen


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(files, tmp_path):
    with embedded_broker() as port:
        config = node_toml(tmp_path, files / "no2.snm", files / "log.csv", port)
        assert "by MQTT 3.1.1" in run(*NODE, config, "--readings", 5).stderr


def test_requests_are_heard_again_after_the_broker_restarts(configure, broker):
    first = broker.subscribe("readings")
    with running(configure(emulate="speed = 1e-3")):
        (reading,) = first(1)
        broker.stop(signal.SIGKILL)
        broker.start()
        assert broker.subscribe("status")(1) == ["online"]
        take = broker.subscribe("readings")
        request = {"outbox": reading["outbox"], "ranges": [[1, 1]]}
        broker.publish("streetnose/kerb/in/backfill", json.dumps(request))
        assert take(1) == [reading]


def test_a_card_written_from_an_image_repeats_no_number(configure, broker, tmp_path):
    take, config = broker.subscribe("readings"), configure()
    run(*NODE, config, "--readings", 2)
    shutil.copytree(tmp_path / "state", tmp_path / "image")
    run(*NODE, config, "--readings", 3)
    shutil.rmtree(tmp_path / "state")
    (tmp_path / "image").rename(tmp_path / "state")
    assert "older copy" in run(*NODE, config, "--readings", 3).stderr
    assert len({(reading["outbox"], reading["seq"]) for reading in take(8)}) == 8


def test_a_dead_sessions_will_cannot_follow_the_next_online(configure, broker, files, tmp_path):
    """The node's side of the link drops while the broker's stays open, as in a power cut."""
    status = broker.subscribe("status")

    def forward(source, sink):
        with suppress(OSError):
            while data := source.recv(4096):
                sink.sendall(data)

    with (
        socket.create_server((HOST, 0)) as relay,
        socket.create_connection((HOST, broker.port)) as dead,
    ):
        relay.settimeout(PATIENCE)
        sources = (tmp_path, files / "no2.snm", files / "log.csv", relay.getsockname()[1])
        with running(node_toml(*sources, emulate="speed = 1e-3")), relay.accept()[0] as link:
            for ends in ((link, dead), (dead, link)):
                threading.Thread(target=forward, args=ends, daemon=True).start()
            assert status(1) == ["online"]
        with running(configure(emulate="speed = 1e-3")):
            until(lambda: status(1) == ["online"])
            dead.settimeout(PATIENCE)
            until(lambda: dead.recv(4096) == b"")  # the broker has ended it, so its will is spent
            assert broker.subscribe("status")(1) == ["online"]
