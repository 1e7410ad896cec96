"""The valves, pumps and heaters of a sniff cycle."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from streetnose.edge.emulated.pins import EmulatedPin
from streetnose.edge.linux.hardware_config import Emulation
from streetnose.edge.linux.sniff_config import Pin
from streetnose.protocol.errors import StreetnoseError

# From a pin to something with the methods of Blinka's DigitalInOut.
Opener = Callable[[Pin], Any]
Switch = Callable[[Collection[str]], None]


def pin_opener(emulation: Emulation | None, now: Callable[[], float]) -> Opener:
    if emulation is None:
        return _open_board_pin
    return lambda pin: EmulatedPin(pin.board_name, emulation.pins, now)


def _open_board_pin(pin: Pin) -> Any:
    import board
    import digitalio

    return digitalio.DigitalInOut(getattr(board, pin.board_name))


@contextmanager
def switched(pins: list[Pin], opener: Opener) -> Iterator[Switch]:
    """The pins are in their safe state at the start and at the end, whatever happens between.

    One pin's failure does not keep the others from it.
    """
    lines: dict[Pin, Any] = {}

    def start(pin: Pin) -> None:
        lines[pin] = opener(pin)
        lines[pin].switch_to_output(pin.safe_on == pin.active_high)

    def turn(pin: Pin, on: bool) -> None:
        lines[pin].value = on == pin.active_high

    def switch(on: Collection[str]) -> None:
        # Off before on, so that two valves are never open together in passing.
        _for_each(sorted(pins, key=lambda pin: pin.name in on), lambda p: turn(p, p.name in on))

    try:
        _for_each(pins, start)
        yield switch
    finally:
        try:
            _for_each(list(lines), lambda pin: turn(pin, pin.safe_on))
        finally:
            _for_each(list(lines), lambda pin: lines[pin].deinit())


def _for_each(pins: list[Pin], action: Callable[[Pin], object]) -> None:
    faults = []
    for pin in pins:
        try:
            action(pin)
        except Exception as error:  # Blinka raises a different type for each kind of machine
            faults.append(f"`{pin.name}` on {pin.board_name} ({str(error).strip()})")
    if faults:
        raise StreetnoseError(
            f"cannot set the pin {', '.join(faults)}. On a Pi, join the gpio group and stop any "
            "other program that holds it; without hardware, add an [emulate] table"
        )
