"""Measure the node beside its peer in one run, on simulated data."""

import logging
import sqlite3
import subprocess
import sys
import threading
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import peers
import psutil
import skl2onnx
import tomli_w
from sklearn.pipeline import make_pipeline
from tables import print_table
from timing import BIN, HERE, Row, command, row, seconds_of

from streetnose.edge.core.sampler import Period
from streetnose.edge.linux.clock import SystemClock, boot_id
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.delivery.folder import OutboxFolder
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.delivery.outbox_file import OutboxFile
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.resumption import ResumingStation
from streetnose.edge.linux.stations import load_models, stream_station
from streetnose.trainer.demo import run_demo
from streetnose.trainer.releases import certificates
from streetnose.trainer.simulate.broker import HOST, free_port

from support import Mosquitto

START_ROUNDS = 15
CPU_ROUNDS, PERIOD_SECONDS = 5, 10
NODE = [BIN / "streetnose-node", "run", "--config"]


@contextmanager
def running(words: list[object]) -> Iterator[psutil.Process]:
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def write_config(folder: Path, name: str, **changes: object) -> Path:
    """The demo's node, on a replay in real time that starts with its log's first row."""
    config = tomllib.loads((folder / "node.toml").read_text())
    config |= {"node": name, "emulate": {"log": "log.csv"}} | changes
    (path := folder / f"{name}.toml").write_text(tomli_w.dumps(config))
    return path


def write_peer_model(folder: Path) -> None:
    peers.train(folder / "log.csv", folder / "reference.csv", folder / "peer.joblib")
    scaler, search = joblib.load(folder / "peer.joblib").regressor_
    graph = skl2onnx.to_onnx(
        make_pipeline(scaler, search.best_estimator_), np.zeros((1, 6), np.float32), target_opset=17
    )
    (folder / "peer.onnx").write_bytes(graph.SerializeToString())


def tls_listener(folder: Path, port: int) -> str:
    authority, key = certificates.new_key(), certificates.new_key()
    (folder / "ca.pem").write_bytes(certificates.authority_certificate(authority))
    (folder / "broker.pem").write_bytes(certificates.broker_certificate(HOST, key, authority))
    (folder / "broker.key").write_bytes(key)
    return f"listener {port} {HOST}\ncertfile {folder}/broker.pem\nkeyfile {folder}/broker.key"


def first_reading(words: list[object], take: Callable[[int], object]) -> tuple[float, float]:
    """Seconds from the start until a subscriber has a reading, and resident megabytes by then."""
    start = time.perf_counter()
    with running(words) as process:
        take(1)
        return time.perf_counter() - start, process.memory_info().rss / 1e6


def start(folder: Path, broker: Mosquitto, tls_port: int) -> Iterator[Row]:
    write_peer_model(folder)
    peer = [sys.executable, HERE / "peer_node.py", folder / "peer.onnx"]
    take = broker.subscribe("streetnose/demo/readings")
    plain = {"broker": f"mqtt://{HOST}:{broker.port}"}
    secure = {"broker": f"mqtts://{HOST}:{tls_port}", "ca_file": "ca.pem"}
    for title, mqtt, options in (
        ("Node", plain, [broker.port]),
        ("Node over TLS", secure, [tls_port, folder / "ca.pem"]),
    ):
        programs = ([*peer, *options], [*NODE, write_config(folder, "demo", mqtt=mqtt)])
        rounds = [[first_reading(own, take) for own in programs] for _ in range(START_ROUNDS)]
        seconds, megabytes = np.median(rounds, axis=0).T
        yield row(f"{title}, start to first reading at a subscriber", *seconds, "s")
        yield row(f"{title}, resident memory", *megabytes, "MB")


def cpu_seconds(process: psutil.Process) -> float:
    """Of all its threads. The usual counters tick only a hundred times a second."""
    files = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def sampling(folder: Path, broker: Mosquitto) -> Iterator[Row]:
    """The node also predicts, stores and publishes, once in each round."""
    channels = tomllib.loads((folder / "node.toml").read_text())["channels"]
    log = pd.read_csv(folder / "log.csv", index_col=0)
    for n in range(4, 14):
        channels[f"s{n}"] = channels["no2_we_mv"] | {"address": 0x48 + n // 4, "input": n % 4}
        log[f"s{n}"] = log["no2_we_mv"] + n
    log.index = pd.date_range("2024-05-01", periods=len(log), freq="100ms", name="time")
    log.to_csv(folder / "fast.csv")
    config = write_config(
        folder,
        "fast",
        period=f"{PERIOD_SECONDS}s",
        sample_every="100ms",
        mqtt={"broker": f"mqtt://{HOST}:{broker.port}"},
        emulate={"log": "fast.csv"},
        channels=channels,
    )
    bare = [sys.executable, HERE / "peer_sampler.py", config]
    take = broker.subscribe("streetnose/fast/readings")
    with (
        running([*bare, "--idle-bus"]) as idle,
        running(bare) as peer,
        running([*NODE, config]) as node,
    ):
        marks = []
        for _ in range(CPU_ROUNDS + 1):
            (reading,) = take(1)
            assert None not in map(reading.get, channels) and idle.status() != psutil.STATUS_ZOMBIE
            marks.append([cpu_seconds(own) for own in (idle, peer, node)])
    drivers, loop, ours = 1000 * np.median(np.diff(marks, axis=0), axis=0) / PERIOD_SECONDS
    for title, theirs, own in (
        ("With the emulated chips", loop, ours),
        ("Less what the emulation costs", drivers, ours - (loop - drivers)),
    ):
        yield [title, f"{theirs:.3g} ms", f"{own:.3g} ms", f"{own / theirs:.2f}x"]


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
        before, began = written(), time.perf_counter()
        work()
        figures.append(
            ((written() - before) / 1e6 / days, (time.perf_counter() - began) / len(made))
        )
    megabytes, seconds = np.array(figures).T
    yield row("Outbox, written a day", *megabytes, "MB")
    yield row("Outbox, time to store a reading", *(1000 * seconds), "ms")


def commands(folder: Path, broker: Mosquitto) -> Iterator[Row]:
    """With an empty outbox, and then with a year of minutes unsent."""
    config = write_config(folder, "year", mqtt={"broker": f"mqtt://{HOST}:{broker.port}"})
    take, program = broker.subscribe("streetnose/year/state"), BIN / "streetnose-node"
    jobs = {
        "`--help`": partial(seconds_of, command(program, "--help")),
        "`doctor`": partial(seconds_of, command(program, "doctor", "--config", config)),
        "`run`, to the first reading": lambda: first_reading([*NODE, config], take)[0],
    }
    empty = [median_of(job) for job in jobs.values()]
    ((_, outbox_id, path),) = OutboxFolder(read_config(config).state_folder).listing()
    with closing(OutboxFile.open(path, outbox_id, boot_id())) as file:
        first, (message, _) = file.last + 1, file.get(file.last)
        file.last += 365 * 1440
        file.unsent.add(first, file.last)
        file.settle(first, file.last, ((n, message, None) for n in range(first, file.last + 1)))
    for (title, job), seconds in zip(jobs.items(), empty, strict=True):
        yield [title, f"{seconds:.3g} s", f"{median_of(job):.3g} s"]


def once_only(folder: Path) -> Iterator[Row]:
    """The commands whose work does not depend on any input's size."""
    node, nose = BIN / "streetnose-node", ["--config", folder / "nose.toml"]
    unit = folder / "streetnose.service"
    for title, words in {
        "`streetnose demo`": [BIN / "streetnose", "demo"],
        "`streetnose-node record`, one emulated sniff": [
            node,
            "record",
            *nose,
            "--label=a",
            "--folder",
            folder / "recorded",
        ],
        "`streetnose-node install-service`": [node, "install-service", *nose, "-o", unit],
        "`streetnose-node safe`": [node, "safe", *nose],
    }.items():
        yield [title, f"{median_of(partial(seconds_of, command(*words))):.3g} s"]


def median_of(seconds: Callable[[], float]) -> float:
    return float(np.median([seconds() for _ in range(3)]))


def main() -> None:
    logging.disable(logging.WARNING)
    # Not in /tmp, which may be in memory.
    with TemporaryDirectory(dir=HERE) as scratch:
        folder = Path(scratch) / "demo"
        run_demo(folder, say=lambda _: None)
        tls_port = free_port()
        settings = f"allow_anonymous true\n{tls_listener(folder, tls_port)}"
        with Mosquitto(folder, settings) as broker:
            rows = [*start(folder, broker, tls_port), *storage(folder)]
            print_table(["Work", "Peer", "streetnose", "Gain"], rows)
            header = ["CPU a second, 16 channels at 10 Hz", "Bare loop", "streetnose", "Ratio"]
            print_table(header, list(sampling(folder, broker)))
            header = ["`streetnose-node`", "New outbox", "A year of minutes unsent"]
            print_table(header, list(commands(folder, broker)))
        print_table(["Other commands", "Time"], list(once_only(folder)))


if __name__ == "__main__":
    main()
