"""Run a node: sample, predict, publish."""

import logging
import os
import threading

from streetnose.edge.core.sampler import Sampler
from streetnose.edge.core.station import Station
from streetnose.edge.emulated.rig import Rig
from streetnose.edge.interfaces import Clock
from streetnose.edge.linux.clock import SystemClock
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.publisher import Publisher
from streetnose.edge.linux.sensors import open_board_bus, open_sensors
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import encode_health

log = logging.getLogger(__name__)

_BROKER_SECONDS = 5.0
_HEALTH_SECONDS = 600.0
_REPLAY_BACKLOG = 40


def run_node(
    config: NodeConfig, stop: threading.Event | None = None, readings: int | None = None
) -> int:
    """Publish until `stop` is set, a replayed log ends, or `readings` are made. Return how many."""
    stop = stop or threading.Event()
    predictor = load_predictor(config.model, config.engine)
    names = [channel.name for channel in config.channels]
    station = Station(config.node, os.urandom(8).hex(), names, predictor)
    publisher = Publisher(config.broker, config.topics)
    sampler, clock = _open_sampler(config, stop)
    log.info("%s predicts %s with model %s", config.node, predictor.model.slot, predictor.model.id)

    made, health_due = 0, clock.now()
    publisher.start()
    try:
        # Real air does not wait for a broker. A log can.
        if config.emulation and not publisher.wait_for_backlog(0, _BROKER_SECONDS):
            raise StreetnoseError(f"cannot use the broker {publisher.address}: {publisher.problem}")
        for period in sampler.periods():
            if clock.now() >= health_due:
                health_due = clock.now() + _HEALTH_SECONDS
                counts = (publisher.backlog, sampler.bus_errors, clock.is_synced())
                publisher.publish_health(encode_health(config.node, predictor.model, *counts))
            publisher.publish_reading(station.reading(period, clock))
            made += 1
            if made == readings:
                break
            while config.emulation and not stop.is_set():
                if publisher.wait_for_backlog(_REPLAY_BACKLOG, 0.2):
                    break
    finally:
        delivered = publisher.close(_BROKER_SECONDS)
    if publisher.dropped or not delivered:
        raise StreetnoseError(
            f"up to {publisher.backlog + publisher.dropped} of {made} readings did not reach "
            f"the broker {publisher.address}"
        )
    return made


def _open_sampler(config: NodeConfig, stop: threading.Event) -> tuple[Sampler, Clock]:
    sample_every = config.sample_every
    clock: Clock
    if config.emulation:
        rig = Rig(config.emulation, config.channels, stop)
        bus, clock = rig.bus, rig.clock
        # A log holds still between rows, so sampling it faster would only slow the replay.
        sample_every = max(sample_every, rig.row_seconds)
        log.info("chips are emulated, replaying %s", config.emulation.log)
    else:
        bus, clock = open_board_bus(), SystemClock(stop)
    return Sampler(open_sensors(bus, config.channels), clock, config.period, sample_every), clock
