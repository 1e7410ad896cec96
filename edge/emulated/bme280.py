"""A BME280 in forced mode, after the registers and formulas in Bosch's data sheet."""

import math
import struct
from bisect import bisect_left
from collections.abc import Callable

from streetnose.edge.emulated.bus import no_answer

_ID, _RESET, _HUMIDITY_CONTROL, _STATUS, _CONTROL, _DATA = 0xD0, 0xE0, 0xF2, 0xF3, 0xF4, 0xF7
_MEASURING = 0x08
_NO_DATA = b"\x80\0\0\x80\0\0\x80\0"
# Trimming values of a usual size.
_T = (27504, 26435, -1000)
_P = (36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
_H = (75, 362, 0, 313, 50, 30)


class EmulatedBme280:
    """`weather()` gives °C, % RH and hPa. While one is NaN, no measurement is acknowledged."""

    def __init__(self, weather: Callable[[], tuple[float, float, float]]) -> None:
        self._weather = weather
        self._pointer = 0
        self.reset()

    def reset(self) -> None:
        self._measured = b""
        self._registers = registers = bytearray(256)
        registers[_ID], registers[_DATA : _DATA + 8] = 0x60, _NO_DATA
        registers[0x88:0xA0], registers[0xA1] = struct.pack("<HhhH8h", *_T, *_P), _H[0]
        nibbles = (_H[3] >> 4, _H[3] & 15 | (_H[4] & 15) << 4, _H[4] >> 4)
        registers[0xE1:0xE8] = struct.pack("<hBbBbb", _H[1], _H[2], *nibbles, _H[5])

    def write(self, data: bytes) -> None:
        if data:
            self._pointer = data[0]
        if data == bytes([_RESET, 0xB6]):
            self.reset()
        elif len(data) == 2:
            self._registers[data[0]] = data[1]
            if data[0] == _CONTROL and data[1] & 0b11:
                self._measured = self._measure()
                self._registers[_STATUS] = _MEASURING

    def read(self, count: int) -> bytes:
        content = bytes(self._registers[self._pointer : self._pointer + count])
        # A measurement lasts for one poll, so a driver that does not wait gets the old result.
        if self._pointer == _STATUS and self._measured:
            self._registers[_DATA : _DATA + 8], self._measured = self._measured, b""
            self._registers[_STATUS] = 0
        return content

    def _measure(self) -> bytes:
        celsius, humidity, hectopascals = weather = self._weather()
        if math.isnan(sum(weather)):
            raise no_answer()
        fine = 5120 * celsius
        pressure = _code(lambda code: -_pascals(code, fine), -100 * hectopascals, 20)
        data = (pressure << 4).to_bytes(3) + (_code(_fine, fine, 20) << 4).to_bytes(3)
        if not self._registers[_HUMIDITY_CONTROL]:
            return data + _NO_DATA[6:]
        return data + _code(lambda code: _percent(code, fine), humidity, 16).to_bytes(2)


def _code(rising: Callable[[int], float], value: float, bits: int) -> int:
    return bisect_left(range(2**bits - 1), value, key=rising)


def _fine(code: int) -> float:
    x = code / 131072 - _T[0] / 8192
    return 8 * x * _T[1] + x * x * _T[2]


def _pascals(code: int, fine: float) -> float:
    t = fine / 2 - 64000
    offset = (t * t * _P[5] / 32768 + 2 * t * _P[4]) / 4 + 65536 * _P[3]
    gain = _P[0] * (1 + (_P[2] * t * t / 2**19 + _P[1] * t) / 2**34)
    p = (2**20 - code - offset / 4096) * 6250 / gain
    return p + (_P[8] * p * p / 2**31 + _P[7] * p / 32768 + _P[6]) / 16


def _percent(code: int, fine: float) -> float:
    t = fine - 76800
    gain = _H[1] / 65536 * (1 + _H[5] / 2**26 * t * (1 + _H[2] / 2**26 * t))
    h = (code - 64 * _H[3] - _H[4] / 16384 * t) * gain
    return h * (1 - _H[0] * h / 2**19)
