"""A node on a MicroPython board, up to the message. Sending it is the caller's part."""

import gc
import os

from streetnose.protocol.model_file import read_model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from streetnose.edge.interfaces import Clock, Sensor

# Collected often, garbage cannot scatter what lasts all over the heap.
_GARBAGE_WHILE_LOADING, _GARBAGE_WHILE_RUNNING = 1024, 8192
_collect_after = getattr(gc, "threshold", lambda size: None)


def readings(
    node: str,
    models: list[str],
    sensors: "list[Sensor]",
    clock: "Clock",
    period: int = 60,
    sample_every: int = 1,
) -> "Iterator[str]":
    """Yield each period's reading as JSON. The outbox id is new with each call."""
    _collect_after(_GARBAGE_WHILE_LOADING)
    # A file needs one piece of the heap, which compiling would break up. So the models come first.
    loaded = [read_model(path) for path in models]
    for model in loaded:
        model.header["origin"] = model.header["validation"] = None  # for people only
    from streetnose.edge.core import plain_ops
    from streetnose.edge.core.predictor import Predictor
    from streetnose.edge.core.sampler import Sampler
    from streetnose.edge.core.station import Station

    channels = [name for sensor in sensors for name in sensor.channels]
    marked = {own["name"] for model in loaded for own in model.header["channels"] if own["gas"]}
    gas = [name for name in channels if name in marked]
    station = Station(node, channels, [Predictor(own, plain_ops) for own in loaded], gas, period)
    for model in loaded:
        model.header["checks"] = None  # they have passed
    _collect_after(_GARBAGE_WHILE_RUNNING)
    outbox = os.urandom(8).hex()
    for seq, samples in enumerate(Sampler(sensors, clock, period, sample_every).periods(), 1):
        yield station.reading(samples, clock).encode(outbox, seq)
