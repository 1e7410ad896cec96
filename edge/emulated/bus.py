"""An I2C bus with the methods of Blinka's that Adafruit's drivers call."""

import errno
from typing import Protocol


class Chip(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, count: int) -> bytes: ...


def no_answer() -> OSError:
    """What Linux reports when no chip acknowledges."""
    return OSError(errno.EIO, "no acknowledgement on the I2C bus")


class EmulatedBus:
    def __init__(self, chips: dict[int, Chip]) -> None:
        self.chips = chips

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass

    def writeto(
        self, address: int, buffer: bytes | bytearray, *, start: int = 0, end: int | None = None
    ) -> None:
        self._chip(address).write(bytes(buffer[start:end]))

    def readfrom_into(
        self, address: int, buffer: bytearray, *, start: int = 0, end: int | None = None
    ) -> None:
        buffer[start:end] = self._chip(address).read(len(buffer[start:end]))

    def writeto_then_readfrom(
        self,
        address: int,
        buffer_out: bytes | bytearray,
        buffer_in: bytearray,
        *,
        out_start: int = 0,
        out_end: int | None = None,
        in_start: int = 0,
        in_end: int | None = None,
    ) -> None:
        self.writeto(address, buffer_out, start=out_start, end=out_end)
        self.readfrom_into(address, buffer_in, start=in_start, end=in_end)

    def _chip(self, address: int) -> Chip:
        if address not in self.chips:
            raise no_answer()
        return self.chips[address]
