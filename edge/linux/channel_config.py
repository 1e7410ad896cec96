"""The [channels] table of node.toml."""

import re
from typing import Any, NamedTuple

from streetnose.edge.linux.table import Table, quoted
from streetnose.protocol.errors import StreetnoseError


class ChipKind(NamedTuple):
    addresses: tuple[int, ...]  # on I2C, the usual one first; none on SPI
    inputs: tuple[int, ...] | tuple[str, ...]
    steps: int = 0  # of a converter, from 0 V to the end of its range
    pairs: tuple[tuple[int, int], ...] = ()  # the differences that it can take


_ADS_PAIRS = ((0, 1), (0, 3), (1, 3), (2, 3))
CHIPS = {
    "ads1115": ChipKind((0x48, 0x49, 0x4A, 0x4B), (0, 1, 2, 3), 32768, _ADS_PAIRS),
    "ads1015": ChipKind((0x48, 0x49, 0x4A, 0x4B), (0, 1, 2, 3), 2048, _ADS_PAIRS),
    "mcp3008": ChipKind((), tuple(range(8)), 1024, tuple((pin, pin ^ 1) for pin in range(8))),
    "sht4x": ChipKind((0x44, 0x45, 0x46), ("temperature", "humidity")),
    "bme280": ChipKind((0x77, 0x76), ("temperature", "humidity", "pressure")),
}
KERNEL_SELECT = "CE0"

_GAINS = {'"2/3"': "2/3"} | {str(gain): gain for gain in (1, 2, 4, 8, 16)}
_KIND_KEYS = {
    "volts": ("input", "against", "scale", "offset"),
    "resistance": ("input", "load", "supply", "sensor_to", "scale", "offset"),
    "cell": ("working", "auxiliary"),
}
_COLDEST, _HOTTEST = -40, 85  # °C, within the rating of both weather chips
_ELECTRODES = {"working": "_we_mv", "auxiliary": "_aux_mv"}


class Divider(NamedTuple):
    """A sensor in series with a load resistor. The input is where they meet."""

    load: float
    supply: float
    sensor_on_top: bool

    def ohms(self, volts: float) -> float:
        across_load = volts if self.sensor_on_top else self.supply - volts
        return self.load * (self.supply - across_load) / across_load

    def volts(self, ohms: float) -> float:
        across_load = self.supply * self.load / (self.load + max(ohms, 0.0))
        return across_load if self.sensor_on_top else self.supply - across_load


class Channel(NamedTuple):
    name: str
    chip: str
    address: int | str  # on SPI, the pin that selects the chip
    input: int | str
    gain: float = 1
    scale: float = 1
    offset: float = 0
    against: int | None = None
    reference: float = 3.3
    divider: Divider | None = None
    is_electrode: bool = False

    @property
    def place(self) -> str:
        address = hex(self.address) if isinstance(self.address, int) else self.address
        return f"{self.chip} at {address}"

    @property
    def is_gas(self) -> bool:
        return isinstance(self.input, int)

    @property
    def full_volts(self) -> float:
        return 4.096 / self.gain if CHIPS[self.chip].addresses else self.reference

    @property
    def step_volts(self) -> float:
        return self.full_volts / CHIPS[self.chip].steps

    def from_measured(self, measured: float, saturated: bool = False) -> tuple[float, bool]:
        """From what the chip measures (volts, °C, % or hPa) to the channel's own unit."""
        if self.divider:
            # At either rail the resistance is zero or infinite: a short or a broken wire.
            inside = min(max(measured, self.step_volts), self.divider.supply - self.step_volts)
            measured, saturated = self.divider.ohms(inside), saturated or inside != measured
        elif self.input == "temperature":
            saturated = not _COLDEST < measured < _HOTTEST
        return measured * self.scale + self.offset, saturated

    def to_measured(self, value: float) -> float:
        measured = (value - self.offset) / self.scale
        return self.divider.volts(measured) if self.divider else measured


def by_chip(channels: list[Channel]) -> list[list[Channel]]:
    groups: dict[int | str, list[Channel]] = {}
    for channel in channels:
        groups.setdefault(channel.address, []).append(channel)
    return list(groups.values())


def channels_config(values: Any) -> list[Channel]:
    listed = Table(values, "channels", None).values
    channels = [own for name, entry in listed.items() for own in _entry(name, entry)]
    if not channels:
        raise StreetnoseError("[channels] is empty; add a table such as [channels.temperature]")
    taken: dict[object, Channel] = {}
    for own in channels:
        for key, fault in (
            (own.name, "have the same name"),
            ((own.address, frozenset((own.input, own.against))), "use the same input of one chip"),
        ):
            if (first := taken.setdefault(key, own)) is not own:
                raise StreetnoseError(f"the channels `{first.name}` and `{own.name}` {fault}")
    for first, *others in by_chip(channels):
        for own in others:
            if (own.chip, own.reference) != (first.chip, first.reference):
                raise StreetnoseError(
                    f"the channels `{first.name}` and `{own.name}` share the {first.place}, "
                    "so they need the same `chip` and `reference`"
                )
    selects = {own.address for own in channels if isinstance(own.address, str)}
    if len(selects) > 1 and KERNEL_SELECT in selects:
        raise StreetnoseError(
            f"every SPI transfer selects {KERNEL_SELECT}, so with several MCP3008 each needs "
            'a `select` pin such as "D5"'
        )
    return channels


def _entry(name: str, values: Any) -> list[Channel]:
    table = Table(values, f"channels.{name}", None)
    if "chip" not in table.values:
        table.allow_only(("chip", "kind", "address", "gain", *_KIND_KEYS["volts"]))
    chip = table.choice("chip", quoted(CHIPS))
    if not CHIPS[chip].steps:
        table.allow_only(("chip", "input", "address", "scale", "offset"))
        wiring = _wiring(table, name, chip)
        return [_scaled(table, wiring._replace(input=_input(table, chip, "input")))]

    kind = table.choice("kind", quoted(_KIND_KEYS), "volts")
    own_keys = ("address", "gain") if CHIPS[chip].addresses else ("select", "reference")
    allowed = ("chip", "kind", *own_keys, *_KIND_KEYS[kind])
    for key in (key for key in table.values if key not in allowed):
        if kinds := [f'kind = "{own}"' for own, keys in _KIND_KEYS.items() if key in keys]:
            raise table.error(key, f"goes with {' or '.join(kinds)} only")
        if key in ("address", "gain", "select", "reference"):
            raise table.error(key, f"is no setting of an {chip}, which has {', '.join(own_keys)}")
    table.allow_only(allowed)
    wiring = _wiring(table, name, chip)
    if kind == "cell":
        electrode = wiring._replace(scale=1000, is_electrode=True)
        return [
            electrode._replace(name=name + suffix, input=_input(table, chip, key))
            for key, suffix in _ELECTRODES.items()
        ]
    channel = _scaled(table, wiring._replace(input=_input(table, chip, "input")))
    if kind == "resistance":
        on_top = table.choice("sensor_to", quoted(("supply", "ground")), "supply") == "supply"
        divider = Divider(table.positive("load"), table.positive("supply"), on_top)
        return [channel._replace(divider=divider)]
    if "against" in table.values:
        channel = channel._replace(against=_input(table, chip, "against"))
        if (channel.input, channel.against) not in CHIPS[chip].pairs:
            pairs = ", ".join(f"{one} against {other}" for one, other in CHIPS[chip].pairs)
            raise table.error("against", f"is no pair that this chip can take; it has {pairs}")
    return [channel]


def _wiring(table: Table, name: str, chip: str) -> Channel:
    if addresses := CHIPS[chip].addresses:
        address = table.choice("address", {hex(own): own for own in addresses}, addresses[0])
        gain = table.choice("gain", _GAINS, 1)
        return Channel(name, chip, address, 0, gain=2 / 3 if gain == "2/3" else gain)
    select = table.text("select", KERNEL_SELECT).upper()
    # GPIO 2 and 3 are I2C's, and 7 to 11 are SPI's own.
    if not re.fullmatch(rf"{KERNEL_SELECT}|D(?!(?:[23789]|1[01])$)\d{{1,2}}", select):
        raise table.error("select", f'must be "{KERNEL_SELECT}", or a free pin such as "D5"')
    return Channel(name, chip, select, 0, reference=table.positive("reference", 3.3))


def _input(table: Table, chip: str, key: str) -> Any:
    return table.choice(key, quoted(CHIPS[chip].inputs))


def _scaled(table: Table, channel: Channel) -> Channel:
    scale = table.number("scale", 1)
    if scale == 0:
        raise table.error("scale", "must not be zero")
    return channel._replace(scale=scale, offset=table.number("offset", 0))
