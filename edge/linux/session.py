"""Publish a node's readings and its health, from going online to going offline."""

import logging
import threading
from collections.abc import Callable, Iterable

from streetnose.edge.core.sampler import SensorReader
from streetnose.edge.interfaces import Clock
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.publisher import Publisher
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import encode_health
from streetnose.protocol.model import Model

log = logging.getLogger(__name__)

_BROKER_SECONDS = 5.0
_HEALTH_SECONDS = 600.0
_REPLAY_BACKLOG = 40


def publish_all(
    config: NodeConfig,
    models: list[Model],
    publisher: Publisher,
    readings: Iterable[str],
    sampler: SensorReader,
    clock: Clock,
    stop: threading.Event,
    limit: int | None,
    halt: Callable[[], None] = lambda: None,
) -> int:
    """Return how many readings there were. `halt` comes before the last wait for the broker."""
    for model in models:
        log.info("%s predicts %s with model %s", config.node, model.slot, model.id)
    made, health_due, replaying = 0, clock.now(), config.hardware.emulation is not None
    publisher.start()
    try:
        # Real air does not wait for a broker. A log can.
        if replaying and not publisher.wait_for_backlog(0, _BROKER_SECONDS):
            raise StreetnoseError(f"cannot use the broker {publisher.address}: {publisher.problem}")
        for reading in readings:
            if clock.now() >= health_due:
                health_due = clock.now() + _HEALTH_SECONDS
                counts = (publisher.backlog, sampler.bus_errors, clock.is_synced())
                publisher.publish_health(encode_health(config.node, models, *counts))
            publisher.publish_reading(reading)
            made += 1
            if made == limit:
                break
            while replaying and not stop.is_set():
                if publisher.wait_for_backlog(_REPLAY_BACKLOG, 0.2):
                    break
    finally:
        try:
            halt()
        finally:
            delivered = publisher.close(_BROKER_SECONDS)
    if publisher.dropped or not delivered:
        raise StreetnoseError(
            f"up to {publisher.backlog + publisher.dropped} of {made} readings did not reach "
            f"the broker {publisher.address}"
        )
    return made
