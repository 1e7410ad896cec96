"""What others make of a node's messages."""

import json
import re
import subprocess
import tomllib

import jinja2
import pandas as pd
import pytest
from paho.mqtt.publish import multiple

from streetnose import trainer
from streetnose.trainer.simulate.broker import HOST

import stored
from support import BIN, NODE, SPLIT, Mosquitto, blocks, run, running

DISCOVERY = "homeassistant/device/+/config"


def watch(broker, *words, **options):
    return run(
        BIN / "streetnose", "watch", "--broker", f"mqtt://{HOST}:{broker.port}", *words, **options
    )


def test_home_assistant_finds_the_node_and_reads_its_state(configure, broker, files, tmp_path):
    odd = "a.b }} {{ 7*7 }} \\ ' ü"
    pd.read_csv(files / "log.csv", nrows=20).assign(**{odd: 1}).to_csv(
        tmp_path / "log.csv", index=False
    )
    config = configure(log="log.csv", emulate="speed = 1e-3")
    wiring = f'{json.dumps(odd)} = {{ chip = "ads1115", address = 0x49, input = 0 }}'
    config.write_text(config.read_text() + wiring)
    announcements, state = broker.subscribe(DISCOVERY), broker.subscribe("state")
    with running(config):
        (found,), (reading,) = announcements(1), state(1)
        broker.publish("homeassistant/status", "online")
        assert announcements(1) == [found]
    assert broker.subscribe("homeassistant/device/streetnose_kerb/config")(1) == [found]

    assert found["state_topic"] == "streetnose/kerb/state"
    assert found["availability_topic"] == "streetnose/kerb/status"
    assert found["device"]["identifiers"]
    assert found["origin"]["name"]
    parts = found["components"]
    assert all(re.fullmatch(r"[\w-]+", key, re.ASCII) for key in parts)
    assert len({(own["platform"], own["unique_id"]) for own in parts.values()}) == len(parts)

    def shown(message):
        return {
            own["name"]: jinja2.Template(own["value_template"]).render(value_json=message)
            for own in parts.values()
        }

    values = shown(reading)
    assert (values["NO2"], values["NO2 quality"]) == (
        str(reading["no2_ppb"]),
        reading["no2_quality"],
    )
    assert values[odd] == "1.0"
    assert shown(reading | {"no2_quality": "stuck"})["NO2"] == "None"
    assert parts["no2_ppb"]["unit_of_measurement"] == "ppb"
    assert "device_class" not in parts["no2_ppb"]
    assert parts["temperature"]["device_class"] == "temperature"


def test_watch_shows_readings_and_skips_what_is_none(configure, broker):
    run(*NODE, configure(), "--readings", 2)
    (reading,) = broker.subscribe("state")(1)
    for number, junk in enumerate(["[", "[]", '{"node": "kerb"}', json.dumps(reading)]):
        broker.publish(f"streetnose/a{number}/state", junk, retain=True)
    hostile = reading | {"node": "z", "no2_quality": "\x1b[2Jok"}
    broker.publish("streetnose/z/state", json.dumps(hostile), retain=True)
    lines = watch(broker, "--count", 2).stdout.splitlines()
    assert sorted(line.split()[1] for line in lines) == ["kerb", "z"]
    assert all(f"no2_ppb {reading['no2_ppb']:.4g} ± " in line for line in lines)
    assert "\x1b" not in "".join(lines)
    broker.stop()
    assert "cannot use the broker" in watch(broker, fails=True).stderr
    broker.start()


def test_a_co_location_goes_from_a_node_with_no_model_to_a_model(
    configure, broker, simulated, tmp_path
):
    log, reference = simulated
    outbox = "[outbox]\nreplay_rate = 2000"
    run(*NODE, configure([], top='period = "30m"\nsample_every = "30m"'), "--readings", 200)
    with running(configure([], mqtt=outbox, emulate=f"speed = 1e-3\nfrom = {SPLIT}")):
        done = watch(broker, "--node", "kerb", "--backfill", "--csv", "--count", 201)
    (tmp_path / "fetched.csv").write_text(done.stdout)
    model = trainer.train(tmp_path / "fetched.csv", "no2", reference, method="linear").model
    assert set(model.channels) == set(log)
    assert model.header["validation"]["intervals"] > 90


def test_the_manuals_subscriber_and_telegraf_snippet(configure, broker):
    script = blocks("docs/mqtt.md", "python")[0]
    assert len([line for line in script.splitlines() if line]) <= 10
    command = [BIN / "python", "-uc", script.replace("1883", str(broker.port))]
    with (
        running(configure(emulate="speed = 600")),
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber,
    ):
        line = subscriber.stdout.readline()
        subscriber.kill()
        (reading,) = broker.subscribe("state")(1)
    assert line.startswith("kerb 2024-05-01T")

    (telegraf,) = tomllib.loads(blocks("docs/mqtt.md", "toml")[0])["inputs"]["mqtt_consumer"]
    declared = [telegraf["json_time_key"], *telegraf["tag_keys"], *telegraf["json_string_fields"]]
    pattern = "|".join(declared).replace("*", ".*")
    not_numbers = [key for key, value in reading.items() if isinstance(value, str | bool)]
    assert all(re.fullmatch(pattern, key) for key in not_numbers)


@pytest.mark.parametrize("words", [["--csv"], ["--node", "a/#"], ["--prefix", "+"]])
def test_watch_names_a_wrong_option(broker, words):
    assert "error: " in watch(broker, *words, fails=True).stderr


@pytest.mark.parametrize("words", [["--node=c,d1", "--node=d2"], ["--node=c,d*"]])
def test_watch_takes_several_nodes(broker, words):
    for node in ("a", "c", "b", "d1", "d2"):
        broker.publish(f"streetnose/{node}/state", stored.reading(1, node).payload, retain=True)
    lines = watch(broker, *words, "--json", "--count=3").stdout.splitlines()
    assert {json.loads(own)["node"] for own in lines} == {"c", "d1", "d2"}


def test_watch_starts_with_more_nodes_than_the_broker_would_queue(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 50") as broker:
        states = [
            (f"streetnose/n{n}/state", stored.reading(1, f"n{n}").payload) for n in range(200)
        ]
        multiple([(*own, 1, True) for own in states], HOST, broker.port)
        assert len(set(watch(broker, "--count=200").stdout.splitlines())) == 200
