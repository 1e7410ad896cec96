"""An SHT4x, after the commands in Sensirion's data sheet."""

from collections.abc import Callable

from streetnose.edge.emulated.bus import no_answer

_MEASURE = (0xFD, 0xF6, 0xE0)  # at high, medium and low precision
_SOFT_RESET = 0x94


class EmulatedSht4x:
    """`weather()` gives °C and % RH. Beyond its range, no measurement is acknowledged."""

    def __init__(self, weather: Callable[[], tuple[float, float]]) -> None:
        self._weather = weather
        self._answer = b""

    def write(self, data: bytes) -> None:
        self._answer = b""
        if not data or data[0] == _SOFT_RESET:
            return
        celsius, humidity = self._weather()
        if data[0] not in _MEASURE or not (-45 <= celsius <= 130 and -6 <= humidity <= 119):
            raise no_answer()
        self._answer = _word((celsius + 45) / 175) + _word((humidity + 6) / 125)

    def read(self, count: int) -> bytes:
        answer, self._answer = self._answer, b""
        if not answer:
            raise no_answer()
        return answer[:count].ljust(count, b"\xff")


def _word(share_of_range: float) -> bytes:
    word = round(share_of_range * 65535).to_bytes(2)
    return word + bytes([crc8(word)])


def crc8(data: bytes) -> int:
    """The remainder after division by x⁸ + x⁵ + x⁴ + 1, starting from 0xFF."""
    remainder = 0xFF
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder <<= 1
            if remainder & 0x100:
                remainder ^= 0x131
    return remainder
