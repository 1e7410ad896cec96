"""Real programs around the tests, and small helpers."""

import getpass
import json
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from paho.mqtt.client import CallbackAPIVersion, Client
from paho.mqtt.publish import single

import streetnose.protocol
from streetnose.trainer.simulate.broker import HOST, free_port

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
NODE = (BIN / "streetnose-node", "run", "--config")
SPLIT = "2024-05-07"
PATIENCE = 60  # seconds after which a wait has failed
ELECTRODES = ["no2_we_mv", "no2_aux_mv", "ox_we_mv", "ox_aux_mv"]


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:{ROOT}/.tools/bin")
    return path or pytest.skip(f"{name} is not installed")


def run(*words, fails=False, **options):
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=300, **options
    )
    assert (done.returncode != 0) == fails, done.stderr or done.stdout
    assert "Traceback" not in done.stderr
    return done


def until(condition, seconds=PATIENCE, every=0.02):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(every)
    return outcome


@contextmanager
def running(config, *options, **settings):
    with subprocess.Popen(
        [*NODE, config, *options], stderr=subprocess.PIPE, text=True, **settings
    ) as node:
        try:
            yield node
        finally:
            node.kill()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def micropython(*words, path=None):
    installed = Path(streetnose.protocol.__file__).parent.parent.parent
    return run(program("micropython"), *words, env={"MICROPYPATH": str(path or installed)}).stdout


def node_toml(folder, model, log, port, top="", emulate="speed = 1e6", mqtt="", scheme="mqtt"):
    """A node for the simulator's channels."""
    wiring = "\n".join(
        f'{name} = {{ chip = "ads1115", input = {pin}, gain = 16, scale = 1000, offset = 200 }}'
        for pin, name in enumerate(ELECTRODES)
    )
    path = folder / "node.toml"
    path.write_text(f"""node = "kerb"
model = {json.dumps([str(own) for own in model] if isinstance(model, list) else str(model))}
{top}
[mqtt]
broker = "{scheme}://{HOST}:{port}"
{mqtt}
[emulate]
log = "{log}"
{emulate}
[channels]
temperature = {{ chip = "sht4x", input = "temperature" }}
humidity = {{ chip = "sht4x", input = "humidity" }}
{wiring}
""")
    return path


class Mosquitto:
    """A broker of the test's own, on a free loopback port."""

    def __init__(self, folder, settings="allow_anonymous true", acl=None, port=None):
        """With a `port`, the folder has its own mosquitto.conf."""
        self.port, self._config = port or free_port(), folder / "mosquitto.conf"
        self._subscribers = []
        if port:
            return
        self._acl = folder / "acl"
        if acl is not None:
            self._acl.write_text(acl)
            settings += f"\nacl_file {self._acl}"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} {HOST}\n{settings}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        for client in self._subscribers:
            client.disconnect()
            client.loop_stop()

    def start(self):
        command = [program("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + PATIENCE
        while True:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            assert self._process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)

    def stop(self, how=signal.SIGTERM):
        self._process.send_signal(how)
        self._process.wait()

    def set_acl(self, acl):
        self._acl.write_text(acl)
        self._process.send_signal(signal.SIGHUP)

    def publish(self, topic, payload, retain=False):
        single(topic, payload, qos=1, retain=retain, hostname=HOST, port=self.port)

    def subscribe(self, leaf):
        """A function that takes the next so many messages of a node's topic."""
        arrivals = queue.Queue()
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: arrivals.put(None)
        client.on_message = lambda _client, _data, message: arrivals.put(message.payload.decode())
        client.connect(HOST, self.port)
        client.subscribe(leaf if "/" in leaf else f"streetnose/+/{leaf}", qos=1)
        client.loop_start()
        self._subscribers.append(client)
        assert arrivals.get(timeout=PATIENCE) is None
        parse = str if leaf == "status" else partial(checked, SCHEMAS.get(leaf))
        return lambda count: [parse(arrivals.get(timeout=PATIENCE)) for _ in range(count)]


def checked(schema, text):
    """So every test's traffic is held to the manual's schemas."""
    message = strict_json(text)
    if schema:
        schema.validate(message)
    return message


def schema(name):
    content = json.loads((ROOT / f"docs/schemas/{name}.json").read_text())
    Draft202012Validator.check_schema(content)
    return Draft202012Validator(content)


SCHEMAS = {
    "readings": schema("reading"),
    "state": schema("reading"),
    "health": schema("health"),
    "backfill": schema("backfill-answer"),
    "streetnose/+/in/backfill": schema("backfill-request"),
}


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def nose_toml(folder, port=1883, model='"odour.snm"', sniff='every = "5m"', emulate="speed = 1e6"):
    """A node for the simulated odours, which replays the folder `new` and traces its pins."""
    wiring = "\n".join(
        f's{n + 1} = {{ chip = "ads1115", address = {0x48 + n // 4}, input = {n % 4} }}'
        for n in range(6)
    )
    path = folder / "node.toml"
    path.write_text(f"""node = "nose"
model = {model}
[mqtt]
broker = "mqtt://{HOST}:{port}"
[emulate]
sniffs = "new"
pins = "pins.csv"
{emulate}
[sniff]
sample_every = "1s"
{sniff}
phases = [
    {{ name = "stabilise", duration = "30s", on = ["pump", "heater"] }},
    {{ name = "expose", duration = "60s", on = ["pump", "heater", "valve"] }},
    {{ name = "purge", duration = "110s", on = ["pump"] }},
]
[sniff.pins]
pump = {{ pin = "D17" }}
valve = {{ pin = "D27" }}
heater = {{ pin = "D22", active = "low" }}
[channels]
{wiring}
""")
    return path
