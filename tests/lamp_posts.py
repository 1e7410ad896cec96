"""A provisioned fleet on loopback: mosquitto with TLS and the generated access list, and nodes."""

import json
import subprocess
from collections import defaultdict
from contextlib import ExitStack

from paho.mqtt.client import CallbackAPIVersion, Client

from streetnose import trainer
from streetnose.trainer.fleet.access import access
from streetnose.trainer.simulate.broker import HOST, free_port

from support import BIN, NODE, SCHEMAS, Mosquitto, node_toml, run, until


class LampPosts(ExitStack):
    """It sees all traffic through the operator's account, with which it can also forge releases."""

    def __init__(self, folder, names, model, log, emulate="speed = 1500", template=None):
        super().__init__()
        self.folder, self.fleet, self.key = folder, folder / "fleet", folder / "streetnose.key"
        self.processes, self.seen, port = {}, defaultdict(list), free_port()
        trainer.keygen(self.key)
        template = template or node_toml(folder, model, log, port, emulate=emulate)
        trainer.provision(names, f"{HOST}:{port}", self.fleet, template=template, key=self.key)
        self.broker = self.enter_context(Mosquitto(self.fleet / "broker", port=port))
        self.intruder = self.client("operator.toml", "streetnose/#", self.seen)
        self.callback(lambda: [self.stop(name) for name in list(self.processes)])

    def client(self, config, topic, seen):
        broker, client = (
            access(config=self.fleet / config).broker,
            Client(CallbackAPIVersion.VERSION2),
        )
        client.tls_set_context(broker.tls_context())
        client.username_pw_set(broker.username, broker.password)
        subscribed = []
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _c, _d, message: seen[message.topic].append(message.payload)
        client.connect(broker.host, broker.port)
        client.loop_start()
        self.callback(client.disconnect)
        until(lambda: subscribed)
        return client

    def publish(self, topic, payload, retain=False):
        self.intruder.publish(topic, payload, qos=1, retain=retain).wait_for_publish()

    def config(self, name):
        return self.fleet / "nodes" / name / "node.toml"

    def launch(self, name, command=NODE):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen([*command, self.config(name)], stderr=log)

    def start(self, *names, command=NODE):
        """Return once each has published a reading."""
        counts = {name: len(self.seen[f"streetnose/{name}/state"]) for name in names}
        for name in names:
            self.launch(name, command)
        for name, count in counts.items():
            until(lambda: len(self.seen[f"streetnose/{name}/state"]) > count and self.health(name))

    def stop(self, name, kill=False):
        process, status = self.processes.pop(name), self.seen[f"streetnose/{name}/status"]
        process.kill() if kill else process.terminate()
        process.wait()
        until(lambda: status[-1:] != [b"online"], every=0.005)

    def readings(self, name):
        return [json.loads(own) for own in self.seen[f"streetnose/{name}/readings"].copy()]

    def next_reading(self, name):
        states = self.seen[f"streetnose/{name}/state"]
        count = len(states)
        until(lambda: len(states) > count + 1, every=0.005)
        return json.loads(states[-1])

    def model(self, name, slot="no2"):
        return self.next_reading(name).get(f"{slot}_model")

    def health(self, name):
        if messages := self.seen[f"streetnose/{name}/health"]:
            SCHEMAS["health"].validate(health := json.loads(messages[-1]))
            return health
        return {}

    def release(self, name, slot="no2"):
        return self.health(name).get("releases", {}).get(slot, {})

    def operator(self, timeout="60s", key=None):
        config = self.fleet / "operator.toml"
        return trainer.Operator(config=config, key=key or self.key, timeout=timeout)

    def command(self, *words, fails=False):
        words = (BIN / "streetnose", *words, "--config", "fleet/operator.toml")
        return run(*words, fails=fails, cwd=self.folder)
