"""Durations as people write them, such as "60s" or "1h"."""

from streetnose.protocol.errors import StreetnoseError

_UNITS = (("ms", 0.001), ("s", 1), ("min", 60), ("m", 60), ("h", 3600), ("d", 86400))


def parse_duration(text: str) -> float:
    """Return the seconds in a positive duration."""
    spelled = text.strip().lower()
    for suffix, seconds in _UNITS:
        if spelled.endswith(suffix):
            try:
                duration = float(spelled[: -len(suffix)]) * seconds
            except ValueError:
                break
            if 0.001 <= duration <= 366 * 86400:
                return duration
    raise StreetnoseError(f'{text!r} is not a duration; write it like "500ms", "60s", "5m" or "1h"')


def format_duration(seconds: float) -> str:
    for suffix, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size and seconds % size == 0:
            return f"{seconds / size:g} {suffix}"
    return f"{seconds:g} s"
