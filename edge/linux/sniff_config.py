"""The [sniff] table of node.toml."""

import re
from typing import Any, NamedTuple

from streetnose.edge.core.cycle import Phase
from streetnose.edge.linux.table import Table, quoted
from streetnose.protocol.errors import StreetnoseError

MAX_CHANNELS = 16
MAX_SAMPLES = 36_000  # of a channel in one cycle

_KEYS = ("every", "sample_every", "idle", "pins", "phases")
_SHORTEST_STEP = 0.01
_I2C_PINS = ("D2", "D3")


class Pin(NamedTuple):
    name: str
    board_name: str
    active_high: bool
    safe_on: bool


class SniffConfig(NamedTuple):
    every: float | None  # None is on request only
    step: float
    idle: list[str]
    pins: list[Pin]
    phases: list[Phase]

    @property
    def samples(self) -> int:
        return sum(phase.samples for phase in self.phases)

    @property
    def seconds(self) -> float:
        return self.samples * self.step


def sniff_config(values: Any) -> SniffConfig:
    table, (pins, faults) = Table(values, "sniff", _KEYS), pins_config(values)
    if faults:
        raise StreetnoseError("; ".join(faults))
    step = table.duration("sample_every", "100ms")
    if step < _SHORTEST_STEP:
        raise table.error("sample_every", "must be at least 10ms")
    listed = table.get("phases")
    if not isinstance(listed, list) or not listed:
        raise table.error("phases", "must be one or more tables, each written [[sniff.phases]]")
    phases = [_phase(own, pins, step) for own in listed]
    if len({phase.name for phase in phases}) < len(phases):
        raise table.error("phases", "must each have a name of their own")
    every = table.duration("every", "") if "every" in values else None
    safe = [pin.name for pin in pins if pin.safe_on]
    config = SniffConfig(every, step, _pin_names(table, "idle", pins, safe), pins, phases)
    if not 2 <= config.samples <= MAX_SAMPLES:
        raise table.error("phases", f"must hold 2 to {MAX_SAMPLES} samples, not {config.samples}")
    if every is not None and every < config.seconds - 1e-9:
        raise table.error("every", f"must be at least the cycle's {config.seconds:g} s")
    return config


def pins_config(sniff: Any) -> tuple[list[Pin], list[str]]:
    """The pins that can be read and the others' faults, so that a typo leaves no heater on."""
    listed = Table(Table(sniff, "sniff", None).get("pins", {}), "sniff.pins", None)
    pins: list[Pin] = []
    faults = []
    for name, values in listed.values.items():
        try:
            pins.append(_pin(name, values, pins))
        except StreetnoseError as error:
            faults.append(str(error))
    return pins, faults


def _pin(name: str, values: Any, others: list[Pin]) -> Pin:
    table = Table(values, f"sniff.pins.{name}", ("pin", "active", "safe"))
    board_name = table.text("pin").upper()
    if not re.fullmatch(r"D\d{1,2}", board_name) or board_name in _I2C_PINS:
        raise table.error("pin", 'must be like "D17", for GPIO 17, and not D2 or D3 of I2C')
    if other := next((pin for pin in others if pin.board_name == board_name), None):
        raise StreetnoseError(f"the pins `{other.name}` and `{name}` are both {board_name}")
    active = table.choice("active", quoted(("high", "low")), "high")
    safe = table.choice("safe", quoted(("off", "on")), "off")
    return Pin(name, board_name, active == "high", safe == "on")


def _phase(values: Any, pins: list[Pin], step: float) -> Phase:
    table = Table(values, "sniff.phases", ("name", "duration", "on"))
    name = table.text("name")
    if not re.fullmatch(r"[^\W\d_][\w -]{0,31}", name):
        raise table.error("name", f"must be a letter and up to 31 more or digits, not {name!r}")
    samples = table.duration("duration", table.text("duration")) / step
    if round(samples) < 1 or abs(samples - round(samples)) > 1e-6:
        raise table.error("duration", f"must be a whole number of samples of {step:g} s")
    return Phase(name, round(samples), _pin_names(table, "on", pins, []))


def _pin_names(table: Table, key: str, pins: list[Pin], default: list[str]) -> list[str]:
    listed, known = table.get(key, default), [pin.name for pin in pins]
    if not isinstance(listed, list) or not all(name in known for name in listed):
        raise table.error(key, f"must be a list from [sniff.pins], which has: {', '.join(known)}")
    return listed
