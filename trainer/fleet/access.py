"""How the host reaches the nodes' broker."""

from pathlib import Path
from typing import Any, NamedTuple

from streetnose.edge.linux.broker_config import KEYS, Broker, broker_config
from streetnose.edge.linux.config import read_toml
from streetnose.edge.linux.table import Table
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import DEFAULT_PREFIX, check_prefix


class Access(NamedTuple):
    broker: Broker
    prefix: str


def access(broker: str | None = None, config: str | Path | None = None, **settings: Any) -> Access:
    """The settings are the keys of node.toml's [mqtt]. They override those in `config`."""
    given = {
        key: str(Path(value).absolute() if key.endswith("_file") else value)
        for key, value in (settings | {"broker": broker}).items()
        if value is not None
    }

    def parse(top: dict[str, Any], folder: Path) -> Access:
        stored = Table(top.get("mqtt", {}), "mqtt", None).values
        table = Table(stored | given, "mqtt" * bool(top), (*KEYS, "prefix", "home_assistant"))
        return Access(
            broker_config(table, folder), check_prefix(table.text("prefix", DEFAULT_PREFIX))
        )

    if not (broker or config):
        raise StreetnoseError("name the broker with --broker, or a file with [mqtt] with --config")
    return read_toml(config, parse) if config else parse({}, Path())
