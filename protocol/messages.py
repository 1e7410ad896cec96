"""A reading as it is published: flat JSON, in which a missing number is null."""

import json
import math
import time
from collections import OrderedDict

from streetnose.protocol.errors import StreetnoseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from streetnose.protocol.model import Model

MESSAGE_VERSION = 1

ENVELOPE = ("version", "node", "outbox", "seq", "time", "clock_synced")
SATURATED_FIELD = "raw_saturated"
# These come after the models' fields and before the channels.
RAW = ("raw_quality", SATURATED_FIELD)


class Reading:
    """It gets its number from the outbox that takes it. `moment` is on the node's own clock."""

    def __init__(self, moment: float, fields: "dict[str, Any]") -> None:
        self.moment = moment
        self.fields = fields

    def encode(self, outbox: str, seq: int) -> str:
        self.fields["outbox"], self.fields["seq"] = outbox, seq
        return encode(self.fields)


class ReadingWriter:
    """Lays out one node's readings."""

    def __init__(self, node: str, channels: list[str], models: "list[Model]") -> None:
        own_keys: tuple[str, ...] = ENVELOPE
        for model in models:
            keys = ("uncertainty", "quality", "model") + (("confidence",) if model.classes else ())
            keys = (model.value_name,) + tuple(model.slot + "_" + key for key in keys)
            if any(key in own_keys + RAW for key in keys):
                raise StreetnoseError(
                    f"the target name {model.slot!r} is taken by another model or field; "
                    + "train under another --target"
                )
            own_keys += keys
        for name in channels:
            if name in own_keys + RAW:
                raise StreetnoseError(
                    f"the channel name {name!r} is taken by a field of the reading; "
                    + "rename it in the configuration, and in the log if the model uses it"
                )
        self._keys = own_keys + RAW + tuple(channels)
        self._node = node
        self._channels = channels
        self.models = models

    def fields(
        self,
        utc: float,
        synced: bool,
        predictions: list[tuple[float, float, str]],
        quality: str,
        saturated: set[str],
        channels: list[float],
    ) -> "dict[str, Any]":
        """A prediction is a value or a class's number, its uncertainty and its quality."""
        values: list[Any] = [MESSAGE_VERSION, self._node, None, None, format_time(utc), synced]
        for model, (value, uncertainty, own_quality) in zip(self.models, predictions):
            known = math.isfinite(value)
            values.append(
                model.classes[int(value)] if model.classes and known else _number(value, 7)
            )
            values += [_number(uncertainty, 4), own_quality, model.id]
            values += [_number(1 - uncertainty, 4)] if model.classes else []
        values += [quality, "+".join(name for name in self._channels if name in saturated)]
        values += [_number(channel, 9) for channel in channels]
        return OrderedDict(zip(self._keys, values))  # MicroPython's dict keeps no order


def encode(fields: "dict[str, Any]") -> str:
    return json.dumps(fields, separators=(",", ":"))


def format_time(utc: float) -> str:
    """ISO 8601, to the nearest second."""
    return "{:04d}-{:02d}-{:02d}T{:02d}:{:02d}:{:02d}Z".format(*time.gmtime(round(utc))[:6])


def _number(value: float, digits: int) -> "float | None":
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
