"""An SHT4x temperature and humidity sensor."""

from typing import Any

from adafruit_sht4x import SHT4x

from streetnose.edge.linux.channel_config import Channel


class Driver:
    """One measurement serves all of the chip's channels."""

    def __init__(self, bus: Any, channels: list[Channel], rate: float) -> None:
        self.channels = [channel.name for channel in channels]
        self._channels = channels
        self._chip = SHT4x(bus, address=channels[0].address)

    def read(self) -> list[tuple[float, bool]]:
        celsius, humidity = self._chip.measurements
        return [
            own.from_measured(celsius if own.input == "temperature" else humidity)
            for own in self._channels
        ]
