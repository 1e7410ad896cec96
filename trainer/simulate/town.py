"""A small simulated fleet with a few faults, which keeps publishing to a collector."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.connection import connect
from streetnose.edge.linux.events import Message
from streetnose.protocol.messages import Reading, ReadingWriter, encode
from streetnose.protocol.topics import OFFLINE, ONLINE, Topics
from streetnose.trainer.fleet.access import Access
from streetnose.trainer.prediction import predict
from streetnose.trainer.progress import each
from streetnose.trainer.simulate.broker import HOST, embedded_broker
from streetnose.trainer.simulate.colocation import simulate_colocation
from streetnose.trainer.store.batch import Batch
from streetnose.trainer.store.collector import Collector
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.intake import store_batch
from streetnose.trainer.training.train import train

NODES = (
    "bridge", "bus-station", "canal", "harbour", "high-street", "hospital",
    "library", "market", "park", "ring-road", "school", "town-hall",
)  # fmt: skip
_OFFLINE, _STUCK, _UPDATED = "harbour", "ring-road", "high-street"
_PAST_DAYS, _DAYS = 7, 10


class _Node:
    """Its simulated days repeat. A reading is for the minute that has just ended."""

    def __init__(self, name: str, seed: int, now: int) -> None:
        self.topics, self._phase = Topics(name), 60 * seed // len(NODES)
        self._origin = (now // 86400 - _PAST_DAYS) * 86400 + self._phase
        self._seq, present = 0, (now - self._origin) // 60
        self._end = present - 190 if name == _OFFLINE else None
        self._switch = present - 600 if name == _UPDATED else 0
        (log,), reference = simulate_colocation(_DAYS, seed=seed)
        methods = ("blend", "linear")[: 1 + (name == _UPDATED)]
        models = [train(log, "no2", reference, method=own, lag="0").model for own in methods]
        if name == _STUCK:
            log.iloc[present - 300 :, :4] = log.iloc[present - 300, :4].to_numpy()
        self._rows = log.round(3).to_numpy().tolist()
        self._outputs = [
            (ReadingWriter(name, list(log.columns), [own]), predict(own, log).to_numpy().tolist())
            for own in models
        ]

    def greeting(self) -> Iterator[Message]:
        health = {"version": 1, "node": self.topics.node, "backlog": 0}
        yield Message(self.topics.health, encode(health).encode(), True)
        yield Message(self.topics.status, (OFFLINE if self._end else ONLINE).encode(), True)

    def readings(self, now: float) -> Iterator[Message]:
        while (start := self._origin + 60 * self._seq) + 60 <= now and self._seq != self._end:
            writer, outputs = self._outputs[-1 if self._seq < self._switch else 0]
            row, self._seq = self._seq % len(self._rows), self._seq + 1
            fields = writer.fields(start, True, [outputs[row]], "ok", set(), self._rows[row])
            payload = Reading(start, fields).encode(f"{self._origin:x}", self._seq).encode()
            yield Message(self.topics.readings, payload, True)


@contextmanager
def running_town(path: Path) -> Iterator[None]:
    """The store gets a week of history at once, and all later readings through a broker."""
    now, stop = int(time.time()), threading.Event()
    with Store(path, writable=True) as store, embedded_broker() as port:
        nodes = []
        for seed, name in enumerate(each("simulating nodes", NODES)):
            node, batch = _Node(name, seed, now), Batch()
            for message in (*node.greeting(), *node.readings(now)):
                batch.add(message)
            store_batch(store, batch, now)
            nodes.append(node)
        broker = Broker(HOST, port, tls=False, protocols=("3.1.1",))
        collector = Collector(Access(broker, nodes[0].topics.prefix), store, stop)
        with ThreadPoolExecutor(2) as pool:
            jobs = [pool.submit(collector.run), pool.submit(_publish, nodes, broker, stop)]
            try:
                yield
            finally:
                stop.set()
        for job in jobs:
            job.result()


def _publish(nodes: list[_Node], broker: Broker, stop: threading.Event) -> None:
    stop.wait(2)  # for the collector to subscribe, since these nodes have no backfill
    connection = connect(broker, None, "town")
    while not stop.is_set():
        for node in nodes:
            for message in node.readings(time.time()):
                connection.publish(message.topic, message.payload)
        connection.poll(0.5)
    connection.close()
