"""The collector beside a bare subscriber, `pull` beside pandas, and looking at a growing store."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from fleet_sizes import FLEET_DAYS, FLEET_PERIOD, UNLIMITED, fill, simulated_model
from sqlalchemy import text
from tables import print_table
from timing import side_by_side

from streetnose import trainer
from streetnose.edge.linux.events import Message
from streetnose.trainer.dashboard.server import dashboard_app
from streetnose.trainer.store.batch import Batch
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.intake import store_batch
from streetnose.trainer.store.saving import write_pulled

from collect_run import CollectorProcess, Postgres, counting
from crowd import Crowd, payload
from support import BIN, Mosquitto, until

NODES, READINGS, ROUNDS = 1000, 100, 3


def bare_rate(folder: Path) -> float:
    with Mosquitto(folder, UNLIMITED) as broker:
        script = Path(__file__).with_name("peer_subscriber.py")
        words = [sys.executable, script, str(broker.port), str(NODES * READINGS)]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as peer:
            peer.stdout.readline()
            with Crowd(broker.port, NODES, READINGS, 1e9):
                start = time.perf_counter()
                peer.stdout.readline()
                return NODES * READINGS / (time.perf_counter() - start)


def stored_rate(folder: Path, place: str) -> float:
    with (
        Mosquitto(folder, UNLIMITED) as broker,
        CollectorProcess(broker.port, place, folder / "log"),
        counting(place) as count,
        Crowd(broker.port, NODES, READINGS, 1e9),
    ):
        start = time.perf_counter()
        until(lambda: count() == NODES * READINGS, 120, 0.05)
        return NODES * READINGS / (time.perf_counter() - start)


def rates(folder: Path) -> None:
    with Postgres() as server:
        rounds = []
        for number in range(ROUNDS):
            url = server.new_database()
            sqlite = str(folder / f"{number}.db")
            rounds.append(
                (bare_rate(folder), stored_rate(folder, sqlite), stored_rate(folder, url))
            )
        with Store(url) as store, store.transaction() as database:
            size = database.scalar(text("SELECT pg_total_relation_size('streetnose_readings')"))
    medians = [statistics.median(own) for own in zip(*rounds, strict=True)]
    names = ("A bare paho subscriber", "`collect` into SQLite", "`collect` into PostgreSQL")
    print_table(
        ["Receiver", "Readings a second", "To bare"],
        [
            [n, f"{own:,.0f}", f"{own / medians[0]:.2f}"]
            for n, own in zip(names, medians, strict=True)
        ],
    )
    print(f"PostgreSQL takes {size / (NODES * READINGS):.0f} bytes a reading\n", flush=True)


def growth(folder: Path) -> None:
    """The store grows into the past, so that the latest readings stay the same."""
    place, rows, stored = folder / "large.db", [], 0
    start = int(time.time()) - 60 * 10_001
    for minutes in (1000, 10_000):
        with Store(place, writable=True) as store:
            for first in range(10_001 - stored, 10_001 - minutes, -1000):
                for node in (f"node{number:04}" for number in range(NODES)):
                    batch, topic = Batch(), f"streetnose/{node}/readings"
                    for seq in range(first - 1000, first):
                        batch.add(Message(topic, payload(node, seq, start), False))
                    store_batch(store, batch, time.time())
        stored, command = minutes, [BIN / "streetnose", "status", "--store", place]
        with Store(place) as store:
            page = dashboard_app(store, "").test_client()
            jobs = (
                lambda words=command: subprocess.run(words, capture_output=True),
                lambda: trainer.status(place),
                lambda page=page: page.get("/"),
            )
            seconds = [statistics.median(timeit.repeat(job, number=1, repeat=7)) for job in jobs]
        size = place.stat().st_size / (NODES * minutes)
        rows.append([f"{NODES * minutes:,}", *(f"{own:.3f} s" for own in seconds), f"{size:.0f}"])
    print_table(["Readings", "`status`", "`status()`", "The first page", "Bytes a reading"], rows)


def pull_by_hand(place: Path, hourly: bool) -> None:
    """SQL and pandas. Its hours are plain means, with no rule for their coverage."""
    with closing(sqlite3.connect(place)) as database:
        fields = json.loads(database.execute("SELECT fields FROM streetnose_layouts").fetchone()[0])
        cell = {name: f"data ->> {number}" for number, name in enumerate(fields)}
        raw = fields[fields.index("raw_saturated") :]
        columns, grouping = ["time", *(f"{cell[own]} AS {own}" for own in raw)], ""
        if hourly:
            sound = f"FILTER (WHERE {cell['no2_quality']} IN ('ok', 'out_of_range'))"
            columns, grouping = ["time / 3600 * 3600 AS time"], "GROUP BY 1, 2"
            columns += [f"avg({cell[own]}) {sound} AS {own}" for own in fields[:2]]
            columns += [f"avg({cell[own]}) AS {own}" for own in raw[1:]]
        query = f"SELECT node, {', '.join(columns)} FROM streetnose_readings WHERE clock_synced"
        table = pd.read_sql(f"{query} {grouping}", database, parse_dates={"time": "s"})
    table.to_csv(os.devnull, index=False)


def pull(place: Path, hourly: bool) -> None:
    with Path(os.devnull).open("wb") as file:
        write_pulled(trainer.pull(place, hourly=hourly), file, hourly, parquet=False)


def pulls(folder: Path) -> None:
    model, rows = simulated_model(), []
    stores = {"30 nodes, a month": (30, FLEET_DAYS, FLEET_PERIOD), "one node, a year": (1, 365, 60)}
    for name, size in stores.items():
        fill(folder / name, model, *size)
        for work, hourly in (("Raw channels", False), ("Hourly means", True)):
            jobs = (
                partial(own, folder / name / "fleet.db", hourly) for own in (pull_by_hand, pull)
            )
            rows.append(side_by_side(ROUNDS, f"{work} as CSV: {name}", *jobs))
    print_table(["Work", "SQL and pandas", "`pull`", "Ratio"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in (rates, growth, pulls):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(scratch))
