"""Time each interface beside its peer in one run, on simulated data."""

import logging
import queue
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import paho.mqtt.client as mqtt
import peers
import psutil
import skl2onnx
from sklearn.pipeline import make_pipeline
from tables import print_table
from timing import BIN, HERE, Row, command, row, side_by_side

from streetnose import trainer
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.demo import run_demo
from streetnose.trainer.simulate import simulate_colocation
from streetnose.trainer.simulate.broker import HOST, embedded_broker

NODE_ROUNDS = 9


def host(folder: Path, days: int, label: str, rounds: int) -> Iterator[Row]:
    compare = partial(side_by_side, rounds)
    log, reference, ours, theirs = (folder / n for n in ("a.csv", "b.csv", "a.snm", "a.joblib"))
    (unit,), station = simulate_colocation(days=days, seed=days)
    save_csv(unit, log)
    save_csv(station.round(2), reference)
    script = (sys.executable, HERE / "peers.py")
    yield compare(
        f"`train`, {label}",
        command(*script, "train", log, reference, theirs),
        command(
            BIN / "streetnose", "train", log, "--reference", reference, "--target=no2", "-o", ours
        ),
    )
    yield compare(
        f"`train()` in Python, {label}",
        lambda: peers.train(log, reference, theirs),
        lambda: trainer.train(log, "no2", reference),
    )
    yield compare(
        f"`predict`, {label}",
        command(*script, "predict", theirs, log),
        command(BIN / "streetnose", "predict", ours, log),
    )
    yield compare(
        f"`predict()` on a DataFrame, {label}",
        lambda: joblib.load(theirs).predict(unit),
        lambda: trainer.predict(ours, unit),
    )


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
        config.write_text(config.read_text().replace("1883", str(port)).replace("= 600", "= 1"))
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


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [
            *node(folder / "demo"),
            *host(folder, 14, "two weeks of minutes", rounds=7),
            *host(folder, 365, "a year of minutes", rounds=1),
        ]
    print_table(["Work", "Peer", "streetnose", "Gain"], rows)


if __name__ == "__main__":
    main()
