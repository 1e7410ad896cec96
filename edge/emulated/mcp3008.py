"""An MCP3008 with its own SPI bus, after the serial protocol in Microchip's data sheet."""

import math
from collections.abc import Callable


class EmulatedMcp3008:
    """`volts(pin)` gives an input's voltage. While it is NaN, the data line rests high."""

    def __init__(self, volts: Callable[[int], float], reference: float = 3.3) -> None:
        self._volts, self._reference = volts, reference

    def try_lock(self) -> bool:
        return True

    def configure(self, **_: int) -> None:
        pass

    def write_readinto(self, sent: bytearray, received: bytearray) -> None:
        received[:] = b"\xff" * len(received)
        single_ended, pin = sent[1] >> 7, sent[1] >> 4 & 0b111
        volts = self._volts(pin) - (0.0 if single_ended else self._volts(pin ^ 1))
        if sent[0] == 1 and not math.isnan(volts):
            code = round(min(max(1024 * volts / self._reference, 0), 1023))
            # The line floats until the null bit, which comes just before the ten of the result.
            received[1:] = (0xF800 | code).to_bytes(2)
