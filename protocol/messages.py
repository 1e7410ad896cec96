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

_ENVELOPE = ("version", "node", "outbox", "seq", "time", "clock_synced")


class ReadingWriter:
    """Numbers and encodes one node's readings."""

    def __init__(self, node: str, outbox: str, channels: list[str], model: "Model") -> None:
        slot_keys = tuple(model.slot + "_" + key for key in ("uncertainty", "quality", "model"))
        own_keys = _ENVELOPE + (model.value_name,) + slot_keys
        for name in channels:
            if name in own_keys:
                raise StreetnoseError(
                    f"the channel name {name!r} is taken by a field of the reading; "
                    + "rename it in the configuration, and in the log if the model uses it"
                )
        self._keys = own_keys + tuple(channels)
        self._node = node
        self._outbox = outbox
        self._model_id = model.id
        self._sequence = 0

    def encode(
        self, utc: float, synced: bool, prediction: tuple[float, float, str], channels: list[float]
    ) -> str:
        value, uncertainty, quality = prediction
        self._sequence += 1
        fields: list[Any] = [MESSAGE_VERSION, self._node, self._outbox, self._sequence]
        fields += [format_time(utc), synced, _number(value, 7), _number(uncertainty, 4)]
        fields += [quality, self._model_id] + [_number(channel, 9) for channel in channels]
        return json.dumps(dict(zip(self._keys, fields)))


def encode_health(node: str, model: "Model", backlog: int, bus_errors: int, synced: bool) -> str:
    return json.dumps(
        {
            "version": MESSAGE_VERSION,
            "node": node,
            model.slot + "_model": model.id,
            "backlog": backlog,
            "bus_errors": bus_errors,
            "clock_synced": synced,
        }
    )


def format_time(utc: float) -> str:
    """ISO 8601, to the nearest second."""
    return "{:04d}-{:02d}-{:02d}T{:02d}:{:02d}:{:02d}Z".format(*time.gmtime(round(utc))[:6])


def _number(value: float, digits: int) -> "float | None":
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
