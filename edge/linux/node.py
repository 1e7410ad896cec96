"""Run a node: sample, predict, store, publish."""

import threading

from streetnose.edge.core.sampler import Sampler
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.resumption import ResumingStation
from streetnose.edge.linux.rig import Rig, open_rig
from streetnose.edge.linux.sensors import open_sensors
from streetnose.edge.linux.session import Session
from streetnose.edge.linux.stations import load_models, stream_station


def run_node(
    config: NodeConfig,
    stop: threading.Event | None = None,
    readings: int | None = None,
    unattended: bool = False,
    rig: Rig | None = None,
) -> int:
    """Publish until `stop` is set, a replay ends, or `readings` are made. Return how many.

    An unattended node goes on without a model or a bus that it cannot open, and reports that.
    """
    stop, problems = stop or threading.Event(), Problems()
    if config.hardware.sniff:
        from streetnose.edge.linux.sniff_node import run_sniff_node

        return run_sniff_node(config, config.hardware.sniff, stop, readings, unattended)
    station = stream_station(config)
    sources = load_models(station, config, problems if unattended else None)
    rig = rig or open_rig(config.hardware, stop)
    clock, step = rig.clock, max(config.sample_every, rig.shortest_step)
    channels = config.hardware.channels
    with open_sensors(rig.open_bus, channels, step, clock.now, problems, unattended) as bank:
        sampler = Sampler(bank.sensors, clock, config.period, step, bank.supervise)
        with Session(config, rig, station, sources, sampler, problems, stop) as session:
            resuming = ResumingStation(station, clock, rig.timeline, session.outbox.memory)
            made = session.publish_all(sampler.periods(), resuming.reading, readings)
            session.finish()
    return made
