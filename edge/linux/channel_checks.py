"""The part of `doctor` that reads the sensors."""

import threading
from collections.abc import Iterator

from streetnose.edge.core import plain_ops
from streetnose.edge.core.engine import Engine
from streetnose.edge.core.predictor import check_row
from streetnose.edge.core.quality import RANGE_MARGIN, SNIFF_RANGE_MARGIN
from streetnose.edge.emulated.sniff_replay import SniffReplay
from streetnose.edge.linux.channel_config import CHIPS, Channel, by_chip
from streetnose.edge.linux.findings import FAIL, OK, WARN, Finding
from streetnose.edge.linux.hardware_config import Hardware
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.rig import open_rig
from streetnose.edge.linux.sensors import GuardedSensor, SensorBank, open_sensors
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model

_SAMPLES = 5
_CELL_MV_A_PPB = 0.25  # an Alphasense B4 on its board
_UNPOWERED_MV = 5
_COARSE_PPB = 2.0
_COARSE_SHARE = 0.01  # of a resistance


def check_channels(hardware: Hardware, models: list[Model]) -> Iterator[Finding]:
    named = {own.name: own for own in hardware.channels}
    try:
        rig = open_rig(hardware, threading.Event())
        if isinstance(rig.clock, SniffReplay):
            rig.clock.begin_next()
        rig.clock.sleep_until(rig.clock.now())
        with open_sensors(rig.open_bus, hardware.channels, 1, rig.clock.now, Problems()) as bank:
            places = ", ".join(own[0].place for own in by_chip(hardware.channels))
            yield Finding(OK, "bus", f"{'emulated' if hardware.emulation else 'open'}: {places}")
            for sensor in bank.sensors:
                yield from _check(bank, sensor, named, models)
    except StreetnoseError as error:
        yield Finding(FAIL, "bus", str(error))


def _check(
    bank: SensorBank, sensor: GuardedSensor, named: dict[str, Channel], models: list[Model]
) -> Iterator[Finding]:
    try:
        samples = [bank.read(sensor) for _ in range(_SAMPLES)]
    except OSError as error:
        yield from (Finding(FAIL, f"channel {name}", str(error)) for name in sensor.channels)
        return
    for name, own in zip(sensor.channels, zip(*samples, strict=True), strict=True):
        channel, subject = named[name], f"channel {name}"
        value = sum(sample for sample, _ in own) / _SAMPLES
        if any(saturated for _, saturated in own):
            yield Finding(FAIL, subject, f"it reads {value:.6g}, {_saturation_cure(channel)}")
            continue
        using = [model for model in models if name in model.channels]
        odd = next(filter(None, (_outside(model, name, value) for model in using)), "")
        if channel.is_electrode and abs(value) < _UNPOWERED_MV:
            odd = ", where a cell's board gives hundreds of mV; check its wires and supply"
        yield Finding(WARN if odd else OK, subject, f"it reads {value:.6g}{odd}")
        if channel.is_gas:
            yield _resolution(channel, value, using)


def _saturation_cure(channel: Channel) -> str:
    if not channel.is_gas:
        return "which no air can be; replace the chip"
    if channel.divider:
        return "at the end of its range; check the divider's wires, `supply` and `load`"
    if channel.chip == "mcp3008":
        return "at the end of its range; check the wires of the sensor and of the chip"
    return f"which is saturated at ±{channel.full_volts:g} V; check the wire, or lower its `gain`"


def _outside(model: Model, name: str, value: float) -> str:
    trained = model.header["channels"][model.channels.index(name)]
    low, high = trained["low"], trained["high"]
    margin = (high - low) * (SNIFF_RANGE_MARGIN if model.instants else RANGE_MARGIN)
    if low - margin <= value <= high + margin:
        return ""
    return (
        f", but the model for {model.slot} knows {low:.4g} to {high:.4g}; "
        "check `input`, `scale` and `offset`, and that the sensor is warm"
    )


def _resolution(channel: Channel, value: float, models: list[Model]) -> Finding:
    volts = channel.to_measured(value)
    step = abs(channel.from_measured(volts + channel.step_volts)[0] - value)
    text, is_coarse = f"one step is {step:.2g}", False
    if channel.divider:
        share = step / abs(channel.scale) / channel.divider.ohms(volts)
        text, is_coarse = f"one step is {share:.2%} of the resistance", share > _COARSE_SHARE
    elif channel.is_electrode:
        text += f" mV, or about {step / _CELL_MV_A_PPB:.2g} ppb of a usual cell"
        is_coarse = step / _CELL_MV_A_PPB > _COARSE_PPB
    for model in (own for own in models if own.chains and not own.instants):
        effect, uncertainty = _effect(model, channel.name, step)
        text += f"; it moves {model.value_name} by {effect:.2g}, against ±{uncertainty:.2g}"
        is_coarse = is_coarse or effect > uncertainty
    if is_coarse:
        text += f"; that is coarse, so {_resolution_cure(channel, volts)}"
    return Finding(WARN if is_coarse else OK, f"resolution of {channel.name}", text)


def _effect(model: Model, name: str, step: float) -> tuple[float, float]:
    """Of one step on the prediction for a row from training, and that row's uncertainty."""
    engine, row = Engine(model, plain_ops), check_row(model.header["checks"][0], 1)
    moved = [x + step * (own == name) for x, own in zip(row, model.channels, strict=True)]
    fresh = [[0.0] * engine.state_size]
    before, after = (engine.step([own], [[0.0]], fresh)[0][0] for own in (row, moved))
    return abs(after[0] - before[0]), before[1]


def _resolution_cure(channel: Channel, volts: float) -> str:
    cures = []
    if channel.divider:
        cures.append(f"fit a load near {channel.divider.ohms(volts):.2g} ohms")
    if CHIPS[channel.chip].addresses and channel.gain < 16 and abs(volts) < channel.full_volts / 3:
        cures.append("raise its `gain`")
    if channel.chip != "ads1115" or not cures:
        cures.append("use an ads1115" if channel.chip != "ads1115" else "amplify the signal")
    return " or ".join(cures)
