"""Refuse an option that names nothing known, or that would be ignored."""

from collections.abc import Collection, Mapping

from streetnose.protocol.errors import StreetnoseError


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
