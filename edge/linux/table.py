"""Read a TOML table strictly: a wrong key, type or choice is an error that names its place."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError

REQUIRED: Any = object()


def quoted(choices: Iterable[Any]) -> dict[str, Any]:
    """Choices by their spelling in TOML."""
    return {f'"{own}"' if isinstance(own, str) else str(own): own for own in choices}


class Table:
    def __init__(self, values: Any, place: str, keys: Sequence[str] | None) -> None:
        """`keys` are those allowed, or None for any."""
        if not isinstance(values, dict):
            raise StreetnoseError(f"`{place}` must be a table, written [{place}]")
        self.values: dict[str, Any] = values
        self._where = f" in [{place}]" if place else ""
        if keys is not None:
            self.allow_only(keys)

    def allow_only(self, keys: Sequence[str]) -> None:
        for key in self.values:
            if key not in keys:
                import difflib  # only now, to spare a running node its memory

                close = difflib.get_close_matches(key.lower(), keys, n=1)
                hint = f"did you mean `{close[0]}`? The" if close else "the"
                raise StreetnoseError(
                    f"unknown key `{key}`{self._where}; {hint} keys are: {', '.join(keys)}"
                )

    def error(self, key: str, problem: str) -> StreetnoseError:
        return StreetnoseError(f"`{key}`{self._where} {problem}")

    def get(self, key: str, default: Any = REQUIRED) -> Any:
        if key not in self.values and default is REQUIRED:
            raise self.error(key, "is missing")
        return self.values.get(key, default)

    def text(self, key: str, default: Any = REQUIRED) -> Any:
        value = self.get(key, default)
        if key in self.values and not (isinstance(value, str) and value and "\0" not in value):
            raise self.error(key, "must be text in quotes, and not empty")
        return value

    def number(self, key: str, default: float = REQUIRED) -> float:
        value = self.get(key, default)
        if type(value) not in (int, float) or not math.isfinite(value):
            raise self.error(key, f"must be a number, not {value!r}")
        return float(value)

    def positive(self, key: str, default: float = REQUIRED) -> float:
        if (value := self.number(key, default)) <= 0:
            raise self.error(key, "must be above zero")
        return value

    def choice(self, key: str, choices: dict[str, Any], default: Any = REQUIRED) -> Any:
        """`choices` maps the spelling shown in an error to the value."""
        value = self.get(key, default)
        given = value.lower() if isinstance(value, str) else value
        for choice in choices.values():
            if given == choice and not isinstance(given, bool):
                return choice
        raise self.error(key, f"must be one of {', '.join(choices)}, not {value!r}")

    def duration(self, key: str, default: str) -> float:
        try:
            return parse_duration(str(self.get(key, default)))
        except StreetnoseError as error:
            raise self.error(key, f"is wrong: {error}") from None
