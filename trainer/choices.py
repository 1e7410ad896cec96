"""Refuse an option that names nothing known, or that would be ignored."""

from collections.abc import Collection, Mapping
from itertools import islice

from streetnose.protocol.errors import StreetnoseError

_LISTED = 12


def check_choice(option: str, given: str, choices: Collection[str]) -> str:
    if given not in choices:
        raise StreetnoseError(
            f"unknown {option} {given!r}; the {option}s are: {', '.join(choices)}"
        )
    return given


def refuse_options(options: Mapping[str, object], shape: str) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise StreetnoseError(f"--{name} does not apply to {shape}; leave it out")


def some_of(names: Collection[str], separator: str = ", ") -> str:
    """As many as a message can bear."""
    more = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
    return separator.join(islice(names, _LISTED)) + more or "none"
