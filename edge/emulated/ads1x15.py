"""An ADS1115 or ADS1015 in single-shot mode, after the register map in TI's data sheets."""

import math
from collections.abc import Callable

from streetnose.edge.emulated.bus import no_answer

_CONVERSION, _CONFIG = 0, 1
_IDLE = 0x8000  # written, it starts a conversion; read, it says that none is running
_FULL_SCALE_VOLTS = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256)
_MULTIPLEXER = ((0, 1), (0, 3), (1, 3), (2, 3), (0, None), (1, None), (2, None), (3, None))


class EmulatedAds1x15:
    """`volts(pin)` gives an input's voltage. While it is NaN, no conversion is acknowledged."""

    def __init__(self, volts: Callable[[int], float], steps: int = 32768) -> None:
        self._volts, self._steps = volts, steps
        self.reset()

    def reset(self) -> None:
        self._registers = [0x0000, 0x8583, 0x8000, 0x7FFF]
        self._pointer = _CONVERSION
        self._converting: int | None = None

    def write(self, data: bytes) -> None:
        if data:
            self._pointer = data[0] & 0b11
        if len(data) < 3 or self._pointer == _CONVERSION:
            return
        word = int.from_bytes(data[1:3])
        if self._pointer == _CONFIG:
            if word & _IDLE:
                self._converting = self._convert(word)
            word = word | _IDLE if self._converting is None else word & ~_IDLE
        self._registers[self._pointer] = word

    def read(self, count: int) -> bytes:
        word = self._registers[self._pointer]
        # A conversion lasts for one poll, so a driver that does not wait gets the old result.
        if self._pointer == _CONFIG and self._converting is not None:
            self._registers[_CONVERSION], self._converting = self._converting, None
            self._registers[_CONFIG] |= _IDLE
        return word.to_bytes(2)[:count].ljust(count, b"\xff")

    def _convert(self, config: int) -> int:
        positive, negative = _MULTIPLEXER[config >> 12 & 0b111]
        volts = self._volts(positive) - (0.0 if negative is None else self._volts(negative))
        if math.isnan(volts):
            raise no_answer()
        steps = self._steps
        code = volts / _FULL_SCALE_VOLTS[config >> 9 & 0b111] * steps
        return round(min(max(code, -steps), steps - 1)) * (32768 // steps) & 0xFFFF
