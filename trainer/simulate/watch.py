"""Run an emulated node at full speed, and subscribe to it through a broker on loopback."""

import json
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.node import run_node
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.simulate.broker import HOST, embedded_broker


def watch_node(path: Path, readings: int, show: Callable[[dict[str, Any]], None]) -> None:
    config, stop = read_config(path), threading.Event()
    emulation = config.hardware.emulation and replace(config.hardware.emulation, speed=1e6)
    hardware = replace(config.hardware, emulation=emulation)
    arrivals: queue.Queue[bytes] = queue.Queue()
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
            hurried = replace(
                config,
                broker=Broker(HOST, port, tls=False, protocols=("3.1.1",)),
                outbox=replace(config.outbox, root=Path(state)),
                hardware=hardware,
            )
            node = pool.submit(run_node, hurried, stop, readings)
            for _ in range(readings):
                show(json.loads(arrivals.get(timeout=10)))
        except queue.Empty:
            raise StreetnoseError("the demo's broker delivered no reading") from None
        finally:
            stop.set()
            subscriber.disconnect()
            subscriber.loop_stop()
        node.result()
