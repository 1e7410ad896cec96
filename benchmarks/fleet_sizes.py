"""Every fleet command on simulated input of three sizes, with its peak memory at the largest."""

import json
import logging
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from paho.mqtt.client import CallbackAPIVersion, Client
from sizes import Result, print_sizes
from sqlalchemy import text
from timing import BIN, metered, seconds_of

from streetnose import trainer
from streetnose.edge.linux.events import Message
from streetnose.protocol.messages import Reading, ReadingWriter
from streetnose.protocol.model import Model
from streetnose.protocol.release import SIGNATURE_BYTES, decode_manifest, digest, fingerprint
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.simulate import simulate_colocation
from streetnose.trainer.simulate.broker import HOST
from streetnose.trainer.simulate.streets import simulate_streets
from streetnose.trainer.store.batch import Batch
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.intake import store_batch

from collect_run import CollectorProcess, counting
from crowd import Crowd, payload
from support import Mosquitto, node_toml, until

# A fleet has a month of readings, one every 10 minutes. The lone node has one a minute.
NODES, FLEET_DAYS, FLEET_PERIOD = (3, 30, 300), 30, 600
LONE_DAYS = (30, 365, 3650)
# With no limit on its queue the broker drops nothing, so the subscriber sets the pace.
UNLIMITED = "allow_anonymous true\nmax_queued_messages 0\nmax_inflight_messages 1000"


def measured(work: str, line: str, folder: Path, call: Callable[[], object]) -> Result:
    seconds, peak = metered(line, folder)
    with chdir(folder):
        return work, seconds, seconds_of(call), peak


def peak_of(process: subprocess.Popen) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return float(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1e3


def fill(folder: Path, model: Model, nodes: int, days: int, period: int) -> list[str]:
    """The last day goes through the collector's code. The days before it are copies."""
    now, count = int(time.time()) // period * period, 86400 // period
    units, _ = simulate_colocation(days=1, units=nodes, seed=71)
    logs = {f"node{number:02}": log for number, log in enumerate(units)}
    folder.mkdir()
    with Store(folder / "fleet.db", writable=True) as store:
        for node, log in logs.items():
            batch, day = Batch(), log.iloc[:: period // 60]
            writer = ReadingWriter(node, list(log), [model])
            rows = zip(trainer.predict(model, day).to_numpy(), day.to_numpy().tolist(), strict=True)
            for number, (output, channels) in enumerate(rows):
                moment = now - 86400 + period * number
                fields = writer.fields(moment, True, [output], "ok", set(), channels)
                content = Reading(moment, fields).encode("ab", (days - 1) * count + number + 1)
                batch.add(Message(f"streetnose/{node}/readings", content.encode(), False))
            store_batch(store, batch, time.time())
        copies = {
            "readings": f"node, time - 86400 * n, outbox, seq - {count} * n, clock_synced, layout, "
            "data FROM streetnose_readings",
            "hours": "hour - 86400 * n, node, name, model, readings, ok, usable, value_sum, "
            "uncertainty_sum FROM streetnose_hours",
        }
        ago = f"RECURSIVE ago(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ago WHERE n < {days - 1})"
        with store.transaction() as database:
            for table, copy in copies.items():
                insert = f"INSERT OR IGNORE INTO streetnose_{table} WITH {ago} SELECT {copy}, ago"
                database.execute(text(f"{insert} ORDER BY 1, 2"))
    return list(logs)


def write_files(folder: Path, nodes: int) -> None:
    """A quarter of a year of hourly values, in each shape that `drift` reads."""
    wide = simulate_streets(nodes, 90, seed=70).round(2)
    save_csv(wide, folder / "wide.csv")
    long = wide.rename_axis(columns="node").stack().rename("no2_ugm3").reset_index("node")
    save_csv(long, folder / "long.csv")
    (folder / "each").mkdir()
    for node, values in wide.items():
        save_csv(values.to_frame("no2_ugm3").assign(quality="ok"), folder / f"each/{node}.csv")


@contextmanager
def answering(port: int, nodes: list[str], key: str) -> Iterator[None]:
    """Nodes that confirm every release at once, so that only the operator's side is timed."""

    def report(node: str, **releases: object) -> None:
        health = {"node": node, "key": fingerprint(key), "no2_model": "a" * 12}
        content = json.dumps(health | {"releases": releases})
        client.publish(f"streetnose/{node}/health", content, retain=True)

    def confirm(_client: Client, _data: object, message: Message) -> None:
        counter = decode_manifest(message.payload[SIGNATURE_BYTES:])["counter"]
        release = {"counter": counter, "release": digest(message.payload), "reason": ""}
        report(message.topic.split("/")[1], no2=release | {"state": "confirmed"})

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = confirm
    client.connect(HOST, port)
    client.subscribe("streetnose/+/in/release/+")
    client.loop_start()
    for node in nodes:
        report(node)
        client.publish(f"streetnose/{node}/status", "online", retain=True)
        sent = client.publish(f"streetnose/{node}/state", payload(node, 1, 0), 1, retain=True)
    sent.wait_for_publish()
    try:
        yield
    finally:
        client.disconnect()
        client.loop_stop()


def releases(folder: Path, nodes: list[str]) -> Iterator[Result]:
    yield measured("`keygen`", "keygen -o one.key", folder, lambda: trainer.keygen("other.key"))
    key = trainer.keygen(folder / "streetnose.key")
    node_toml(folder, folder.parent / "no2.snm", folder / "log.csv", 8883)
    line = f"provision {' '.join(nodes)} --broker {HOST}"
    yield measured("`provision`", line, folder, lambda: trainer.provision(nodes, HOST, "other"))
    with Mosquitto(folder) as broker, answering(broker.port, nodes, key):
        url = f"mqtt://{HOST}:{broker.port}"
        operator = trainer.Operator(url, key=folder / "streetnose.key")
        for work, line, call in (
            ("`deploy`", "deploy ../no2.snm --all", lambda: operator.deploy("../no2.snm", "all")),
            ("`rollback`", "rollback --all", lambda: operator.rollback("all")),
            (
                "`watch`, each node's latest",
                f"watch --count {len(nodes)}",
                lambda: list(islice(trainer.subscribe(url), len(nodes))),
            ),
        ):
            yield measured(work, f"{line} --broker {url}", folder, call)


def collecting(folder: Path, nodes: int) -> Result:
    """From the nodes' first message until the last is stored."""
    place = folder / "collected.db"
    with (
        Mosquitto(folder, UNLIMITED) as broker,
        CollectorProcess(broker.port, place, folder / "log") as collector,
        counting(place) as count,
        Crowd(broker.port, nodes, 1000, 1e9),
    ):
        seconds = seconds_of(lambda: until(lambda: count() == nodes * 1000, 120, 0.05))
        return "`collect`, 1,000 readings a node", seconds, None, peak_of(collector.process)


def pages(folder: Path, paths: dict[str, str]) -> Iterator[Result]:
    command = [BIN / "streetnose", "dashboard", "--port=0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            for work, path in paths.items():
                urlopen(url + path).read()
                yield (
                    work,
                    seconds_of(lambda at=path: urlopen(url + at).read()),
                    None,
                    peak_of(server),
                )
        finally:
            server.kill()


def pulled(title: str, folder: Path, line: str = "", **options: object) -> Result:
    """The call writes no file."""
    line = f"pull {line}".strip()
    return measured(f"{title}`{line}`", line, folder, lambda: list(trainer.pull(**options)))


def fleet(folder: Path, nodes: list[str]) -> Iterator[Result]:
    yield measured("`status`", "status", folder, trainer.status)
    yield from pages(folder, {"The dashboard's first page": ""})
    yield pulled("", folder)
    for line in ("pull -o logs", "pull -o all.parquet"):
        seconds, peak = metered(line, folder)
        yield f"`{line}`", seconds, None, peak
    yield pulled("", folder, "--published", published=True)
    yield pulled("", folder, "--hourly", hourly=True)
    shutil.copy(folder.parent / "no2.snm", folder)
    yield pulled("", folder, "--model no2.snm", model="no2.snm")
    for work, files in {
        "the store": [],
        "a wide file": ["wide.csv"],
        "a long file": ["long.csv"],
        "a file for each node": [f"each/{node}.csv" for node in nodes],
    }.items():
        call = partial(trainer.check_drift, files or None)
        yield measured(f"`drift` on {work}", " ".join(["drift", *files]), folder, call)
    yield measured("`forget`", f"forget {nodes[0]}", folder, lambda: trainer.forget(nodes[1]))


def lone_node(folder: Path) -> Iterator[Result]:
    spans = {
        f"One node: its page, a {own}": f"node?name=node00&span={own}" for own in ("day", "year")
    }
    yield from pages(folder, spans)
    yield pulled("One node: ", folder)
    yield pulled("One node: ", folder, "--hourly", hourly=True)


def simulated_model() -> Model:
    (log,), reference = simulate_colocation(days=8, seed=70)
    return trainer.train(log, "no2", reference).model


def results(scratch: Path) -> Iterator[Result]:
    for name in dir(trainer):  # so that no call pays for its imports
        getattr(trainer, name)
    trainer.save_model(model := simulated_model(), scratch / "no2.snm")
    for count, days in zip(NODES, LONE_DAYS, strict=True):
        many, lone = scratch / f"{count} nodes", scratch / f"{days} days"
        nodes = fill(many, model, count, FLEET_DAYS, FLEET_PERIOD)
        fill(lone, model, 1, days, 60)
        write_files(many, count)
        yield from releases(many, nodes)
        yield collecting(many, count)
        yield from fleet(many, nodes)
        yield from lone_node(lone)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        print_sizes("Small, usual, ten times", results(Path(scratch)))
