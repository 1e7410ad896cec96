"""One input of an MCP3008, a converter of 10 bits on SPI."""

from typing import Any

from adafruit_mcp3xxx.mcp3008 import MCP3008

from streetnose.edge.linux.channel_config import Channel

_NULL_BIT = 0b100  # of the answer's second byte; the chip pulls it low before the result
_HIGHEST_CODE = 1023


class _Chip(MCP3008):  # type: ignore[misc]
    def read(self, pin: int, is_differential: bool = False) -> int:
        code: int = super().read(pin, is_differential)
        if self._in_buf[1] & _NULL_BIT:
            raise OSError("nothing drives the SPI bus")
        return code


class Driver:
    """SPI has no acknowledgement. An absent chip's line rests high, or low and so at a limit."""

    def __init__(self, bus: Any, channels: list[Channel], rate: float) -> None:
        (self._channel,) = (own,) = channels
        self.channels = [own.name]
        self._chip = _Chip(bus, None)  # the bus selects the chip

    def read(self) -> list[tuple[float, bool]]:
        own = self._channel
        assert isinstance(own.input, int)
        # A pair's number is that of its positive input.
        code = self._chip.read(own.input, is_differential=own.against is not None)
        return [own.from_measured(code * own.step_volts, code in (0, _HIGHEST_CODE))]
