"""A BME280 temperature, humidity and pressure sensor, on I2C."""

from typing import Any

from adafruit_bme280.basic import OVERSCAN_X1, Adafruit_BME280_I2C

from streetnose.edge.linux.channel_config import Channel

# What the registers of pressure, temperature and humidity hold after a reset. The driver would
# turn them into plausible weather.
_RESET_VALUES = {0xF7: b"\x80\0\0", 0xFA: b"\x80\0\0", 0xFD: b"\x80\0"}


class _Chip(Adafruit_BME280_I2C):  # type: ignore[misc]
    def _read_register(self, register: int, length: int) -> bytearray:
        content: bytearray = super()._read_register(register, length)
        # There is no checksum, and a data line that is held low reads as zeros.
        if register in _RESET_VALUES and (content == _RESET_VALUES[register] or not any(content)):
            raise OSError("it has no measurement, as after a reset")
        return content


class Driver:
    """It sleeps between measurements, and takes short ones, so that it does not warm itself."""

    def __init__(self, bus: Any, channels: list[Channel], rate: float) -> None:
        self.channels = [channel.name for channel in channels]
        self._channels = channels
        self._chip = _Chip(bus, channels[0].address)
        self._chip.overscan_pressure = OVERSCAN_X1

    def read(self) -> list[tuple[float, bool]]:
        return [own.from_measured(getattr(self._chip, str(own.input))) for own in self._channels]
