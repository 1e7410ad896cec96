"""Which fields of a reading are whose."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from streetnose.protocol.messages import ENVELOPE, RAW

# A value with one of these is no measurement of the air.
SPOILING = ("missing", "stuck", "saturated", "warming_up")


class Slot(NamedTuple):
    """The names of one model's fields."""

    target: str
    value: str
    uncertainty: str
    quality: str
    model: str
    confidence: str | None

    @property
    def unit(self) -> str:
        return self.value.removeprefix(self.target).strip("_").removeprefix("value")


def slots_of(fields: Sequence[str]) -> list[Slot]:
    own, slots = fields[: fields.index(RAW[0])] if RAW[0] in fields else fields, []
    for place, key in enumerate(own[1:]):
        target = key.removesuffix("_uncertainty")
        quality, model, confidence = (
            f"{target}_{end}" for end in ("quality", "model", "confidence")
        )
        if target != key and quality in own and model in own:
            slots.append(
                Slot(
                    target,
                    own[place],
                    key,
                    quality,
                    model,
                    confidence * (confidence in own) or None,
                )
            )
    return slots


def channels_of(fields: Sequence[str]) -> list[str]:
    if RAW[-1] in fields:
        return list(fields[fields.index(RAW[-1]) + 1 :])
    others = {*ENVELOPE, *RAW, *(name for slot in slots_of(fields) for name in slot[1:])}
    return [name for name in fields if name not in others]


@lru_cache(256)
def is_usable(quality: Any) -> bool:
    """A value that is only out of range counts, or means would miss the worst episodes."""
    return isinstance(quality, str) and not any(own in quality for own in SPOILING)
