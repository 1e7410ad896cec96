"""node.toml, checked whole before any sensor is opened."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from streetnose.edge.linux.sniff_config import (
    MAX_CHANNELS,
    Pin,
    SniffConfig,
    pins_config,
    sniff_config,
)
from streetnose.edge.linux.table import Table
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import DEFAULT_PREFIX, Topics

MAX_CONFIG_BYTES = 256 * 1024
SHT4X_INPUTS = ("temperature", "humidity")

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ADDRESSES = {"ads1115": (0x48, 0x49, 0x4A, 0x4B), "sht4x": (0x44, 0x45, 0x46)}
_GAINS = {'"2/3"': "2/3"} | {str(gain): gain for gain in (1, 2, 4, 8, 16)}
_CHANNEL_KEYS = ("chip", "input", "address", "scale", "offset")
_KEYS = (
    "node",
    "model",
    "engine",
    "period",
    "sample_every",
    "mqtt",
    "channels",
    "sniff",
    "emulate",
)

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Channel:
    name: str
    chip: str
    address: int
    input: int | str
    gain: float = 1
    scale: float = 1
    offset: float = 0

    def from_measured(self, measured: float) -> float:
        """From what the chip measures (volts, °C or %) to the channel's own unit."""
        return measured * self.scale + self.offset

    def to_measured(self, value: float) -> float:
        return (value - self.offset) / self.scale


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    ca_file: Path | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)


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
class NodeConfig:
    node: str
    models: list[Path]
    engine: str
    period: float
    sample_every: float
    broker: Broker
    topics: Topics
    hardware: Hardware


def by_chip(channels: list[Channel]) -> dict[tuple[str, int], list[Channel]]:
    groups: dict[tuple[str, int], list[Channel]] = {}
    for channel in channels:
        groups.setdefault((channel.chip, channel.address), []).append(channel)
    return groups


def read_config(path: str | Path) -> NodeConfig:
    return _read(path, _node)


def read_hardware(path: str | Path) -> Hardware:
    """All that recording needs, which is no name, model or broker."""
    return _read(path, _hardware)


def read_pins(path: str | Path) -> tuple[list[Pin], list[str], Emulation | None]:
    """The pins and their faults. No other key is checked."""

    def parse(top: dict[str, Any], folder: Path) -> tuple[list[Pin], list[str], Emulation | None]:
        emulation = None
        if "emulate" in top:
            trace = Table(top["emulate"], "emulate", None).text("pins", None)
            emulation = Emulation(folder, 1, None, trace and folder / trace)
        return *pins_config(top.get("sniff", {})), emulation

    return _read(path, parse)


def _read(path: str | Path, parse: Callable[[dict[str, Any], Path], Parsed]) -> Parsed:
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
    mqtt = Table(top.get("mqtt"), "mqtt", ("broker", "prefix", "username", "password", "ca_file"))
    node, models = top.text("node"), [folder / name for name in _model_names(top)]
    period = top.duration("period", "60s")
    if period < 1 or period % 1:
        raise top.error("period", "must be a whole number of seconds")
    sample_every = top.duration("sample_every", "1s")
    if sample_every > period:
        raise top.error("sample_every", "must not be longer than `period`")
    is_onnx = any(model.suffix.lower() == ".onnx" for model in models)
    engines = _quoted(["onnx"] if is_onnx else ["builtin", "onnx"])
    return NodeConfig(
        node=node,
        models=models,
        engine=top.choice("engine", engines, "onnx" if is_onnx else "builtin"),
        period=period,
        sample_every=sample_every,
        broker=_broker(mqtt, folder),
        topics=Topics(node, mqtt.text("prefix", DEFAULT_PREFIX)),
        hardware=_hardware(values, folder),
    )


def _model_names(top: Table) -> list[str]:
    listed = top.get("model")
    if not isinstance(listed, list):
        return [top.text("model")]
    if not listed or (len(listed) > 1 and "sniff" not in top.values):
        raise top.error("model", "must be one file, or with [sniff] a list of files")
    return [Table({"model": name}, "", None).text("model") for name in listed]


def _hardware(values: dict[str, Any], folder: Path) -> Hardware:
    top = Table(values, "", _KEYS)
    channels = _channels(Table(top.get("channels"), "channels", None))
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
    return Hardware(channels, sniff_config(values["sniff"]), _emulation(values, folder))


def _broker(table: Table, folder: Path) -> Broker:
    address = table.text("broker")
    # The address is never repeated in an error, in case a password was put in it.
    wrong = table.error("broker", 'must look like "mqtts://host:8883", or "mqtt://host" for no TLS')
    try:
        url = urlsplit(address if "://" in address else f"mqtts://{address}")
        port = url.port or _DEFAULT_PORTS[url.scheme]
        host = (url.hostname or "").encode("idna").decode()
    except (KeyError, ValueError):
        raise wrong from None
    if url.scheme not in _DEFAULT_PORTS or not host or url.path.strip("/") or url.query:
        raise wrong
    if url.username is not None:
        raise table.error("broker", "must not hold credentials; use `username` and `password`")
    username, password = table.text("username", None), table.text("password", None)
    if password and not username:
        raise table.error("password", "needs a `username`")
    ca_file = table.text("ca_file", None)
    if ca_file and url.scheme == "mqtt":
        raise table.error("ca_file", "has no use with mqtt://, which has no TLS; use mqtts://")
    return Broker(
        host, port, url.scheme == "mqtts", ca_file and folder / ca_file, username, password
    )


def _channels(table: Table) -> list[Channel]:
    channels = [_channel(name, values) for name, values in table.values.items()]
    if not channels:
        raise StreetnoseError("[channels] is empty; add a table such as [channels.temperature]")
    taken: dict[tuple[int, int | str], str] = {}
    for channel in channels:
        first = taken.setdefault((channel.address, channel.input), channel.name)
        if first != channel.name:
            raise StreetnoseError(
                f"the channels `{first}` and `{channel.name}` use the same input of the same chip"
            )
    return channels


def _channel(name: str, values: Any) -> Channel:
    table = Table(values, f"channels.{name}", (*_CHANNEL_KEYS, "gain"))
    chip = table.choice("chip", _quoted(list(_ADDRESSES)))
    if chip == "sht4x":
        table.allow_only(_CHANNEL_KEYS)
    inputs = _quoted(SHT4X_INPUTS) if chip == "sht4x" else {str(pin): pin for pin in range(4)}
    gain = table.choice("gain", _GAINS, 1)
    scale = table.number("scale", 1)
    if scale == 0:
        raise table.error("scale", "must not be zero")
    return Channel(
        name=name,
        chip=chip,
        address=table.choice("address", {hex(a): a for a in _ADDRESSES[chip]}, _ADDRESSES[chip][0]),
        input=table.choice("input", inputs),
        gain=2 / 3 if gain == "2/3" else gain,
        scale=scale,
        offset=table.number("offset", 0),
    )


def _emulation(top: dict[str, Any], folder: Path) -> Emulation | None:
    if "emulate" not in top:
        return None
    values = top["emulate"]
    keys = ("sniffs", "speed", "pins") if "sniff" in top else ("log", "speed", "from")
    table = Table(values, "emulate", keys)
    speed = table.number("speed", 1)
    if speed <= 0:
        raise table.error("speed", "must be above zero")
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


def _quoted(names: Sequence[str]) -> dict[str, Any]:
    return {f'"{name}"': name for name in names}
