"""node.toml, checked whole before any sensor is opened."""

import math
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from streetnose.edge.linux.broker_config import KEYS as BROKER_KEYS
from streetnose.edge.linux.broker_config import Broker, broker_config
from streetnose.edge.linux.hardware_config import Emulation, Hardware, hardware_config, pins_alone
from streetnose.edge.linux.sniff_config import Pin
from streetnose.edge.linux.table import Table, quoted
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.release import is_hex
from streetnose.protocol.topics import DEFAULT_PREFIX, Topics, check_prefix

MAX_CONFIG_BYTES = 256 * 1024

_KEYS = (
    "node",
    "model",
    "engine",
    "period",
    "sample_every",
    "mqtt",
    "outbox",
    "updates",
    "channels",
    "sniff",
    "emulate",
)

Parsed = TypeVar("Parsed")


class OutboxConfig(NamedTuple):
    root: Path
    keep: float
    replay_rate: float


class NodeConfig(NamedTuple):
    node: str
    models: list[Path]
    engine: str | None  # None is by each file's suffix
    period: int
    sample_every: float
    broker: Broker
    topics: Topics
    home_assistant: str | None  # its discovery prefix
    outbox: OutboxConfig
    public_key: str | None
    hardware: Hardware

    @property
    def state_folder(self) -> Path:
        """A replay has its own, so that its readings can never pass for real ones."""
        return self.outbox.root / f"{'replay' if self.hardware.emulation else 'node'}-{self.node}"

    @property
    def models_folder(self) -> Path:
        """For the models that were deployed."""
        return self.state_folder / "models"

    @property
    def reading_seconds(self) -> float:
        """The least time between two readings on the node's timer."""
        sniff = self.hardware.sniff
        return (sniff.every or sniff.seconds) if sniff else self.period

    @property
    def kept_readings(self) -> int:
        return math.ceil(self.outbox.keep / self.reading_seconds)


def read_config(path: str | Path) -> NodeConfig:
    return read_toml(path, _node)


def read_hardware(path: str | Path) -> Hardware:
    """All that recording needs, which is no name, model or broker."""
    return read_toml(path, lambda values, folder: hardware_config(Table(values, "", _KEYS), folder))


def read_pins(path: str | Path) -> tuple[list[Pin], list[str], Emulation | None]:
    return read_toml(path, pins_alone)


def read_toml(path: str | Path, parse: Callable[[dict[str, Any], Path], Parsed]) -> Parsed:
    """Paths inside the file count from its own folder."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise StreetnoseError(f"the file is over the limit of {MAX_CONFIG_BYTES} bytes")
        return parse(tomllib.loads(content.decode("utf-8-sig")), path.parent)
    except OSError as error:
        raise StreetnoseError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StreetnoseError(f"{path} is not UTF-8 text, as TOML must be; save it so") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StreetnoseError(f"{path} is not valid TOML: {error}") from None
    except StreetnoseError as error:
        raise StreetnoseError(f"{path}: {error}") from None


def _node(values: dict[str, Any], folder: Path) -> NodeConfig:
    top = Table(values, "", _KEYS)
    mqtt = Table(top.get("mqtt"), "mqtt", (*BROKER_KEYS, "prefix", "home_assistant"))
    node, models = top.text("node"), [folder / name for name in _model_names(top)]
    period = top.duration("period", "60s")
    if period < 1 or period % 1:
        raise top.error("period", "must be a whole number of seconds")
    sample_every = top.duration("sample_every", "1s")
    if sample_every > period:
        raise top.error("sample_every", "must not be longer than `period`")
    is_onnx = any(model.suffix.lower() == ".onnx" for model in models)
    engines = quoted(["onnx"] if is_onnx else ["builtin", "onnx"])
    return NodeConfig(
        node=node,
        models=models,
        engine=top.choice("engine", engines) if "engine" in values else None,
        period=int(period),
        sample_every=sample_every,
        broker=broker_config(mqtt, folder),
        topics=Topics(node, mqtt.text("prefix", DEFAULT_PREFIX)),
        home_assistant=_discovery_prefix(mqtt),
        outbox=_outbox(top.get("outbox", {}), folder),
        public_key=_public_key(values),
        hardware=hardware_config(top, folder),
    )


def _model_names(top: Table) -> list[str]:
    listed = top.get("model", [])
    names = listed if isinstance(listed, list) else [listed]
    return [Table({"model": name}, "", None).text("model") for name in names]


def _discovery_prefix(mqtt: Table) -> str | None:
    wanted = mqtt.get("home_assistant", True)
    if isinstance(wanted, bool):
        return "homeassistant" if wanted else None
    return check_prefix(mqtt.text("home_assistant"))


def _public_key(top: dict[str, Any]) -> str | None:
    if "updates" not in top:
        return None
    table = Table(top["updates"], "updates", ("public_key",))
    key: str = table.text("public_key").strip().lower()
    if not is_hex(key, 64):
        raise table.error("public_key", "must be the 64 digits that `streetnose keygen` printed")
    return key


def _outbox(values: Any, folder: Path) -> OutboxConfig:
    table = Table(values, "outbox", ("folder", "keep", "replay_rate"))
    rate = table.number("replay_rate", 100)
    if rate < 1:
        raise table.error("replay_rate", "must be at least 1 reading a second")
    return OutboxConfig(folder / table.text("folder", "state"), table.duration("keep", "30d"), rate)
