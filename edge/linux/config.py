"""node.toml, checked whole before any sensor is opened."""

import math
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from streetnose.edge.linux.broker_config import KEYS as BROKER_KEYS
from streetnose.edge.linux.broker_config import Broker, broker_config
from streetnose.edge.linux.channel_config import Channel, channels_config
from streetnose.edge.linux.sniff_config import (
    MAX_CHANNELS,
    Pin,
    SniffConfig,
    pins_config,
    sniff_config,
)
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


@dataclass(frozen=True)
class Emulation:
    log: Path  # or for a sniff cycle, a folder of sniffs
    speed: float
    start: float | None
    pins: Path | None


@dataclass(frozen=True)
class Hardware:
    channels: list[Channel]
    sniff: SniffConfig | None
    emulation: Emulation | None


@dataclass(frozen=True)
class OutboxConfig:
    root: Path
    keep: float
    replay_rate: float


@dataclass(frozen=True)
class NodeConfig:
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
    def reading_seconds(self) -> float:
        """The least time between two readings on the node's timer."""
        sniff = self.hardware.sniff
        return (sniff.every or sniff.samples * sniff.step) if sniff else self.period

    @property
    def kept_readings(self) -> int:
        return math.ceil(self.outbox.keep / self.reading_seconds)


def read_config(path: str | Path) -> NodeConfig:
    return read_toml(path, _node)


def read_hardware(path: str | Path) -> Hardware:
    """All that recording needs, which is no name, model or broker."""
    return read_toml(path, _hardware)


def read_pins(path: str | Path) -> tuple[list[Pin], list[str], Emulation | None]:
    """The pins and their faults. No other key is checked."""

    def parse(top: dict[str, Any], folder: Path) -> tuple[list[Pin], list[str], Emulation | None]:
        emulation = None
        if "emulate" in top:
            trace = Table(top["emulate"], "emulate", None).text("pins", None)
            emulation = Emulation(folder, 1, None, trace and folder / trace)
        return *pins_config(top.get("sniff", {})), emulation

    return read_toml(path, parse)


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
        hardware=_hardware(values, folder),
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


def _hardware(values: dict[str, Any], folder: Path) -> Hardware:
    top = Table(values, "", _KEYS)
    channels = channels_config(top.get("channels"))
    if "sniff" not in values:
        return Hardware(channels, None, _emulation(values, folder))
    for key in {"period", "sample_every"} & values.keys():
        raise top.error(
            key, "has no use with [sniff], which has its own `every` and `sample_every`"
        )
    if len(channels) > MAX_CHANNELS:
        raise StreetnoseError(f"a sniff cycle takes up to {MAX_CHANNELS} channels")
    for name in {"seconds", "phase"} & {channel.name for channel in channels}:
        raise StreetnoseError(f"the channel name `{name}` is taken by a column of every sniff")
    sniff = sniff_config(values["sniff"])
    for name in {pin.board_name for pin in sniff.pins} & {own.address for own in channels}:
        raise StreetnoseError(f"{name} cannot both select a chip and be one of [sniff.pins]")
    return Hardware(channels, sniff, _emulation(values, folder))


def _emulation(top: dict[str, Any], folder: Path) -> Emulation | None:
    if "emulate" not in top:
        return None
    values = top["emulate"]
    keys = ("sniffs", "speed", "pins") if "sniff" in top else ("log", "speed", "from")
    table = Table(values, "emulate", keys)
    speed = table.positive("speed", 1)
    try:
        start = unix_time(str(values["from"])) if "from" in values else None
    except ValueError:
        raise table.error("from", 'must be a time such as "2020-01-25T06:00:00Z"') from None
    pins = table.text("pins", None)
    return Emulation(folder / table.text(keys[0]), speed, start, pins and folder / pins)


def unix_time(iso: str) -> float:
    """A time with no zone is UTC."""
    moment = datetime.fromisoformat(iso.strip())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
