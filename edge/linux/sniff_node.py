"""Run a node that sniffs: on a timer or on request, it runs a cycle, predicts and publishes."""

import logging
import threading
from contextlib import ExitStack

from streetnose.edge.linux.bench import open_bench
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.events import Message
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.session import Session
from streetnose.edge.linux.sniff_config import SniffConfig
from streetnose.edge.linux.stations import load_models, sniff_station

log = logging.getLogger(__name__)


def run_sniff_node(
    config: NodeConfig,
    sniff: SniffConfig,
    stop: threading.Event,
    readings: int | None,
    unattended: bool,
) -> int:
    problems, requested = Problems(), threading.Event()

    def on_request(message: Message) -> None:
        if not message.retained:  # that would start the pump at every connection
            requested.set()

    with ExitStack() as hardware:
        bench = hardware.enter_context(
            open_bench(config.hardware, sniff, stop, problems, unattended)
        )
        station = sniff_station(config, sniff)
        sources = load_models(station, config, problems if unattended else None)
        with Session(config, bench.rig, station, sources, bench.cycle, problems, stop) as session:
            session.courier.handlers[config.topics.sniff] = on_request
            log.info("a message to %s starts a sniff", config.topics.sniff)
            sniffs = bench.sniffs(sniff.every, requested)
            with hardware:  # the pins do not wait for the broker
                made = session.publish_all(
                    sniffs, lambda own: (station.reading(own, bench.rig.clock), None), readings
                )
            session.finish()
    return made
