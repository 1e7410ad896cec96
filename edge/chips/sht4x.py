"""An SHT4x temperature and humidity sensor."""

from typing import Any

from adafruit_sht4x import SHT4x

from streetnose.edge.linux.config import SHT4X_INPUTS, Channel


class Sht4x:
    """One measurement serves all of the chip's channels."""

    def __init__(self, bus: Any, channels: list[Channel]) -> None:
        self.channels = [channel.name for channel in channels]
        self._channels = channels
        self._chip = SHT4x(bus, address=channels[0].address)

    def read(self) -> list[tuple[float, bool]]:
        try:
            measured = dict(zip(SHT4X_INPUTS, self._chip.measurements, strict=True))
        except RuntimeError as error:  # the driver's word for a wrong CRC
            raise OSError(str(error)) from error
        return [(c.from_measured(measured[str(c.input)]), False) for c in self._channels]
