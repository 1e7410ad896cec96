"""Measure the node beside its peer in one run, on simulated data."""

import logging
import queue
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import paho.mqtt.client as mqtt
import pandas as pd
import peers
import psutil
import skl2onnx
from sklearn.pipeline import make_pipeline
from tables import print_table
from timing import BIN, HERE, Row, row

from streetnose.edge.core.sampler import Period
from streetnose.edge.linux.clock import SystemClock
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.resumption import ResumingStation
from streetnose.edge.linux.stations import load_models, stream_station
from streetnose.trainer.demo import run_demo
from streetnose.trainer.simulate.broker import HOST, embedded_broker

NODE_ROUNDS = 9


def first_reading(words: list[object], arrivals: queue.Queue) -> tuple[float, float]:
    """Seconds from the start to the first reading, and resident megabytes by then."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL) as process:
        try:
            arrivals.get(timeout=30)
            return time.perf_counter() - start, psutil.Process(process.pid).memory_info().rss / 1e6
        finally:
            process.terminate()


def node(folder: Path) -> Iterator[Row]:
    run_demo(folder, say=lambda _: None)
    peers.train(folder / "log.csv", folder / "reference.csv", folder / "peer.joblib")
    scaler, search = joblib.load(folder / "peer.joblib").regressor_
    graph = skl2onnx.to_onnx(
        make_pipeline(scaler, search.best_estimator_), np.zeros((1, 6), np.float32), target_opset=17
    )
    (folder / "peer.onnx").write_bytes(graph.SerializeToString())

    arrivals: queue.Queue = queue.Queue()
    subscriber = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    subscriber.message_callback_add("+/+/readings", lambda *message: arrivals.put(message))
    with embedded_broker() as port:
        config = folder / "node.toml"
        text = config.read_text().replace("= 600", "= 1")
        config.write_text(text.replace('1883"', f'{port}"\nprotocol = "3.1.1"'))
        subscriber.connect(HOST, port)
        subscriber.subscribe("streetnose/demo/readings")
        subscriber.loop_start()
        programs = (
            [sys.executable, HERE / "peer_node.py", folder / "peer.onnx", port],
            [BIN / "streetnose-node", "run", "--config", config],
        )
        rounds = [
            [first_reading(words, arrivals) for words in programs] for _ in range(NODE_ROUNDS)
        ]
        subscriber.disconnect()
    seconds, megabytes = np.median(rounds, axis=0).T
    yield row("Node, start to first reading", *seconds, "s")
    yield row("Node, resident memory", *megabytes, "MB")


def written() -> int:
    """Bytes that this process has sent to the disk, less the file system's own journal."""
    return psutil.Process().io_counters().write_bytes


def peer_outbox(folder: Path, messages: list[str]) -> None:
    """SQLite as it comes: store a reading, and mark it once it is acknowledged."""
    with closing(sqlite3.connect(folder / "peer.db")) as database:
        database.execute("CREATE TABLE outbox (seq INTEGER PRIMARY KEY, message, sent)")
        for seq, message in enumerate(messages):
            with database:
                database.execute("INSERT INTO outbox VALUES (?, ?, 0)", (seq, message))
            with database:
                database.execute("UPDATE outbox SET sent = 1 WHERE seq = ?", (seq,))


def storage(folder: Path) -> Iterator[Row]:
    """Real readings and their memory go in, and each is acknowledged."""
    config = read_config(folder / "node.toml")
    station, clock = stream_station(config), SystemClock(threading.Event())
    load_models(station, config, None)
    resuming, made = ResumingStation(station, clock, "boot", None), []
    for minute, (_, values) in enumerate(pd.read_csv(folder / "log.csv", index_col=0).iterrows()):
        period = Period(60 * minute)
        for name, value in values.items():
            period.add(name, value + 1e-4 * np.sin(minute), False)  # a mean has all its digits
        made.append(resuming.reading(period))
    days = len(made) / 1440

    def ours() -> None:
        outbox = Outbox(folder / "outbox", 7 * 1440, clock, "boot", Problems())
        for reading, memory in made:
            outbox.acknowledge(outbox.add(reading, memory, goes_now=True))
        print(f"{next(folder.glob('outbox/*.db')).stat().st_size / 7e6:.2f} MB are stored a day")
        outbox.close()

    messages = [reading.encode("0" * 16, 1) for reading, _ in made]
    figures = []
    for work in (partial(peer_outbox, folder, messages), ours):
        before, start = written(), time.perf_counter()
        work()
        figures.append(
            ((written() - before) / 1e6 / days, (time.perf_counter() - start) / len(made))
        )
    megabytes, seconds = np.array(figures).T
    yield row("Outbox, written a day", *megabytes, "MB")
    yield row("Outbox, time to store a reading", *(1000 * seconds), "ms")


def main() -> None:
    logging.disable(logging.WARNING)
    # Not in /tmp, which may be in memory.
    with TemporaryDirectory(dir=HERE) as scratch:
        folder = Path(scratch) / "demo"
        print_table(["Work", "Peer", "streetnose", "Gain"], [*node(folder), *storage(folder)])


if __name__ == "__main__":
    main()
