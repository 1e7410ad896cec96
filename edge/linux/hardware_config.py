"""The tables of node.toml that describe hardware: [channels], [sniff] and [emulate] together."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from streetnose.edge.linux.channel_config import Channel, channels_config
from streetnose.edge.linux.sniff_config import (
    MAX_CHANNELS,
    Pin,
    SniffConfig,
    pins_config,
    sniff_config,
)
from streetnose.edge.linux.table import Table
from streetnose.protocol.errors import StreetnoseError


class Emulation(NamedTuple):
    log: Path  # or for a sniff cycle, a folder of sniffs
    speed: float
    start: float | None
    pins: Path | None


class Hardware(NamedTuple):
    channels: list[Channel]
    sniff: SniffConfig | None
    emulation: Emulation | None

    @property
    def is_on_request(self) -> bool:
        return bool(self.sniff and not self.sniff.every)


def hardware_config(top: Table, folder: Path) -> Hardware:
    values, channels = top.values, channels_config(top.get("channels"))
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


def pins_alone(top: dict[str, Any], folder: Path) -> tuple[list[Pin], list[str], Emulation | None]:
    """The pins and their faults. No other key is checked."""
    emulation = None
    if "emulate" in top:
        trace = Table(top["emulate"], "emulate", None).text("pins", None)
        emulation = Emulation(folder, 1, None, trace and folder / trace)
    return *pins_config(top.get("sniff", {})), emulation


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
