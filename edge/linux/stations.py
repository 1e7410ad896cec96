"""The station that a configuration describes, and its models."""

from pathlib import Path

from streetnose.edge.core.station import BaseStation, Station
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.sniff_config import SniffConfig
from streetnose.protocol.errors import StreetnoseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.core.sniff_station import SniffStation


def stream_station(config: NodeConfig) -> Station:
    channels = config.hardware.channels
    gas = [own.name for own in channels if own.is_gas]
    return Station(config.node, [own.name for own in channels], [], gas, config.period)


def sniff_station(config: NodeConfig, sniff: SniffConfig) -> "SniffStation":
    from streetnose.edge.core.sniff_station import SniffStation

    names = [own.name for own in config.hardware.channels]
    phases = [(own.name, own.samples * sniff.step) for own in sniff.phases]
    return SniffStation(config.node, names, [], phases, sniff.step)


def load_models(
    station: BaseStation, config: NodeConfig, problems: Problems | None
) -> dict[str, Path]:
    """Return their files by slot. With `problems`, one that cannot be used is only reported."""
    sources = {}
    for path in config.models:
        try:
            station.use([*station.predictors, load_predictor(path, config.engine)])
            sources[station.predictors[-1].model.slot] = path
        except StreetnoseError as error:
            if not problems:
                raise
            problems.report(f"the node runs without {path.name}", str(error))
    return sources
