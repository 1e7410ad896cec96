"""What the ADS1115 and the ADS1015 share."""

from typing import Any

from adafruit_ads1x15.analog_in import AnalogIn

from streetnose.edge.linux.channel_config import CHIPS, Channel


class Ads1x15Input:
    """Single-shot, so each read sets its own input and gain, also after the chip has reset."""

    chip_type: Any
    rates: tuple[int, ...]  # conversions a second; a faster one is noisier

    def __init__(self, bus: Any, channels: list[Channel], rate: float) -> None:
        (self._channel,) = (own,) = channels
        self.channels = [own.name]
        rate = next((offered for offered in self.rates if offered >= rate), self.rates[-1])
        chip = self.chip_type(bus, gain=own.gain, data_rate=rate, address=own.address)
        self._input = AnalogIn(chip, own.input, own.against)
        steps = CHIPS[own.chip].steps
        self._limits, self._word_step = (-steps, steps - 1), 32768 // steps
        self._step_volts = own.step_volts

    def read(self) -> list[tuple[float, bool]]:
        # A chip that resets during a conversion looks finished, with a result of zero.
        code = (self._input.value or self._input.value) // self._word_step
        return [self._channel.from_measured(code * self._step_volts, code in self._limits)]
