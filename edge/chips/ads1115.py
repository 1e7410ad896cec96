"""One input of an ADS1115 converter."""

from typing import Any

from adafruit_ads1x15.ads1115 import ADS1115
from adafruit_ads1x15.analog_in import AnalogIn

from streetnose.edge.linux.config import Channel

_LOWEST_CODE, _HIGHEST_CODE = -32768, 32767
_RATES = (128, 250, 475, 860)  # conversions a second; a faster one is noisier
_CONVERTING = 0.35  # of the time; I2C at 100 kHz takes about as much again


def data_rate(inputs: int, seconds: float) -> int:
    """The slowest at which so many inputs are read in time. At 128, 16 would take 125 ms."""
    return next((rate for rate in _RATES if inputs / rate <= _CONVERTING * seconds), _RATES[-1])


class Ads1115Input:
    """Single-shot, so each read sets its own input and gain, also after the chip has reset."""

    def __init__(self, bus: Any, rate: int, channel: Channel) -> None:
        self.channels = [channel.name]
        self._channel = channel
        chip = ADS1115(bus, gain=channel.gain, data_rate=rate, address=channel.address)
        self._input = AnalogIn(chip, channel.input)

    def read(self) -> list[tuple[float, bool]]:
        code = self._input.value
        value = self._channel.from_measured(self._input.convert_to_voltage(code))
        return [(value, code in (_LOWEST_CODE, _HIGHEST_CODE))]
