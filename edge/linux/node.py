"""Run a node: sample, predict, publish."""

import logging
import os
import threading

from streetnose.edge.core.sampler import Sampler
from streetnose.edge.core.station import Station
from streetnose.edge.emulated.rig import replay_log
from streetnose.edge.interfaces import Clock
from streetnose.edge.linux.clock import SystemClock
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.publisher import Publisher
from streetnose.edge.linux.sensors import open_board_bus, open_sensors
from streetnose.edge.linux.session import publish_all

log = logging.getLogger(__name__)


def run_node(
    config: NodeConfig, stop: threading.Event | None = None, readings: int | None = None
) -> int:
    """Publish until `stop` is set, a replay ends, or `readings` are made. Return how many."""
    stop = stop or threading.Event()
    if config.hardware.sniff:
        from streetnose.edge.linux.sniff_node import run_sniff_node

        return run_sniff_node(config, config.hardware.sniff, stop, readings)
    predictor = load_predictor(config.models[0], config.engine)
    names = [channel.name for channel in config.hardware.channels]
    station = Station(config.node, os.urandom(8).hex(), names, predictor)
    publisher = Publisher(config.broker, config.topics)
    sampler, clock = _open_sampler(config, stop)
    made = (station.reading(period, clock) for period in sampler.periods())
    return publish_all(config, [predictor.model], publisher, made, sampler, clock, stop, readings)


def _open_sampler(config: NodeConfig, stop: threading.Event) -> tuple[Sampler, Clock]:
    sample_every, hardware = config.sample_every, config.hardware
    clock: Clock
    if hardware.emulation:
        bus, clock, row_seconds = replay_log(hardware.emulation, hardware.channels, stop)
        # A log holds still between rows, so sampling it faster would only slow the replay.
        sample_every = max(sample_every, row_seconds)
        log.info("chips are emulated, replaying %s", hardware.emulation.log)
    else:
        bus, clock = open_board_bus(), SystemClock(stop)
    sensors = open_sensors(bus, hardware.channels, sample_every)
    return Sampler(sensors, clock, config.period, sample_every), clock
