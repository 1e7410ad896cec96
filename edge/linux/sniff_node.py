"""Run a node that sniffs: on a timer or on request, it runs a cycle, predicts and publishes."""

import logging
import os
import threading
from contextlib import ExitStack

from streetnose.edge.core.resampling import same_phases
from streetnose.edge.core.station import SniffStation
from streetnose.edge.linux.bench import open_bench
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.publisher import Publisher
from streetnose.edge.linux.session import publish_all
from streetnose.edge.linux.sniff_config import SniffConfig
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model

log = logging.getLogger(__name__)


def run_sniff_node(
    config: NodeConfig, sniff: SniffConfig, stop: threading.Event, readings: int | None
) -> int:
    with ExitStack() as held:
        bench = held.enter_context(open_bench(config.hardware, sniff, stop))
        predictors = [load_predictor(path, config.engine) for path in config.models]
        names = [channel.name for channel in config.hardware.channels]
        station = SniffStation(
            config.node, os.urandom(8).hex(), names, predictors, sniff.samples, sniff.step
        )
        models = [predictor.model for predictor in predictors]
        for model in models:
            _check_phases(model, sniff)
        requested = threading.Event()
        publisher = Publisher(config.broker, config.topics, requested.set)
        log.info("a message to %s starts a sniff", config.topics.sniff)
        made = (station.reading(own, bench.clock) for own in bench.sniffs(sniff.every, requested))
        return publish_all(
            config, models, publisher, made, bench.cycle, bench.clock, stop, readings, held.close
        )


def _check_phases(model: Model, sniff: SniffConfig) -> None:
    """A model that was recorded with other phases would read the wrong part of each curve."""
    trained = model.header["origin"].get("phases", [])
    if not same_phases([(own.name, own.samples * sniff.step) for own in sniff.phases], trained):
        raise StreetnoseError(
            f"the model for {model.slot} was trained on other phases than this cycle's: "
            + ", ".join(f"{name} {seconds:g} s" for name, seconds in trained)
        )
