"""Run an emulated node at full speed, and subscribe to it through a broker on loopback."""

import json
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.config import NodeConfig, read_config
from streetnose.edge.linux.node import run_node
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.simulate.broker import HOST, embedded_broker

NextReading = Callable[[], dict[str, Any]]


def watch_node(path: Path, readings: int, show: Callable[[dict[str, Any]], None]) -> None:
    with watched_node(read_config(path), readings) as (_address, next_reading):
        for _ in range(readings):
            show(next_reading())


@contextmanager
def watched_node(
    config: NodeConfig, readings: int | None = None
) -> Iterator[tuple[str, NextReading]]:
    """Yield the broker's address, and a function that waits for the next reading."""
    stop, arrivals = threading.Event(), queue.Queue[bytes]()
    emulation = config.hardware.emulation and config.hardware.emulation._replace(speed=1e6)
    subscriber = Client(CallbackAPIVersion.VERSION2)
    subscriber.on_subscribe = lambda *_: arrivals.put(b"")
    subscriber.message_callback_add(
        config.topics.readings, lambda _c, _d, m: arrivals.put(bytes(m.payload))
    )
    with embedded_broker() as port, TemporaryDirectory() as state, ThreadPoolExecutor(1) as pool:
        subscriber.connect(HOST, port)
        subscriber.subscribe(config.topics.readings, qos=1)
        subscriber.loop_start()
        try:
            arrivals.get(timeout=10)
            hurried = config._replace(
                broker=Broker(HOST, port, tls=False, protocols=("3.1.1",)),
                outbox=config.outbox._replace(root=Path(state)),
                hardware=config.hardware._replace(emulation=emulation),
            )
            node = pool.submit(run_node, hurried, stop, readings)
            yield f"mqtt://{HOST}:{port}", lambda: json.loads(arrivals.get(timeout=10))
        except queue.Empty:
            raise StreetnoseError("the demo's broker delivered no reading") from None
        finally:
            stop.set()
            subscriber.disconnect()
            subscriber.loop_stop()
        node.result()
