"""The message by which Home Assistant finds a node."""

import hashlib
import json
import re
from typing import Any

from streetnose.edge.linux.channel_config import Channel
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.names import spelled, title_of
from streetnose.protocol.model import Model
from streetnose.protocol.topics import Topics

# Older releases refuse an entity of such a class in any other unit.
_GAS_CLASSES = {
    ("no2", "ugm3"): "nitrogen_dioxide",
    ("no", "ugm3"): "nitrogen_monoxide",
    ("o3", "ugm3"): "ozone",
    ("so2", "ugm3"): "sulphur_dioxide",
    ("co", "ppm"): "carbon_monoxide",
    ("co2", "ppm"): "carbon_dioxide",
}
_WEATHER_UNITS: dict[int | str, str] = {"temperature": "°C", "humidity": "%", "pressure": "hPa"}
_PERIODS_TO_EXPIRY = 3


def discovery_topic(discovery_prefix: str, topics: Topics) -> str:
    return f"{discovery_prefix}/device/{_device_id(topics)}/config"


def discovery(config: NodeConfig, models: list[Model]) -> dict[str, Any]:
    """It reads `state`: Home Assistant stamps a value as it arrives, so it must see no backlog."""
    entities = {"raw_quality": _text("Sensor quality", "raw_quality")}
    for model in models:
        quality = f"{model.slot}_quality"
        entities[model.value_name] = _prediction(model, quality)
        entities[quality] = _text(f"{title_of(model.slot)} quality", quality)
    entities |= {own.name: _channel(own) for own in config.hardware.channels}
    device = _device_id(config.topics)
    shared: dict[str, Any] = {"platform": "sensor"}
    if not config.hardware.sniff:
        shared["expire_after"] = max(_PERIODS_TO_EXPIRY * config.period, 60)
    return {
        "device": {"identifiers": [device], "name": config.node, "model": "streetnose"},
        "origin": {"name": "streetnose"},
        "state_topic": config.topics.state,
        "availability_topic": config.topics.status,
        "components": {
            _identifier(key): shared | {"unique_id": f"{device}_{_identifier(key)}"} | entity
            for key, entity in entities.items()
        },
    }


def _prediction(model: Model, quality: str) -> dict[str, Any]:
    """A number from a stuck or saturated sensor means nothing, and would enter the statistics."""
    value, flags = _field(model.value_name), _field(quality)
    shown = f"none if 'stuck' in {flags} or 'saturated' in {flags} else {value}"
    entity = {"name": title_of(model.slot), "value_template": f"{{{{ {shown} }}}}"}
    if not model.classes:
        entity["state_class"] = "measurement"
        if model.unit:
            entity["unit_of_measurement"] = spelled(model.unit)
        if device_class := _GAS_CLASSES.get((model.slot, model.unit or "")):
            entity["device_class"] = device_class
    return entity


def _channel(channel: Channel) -> dict[str, Any]:
    entity = _text(channel.name, channel.name) | {"state_class": "measurement"}
    if channel.input in _WEATHER_UNITS and (channel.scale, channel.offset) == (1, 0):
        unit = _WEATHER_UNITS[channel.input]
        return entity | {"device_class": channel.input, "unit_of_measurement": unit}
    if channel.is_electrode or (channel.divider and (channel.scale, channel.offset) == (1, 0)):
        entity["unit_of_measurement"] = "mV" if channel.is_electrode else "Ω"
    return entity | {"entity_category": "diagnostic"}


def _text(name: str, key: str) -> dict[str, Any]:
    return {"name": name, "value_template": f"{{{{ {_field(key)} }}}}"}


def _field(key: str) -> str:
    """Inside a quoted string, no name can become part of the template."""
    return f"value_json[{json.dumps(key, ensure_ascii=False)}]"


def _device_id(topics: Topics) -> str:
    return f"{_identifier(topics.prefix)}_{_identifier(topics.node)}"


def _identifier(name: str) -> str:
    """Only these characters may be in an id. A digest keeps apart what they would merge."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
