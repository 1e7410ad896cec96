"""Output pins that write each change of their level to a file."""

from collections.abc import Callable
from pathlib import Path


class EmulatedPin:
    """It has the methods of Blinka's DigitalInOut. A line is the seconds, the pin and 1 or 0."""

    def __init__(self, name: str, trace: Path | None, now: Callable[[], float]) -> None:
        self._name, self._trace, self._now = name, trace, now
        self._level: bool | None = None

    def switch_to_output(self, value: bool) -> None:
        self.value = value

    @property
    def value(self) -> bool:
        return bool(self._level)

    @value.setter
    def value(self, level: bool) -> None:
        if self._trace and level != self._level:
            with self._trace.open("a") as file:
                file.write(f"{self._now():.3f},{self._name},{level:d}\n")
        self._level = level

    def deinit(self) -> None:
        pass
