"""A node, mosquitto and a subscriber through every fault. As a script, it makes the long run."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from streetnose.trainer.fleet.access import access
from streetnose.trainer.fleet.subscriber import Subscriber

from support import HOST, ROOT, Mosquitto, until
from world import BLOCKING, HEALTHY, NEVER_READY, World, true_time

ALLOWED = "topic readwrite #\n"
CONFIG = """node = "post"
model = "{model}"
sample_every = "60s"
mqtt = {{ broker = "mqtt://{host}:{port}" }}
outbox = {{ replay_rate = 2000 }}
[channels]
no2 = {{ chip = "ads1115", kind = "cell", working = 0, auxiliary = 1, gain = 8 }}
ox = {{ chip = "ads1115", kind = "cell", working = 2, auxiliary = 3, gain = 8 }}
temperature = {{ chip = "ads1115", address = 0x49, input = 0, scale = 100 }}
humidity = {{ chip = "ads1115", address = 0x49, input = 1, scale = 100 }}
thousands = {{ chip = "ads1115", address = 0x49, input = 2, scale = 1000 }}
units = {{ chip = "ads1115", address = 0x49, input = 3, scale = 1000 }}
"""


class Witness(Subscriber):
    """The product's subscriber, which here also compares each repeat with the first copy."""

    def __init__(self, port):
        super().__init__(access(f"mqtt://{HOST}:{port}"), None, backfill=True)
        self.received, self.copies = {}, {}
        self.repeats = self.altered = 0
        self.is_done = False

    def collect(self):
        with suppress(SystemExit):
            for reading in self.readings():
                self.received[reading["outbox"], reading["seq"]] = reading

    def _take(self, message):
        if self.is_done:
            raise SystemExit
        if message.topic.endswith(("readings", "state")):
            fields = json.loads(message.payload)
            first = self.copies.setdefault((fields["outbox"], fields["seq"]), message.payload)
            self.repeats += first is not message.payload and message.topic.endswith("readings")
            self.altered += first != message.payload
        return super()._take(message)


class FaultRun:
    def __init__(self, folder, broker):
        self.folder, self.broker, self.chance = folder, broker, random.Random(5)
        self.world, self.faults = World.at(folder / "world"), Counter()
        self.node = None
        model = ROOT / "tests/released/1/no2.snm"
        (folder / "node.toml").write_text(CONFIG.format(model=model, host=HOST, port=broker.port))

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, Path(__file__).with_name("node.py"), self.folder]
            self.node = subprocess.Popen(command, stderr=log)

    def make(self, count):
        """Return once the node has made so many more. It goes on, up to a limit."""
        goal = self.world.made + count
        self.world.pause_at = goal + max(20, count // 10)
        until(lambda: self.world.made >= goal or self.node.poll() is not None, 900, 0.002)
        assert self.node.poll() is None, (self.folder / "log").read_text()[-3000:]

    def megabytes(self):
        return psutil.Process(self.node.pid).memory_info().rss / 1e6

    def kill_node(self, reboot=False):
        self.world.pause_at += 100
        time.sleep(self.chance.uniform(0, 0.01))
        self.node.kill()
        self.node.wait()
        self.faults["kill -9 of the node"] += 1
        if reboot:
            self.faults["of those, boots with a wrong clock"] += 1
            self.world.boot, self.world.booted_at = self.world.boot + 1, self.world.seconds
            self.world.clock_error = -1e8
        self.start()

    def reboot(self, span):
        self.kill_node(reboot=True)
        self.make(span)
        self.world.clock_error = 0

    def kill_broker(self, span):
        self.broker.stop(signal.SIGKILL)
        self.faults["kill -9 of the broker"] += 1
        self.make(span)
        self.broker.start()

    def deny(self, span):
        self.await_connection()
        self.broker.set_acl(ALLOWED + "topic deny streetnose/post/readings\n")
        self.faults["denials of the topic"] += 1
        refusals = self.logged("the broker refuses")
        while self.logged("the broker refuses") == refusals:
            self.make(span)
        self.make(span)
        self.broker.set_acl(ALLOWED)

    def hang_bus(self, _):
        for kind in (BLOCKING, NEVER_READY):
            self.world.bus = kind
            self.faults["bus hangs"] += 1
            self.make(2)
            self.world.bus = HEALTHY
            self.make(20)

    def step_clock(self, span):
        for error in (-86400 * 400 - 17, 0, 3 * 3600 + 29, 0):
            self.world.clock_error = error
            self.faults["clock steps"] += 1
            self.make(span // 4)

    def logged(self, words):
        return (self.folder / "log").read_text().count(words)

    def await_connection(self):
        self.kill_node()
        connections = self.logged("connected to")
        until(lambda: self.logged("connected to") > connections)

    def turmoil(self, readings, kills, rounds):
        faults = [self.kill_broker, self.deny, self.hang_bus, self.step_clock, self.reboot] * rounds
        faults += [lambda _: self.kill_node()] * (kills - 2 * rounds)
        self.chance.shuffle(faults)
        span = readings // (len(faults) + 4 * rounds) + 1
        for fault in faults:
            fault(span)
            self.make(span)

    def outage(self, readings):
        """One process lives through most of it and through the replay. Return its memory."""
        self.broker.stop()
        self.reboot(readings // 20)
        self.step_clock(readings // 20)
        memory = [self.megabytes()]
        self.make(readings - 2 * (readings // 20) + 4)
        memory.append(self.megabytes())
        self.broker.start()
        return memory


def fault_run(folder, outage, others, kills, rounds):
    """Return figures. Raises AssertionError if a reading is lost, altered or wrongly stamped."""
    with Mosquitto(folder, acl=ALLOWED) as broker:
        run, witness = FaultRun(folder, broker), Witness(broker.port)
        threading.Thread(target=witness.collect, daemon=True).start()
        run.start()
        try:
            run.turmoil(others // 2, kills // 2, rounds)
            before = run.world.made
            memory = run.outage(outage)
            outage = run.world.made - before
            until(lambda: len(witness.received) >= before + outage, 600)
            memory.append(run.megabytes())
            run.turmoil(others // 2, kills - kills // 2 - 1, rounds)
            until(lambda: run.world.made >= run.world.pause_at)
            stored = _stored(folder)
            until(lambda: witness.received.keys() >= stored.keys(), 300)
        finally:
            run.node.terminate()
            witness.is_done = True
            run.node.wait()
    checked = _check(stored, witness)
    return {"outage, in readings": outage, **run.faults, **checked, "resident MB": memory}


def _stored(folder):
    readings = [json.loads(line) for line in (folder / "ledger").read_text().splitlines()]
    stored = {(reading["outbox"], reading["seq"]): reading for reading in readings}
    assert len(stored) == len(readings), "a number was used twice"
    return stored


def _check(stored, witness):
    # A kill between the commit and the ledger leaves a reading that only its number tells of.
    lasts = dict(sorted(stored))
    numbered = {(outbox, seq) for outbox, last in lasts.items() for seq in range(1, last + 1)}
    until(lambda: witness.received.keys() >= numbered)
    assert witness.altered == 0
    counts = Counter()
    for key, made in stored.items():
        got = witness.received[key]
        corrected = got["clock_synced"] and not made["clock_synced"]
        assert got == (made | {"time": got["time"], "clock_synced": True} if corrected else made)
        if got["clock_synced"]:
            stamp = datetime.fromisoformat(got["time"]).timestamp()
            assert abs(stamp - true_time(got)) < 60, got
        assert (got["no2_we_mv"] is None) <= ("missing" in got["no2_quality"])
        counts["times corrected"] += corrected
        counts["flagged as unsynchronised"] += not got["clock_synced"]
        counts["flagged as missing"] += got["no2_ppb"] is None
    return {
        "stored": len(numbered),
        "received": len(witness.received.keys() & numbered),
        "repeats": witness.repeats,
        **counts,
    }


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        started = time.monotonic()
        figures = fault_run(Path(scratch), outage=66_000, others=36_000, kills=50, rounds=3)
    for name, figure in (figures | {"seconds": round(time.monotonic() - started)}).items():
        print(f"| {name} | {figure} |")
