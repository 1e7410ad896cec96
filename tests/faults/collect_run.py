"""Kill collectors and their broker under load, then compare the store with what was published."""

import getpass
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import func, select

from streetnose.trainer.simulate.broker import HOST, free_port
from streetnose.trainer.store import schema
from streetnose.trainer.store.database import Store

from crowd import Crowd, payload
from support import BIN, Mosquitto, run, until


class Postgres:
    """A server of the test's own, on a free loopback port. It refuses to run as root."""

    def __enter__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        self._bin = found[-1] if found else pytest.skip("postgresql is not installed")
        self._folder, self._port = Path(tempfile.mkdtemp()), free_port()
        self._user = "postgres" if getpass.getuser() == "root" else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._call("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self._folder)

    def control(self, action):
        options = f"-p {self._port} -h {HOST} -k {self._folder}"
        self._call("pg_ctl", action, "-D", "data", "-l", "log", "-o", options, "-m", "immediate")

    def new_database(self):
        name = f"fleet{time.monotonic_ns()}"
        self._call("createdb", "-h", HOST, "-p", self._port, "-U", "test", name)
        return f"postgresql://test:hunter2@{HOST}:{self._port}/{name}"

    def _call(self, program, *words):
        run(self._bin / program, *words, user=self._user, cwd=self._folder)


class CollectorProcess:
    def __init__(self, port, store, log, *options):
        self._words = [BIN / "streetnose", "collect", f"--broker=mqtt://{HOST}:{port}", *options]
        self._words.append(f"--store={store}")
        self.log = log

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self._words, stderr=log)
        until(lambda: "collecting" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@contextmanager
def counting(place):
    """Yield a function that counts the stored readings."""
    with Store(place) as store:

        def count():
            with store.transaction() as database:
                return database.scalar(select(func.sum(schema.hours.c.readings))) or 0

        yield count


def collect_run(folder, place, nodes, readings, seconds, collectors=1, database=None):
    counts, chance = (
        {"collector kills": 0, "broker kills": 0, "database crashes": 0},
        random.Random(0),
    )
    with Mosquitto(folder) as broker, ExitStack() as stack:
        running = [
            stack.enter_context(CollectorProcess(broker.port, place, folder / f"{number}.log"))
            for number in range(collectors)
        ]
        with Crowd(broker.port, nodes, readings, nodes * readings / seconds) as crowd:
            while not crowd.done.wait(chance.uniform(0.3, 1.5)) or not counts["broker kills"]:
                victim = chance.choice(running)
                victim.__exit__()
                victim.__enter__()
                counts["collector kills"] += 1
                if counts["collector kills"] % 3 == 1:
                    time.sleep(0.3)
                    broker.stop(signal.SIGKILL)
                    time.sleep(0.3)
                    broker.start()
                    counts["broker kills"] += 1
                    if database:
                        database.control("restart")
                        counts["database crashes"] += 1
            with counting(place) as count:
                until(lambda: count() >= nodes * readings, 300, 0.25)
                assert count() == nodes * readings
    with Store(place) as store, store.transaction() as link:
        stored = link.execute(select(*schema.readings.c["node", "seq", "data"])).all()
    assert len({row[:2] for row in stored}) == len(stored) == nodes * readings
    for node, seq, data in stored:
        assert json.loads(data) == list(json.loads(payload(node, seq, 0)).values())[6:]
    return counts | {"stored": len(stored), "fetched by backfill": crowd.resent}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Postgres() as server:
        size = (1000, int(sys.argv[1]) if sys.argv[1:] else 100, 30)
        print("SQLite", collect_run(Path(scratch), f"{scratch}/fleet.db", *size), flush=True)
        print("PostgreSQL", collect_run(Path(scratch), server.new_database(), *size, 2, server))
