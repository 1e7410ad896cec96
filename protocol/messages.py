"""What a node publishes: flat JSON, in which a missing number is null."""

import json
import math
import time

from streetnose.protocol.errors import StreetnoseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from streetnose.protocol.model import Model

MESSAGE_VERSION = 1

ENVELOPE = ("version", "node", "outbox", "seq", "time", "clock_synced")


class ReadingWriter:
    """Numbers and encodes one node's readings."""

    def __init__(self, node: str, outbox: str, channels: list[str], models: "list[Model]") -> None:
        own_keys: tuple[str, ...] = ENVELOPE
        for model in models:
            if model.slot + "_model" in own_keys or model.value_name in own_keys:
                raise StreetnoseError(
                    f"the target name {model.slot!r} is taken by another model or field; "
                    + "train under another --target"
                )
            keys = ("uncertainty", "quality", "model") + (("confidence",) if model.classes else ())
            own_keys += (model.value_name,) + tuple(model.slot + "_" + key for key in keys)
        for name in channels:
            if name in own_keys:
                raise StreetnoseError(
                    f"the channel name {name!r} is taken by a field of the reading; "
                    + "rename it in the configuration, and in the log if the model uses it"
                )
        self._keys = own_keys + tuple(channels)
        self._node = node
        self._outbox = outbox
        self._models = models
        self._sequence = 0

    def encode(
        self,
        utc: float,
        synced: bool,
        predictions: list[tuple[float, float, str]],
        channels: list[float],
    ) -> str:
        """A prediction is a value or a class's number, its uncertainty and its quality."""
        self._sequence += 1
        fields: list[Any] = [MESSAGE_VERSION, self._node, self._outbox, self._sequence]
        fields += [format_time(utc), synced]
        for model, (value, uncertainty, quality) in zip(self._models, predictions):
            known = math.isfinite(value)
            fields.append(
                model.classes[int(value)] if model.classes and known else _number(value, 7)
            )
            fields += [_number(uncertainty, 4), quality, model.id]
            fields += [_number(1 - uncertainty, 4)] if model.classes else []
        fields += [_number(channel, 9) for channel in channels]
        return json.dumps(dict(zip(self._keys, fields)))


def encode_health(
    node: str, models: "list[Model]", backlog: int, bus_errors: int, synced: bool
) -> str:
    fields: dict[str, Any] = {"version": MESSAGE_VERSION, "node": node}
    fields.update({model.slot + "_model": model.id for model in models})
    fields.update({"backlog": backlog, "bus_errors": bus_errors, "clock_synced": synced})
    return json.dumps(fields)


def format_time(utc: float) -> str:
    """ISO 8601, to the nearest second."""
    return "{:04d}-{:02d}-{:02d}T{:02d}:{:02d}:{:02d}Z".format(*time.gmtime(round(utc))[:6])


def _number(value: float, digits: int) -> "float | None":
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
