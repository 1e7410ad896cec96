"""Open the chips that the configuration names."""

import time
from functools import partial
from typing import Any

from streetnose.edge.interfaces import Sensor
from streetnose.edge.linux.config import Channel, by_chip
from streetnose.edge.linux.extras import needs_extra
from streetnose.protocol.errors import StreetnoseError

with needs_extra("pi"):
    from streetnose.edge.chips.ads1115 import Ads1115Input, data_rate
    from streetnose.edge.chips.sht4x import Sht4x

# The slowest measurement, the SHT4x's, takes 10 ms.
_POLL_SECONDS = 0.5


class PollLimit:
    """A bus that ends a driver's endless polling: a run of register reads with no write."""

    def __init__(self, bus: Any) -> None:
        self._bus = bus
        self._deadline = 0.0
        self.try_lock, self.unlock = bus.try_lock, bus.unlock
        self.readfrom_into = bus.readfrom_into

    def writeto(self, *args: Any, **kwargs: Any) -> None:
        self._deadline = time.monotonic() + _POLL_SECONDS
        self._bus.writeto(*args, **kwargs)

    def writeto_then_readfrom(self, *args: Any, **kwargs: Any) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError("the chip did not finish its conversion")
        self._bus.writeto_then_readfrom(*args, **kwargs)


def open_board_bus() -> Any:
    try:
        import board

        return board.I2C()
    except Exception as error:  # Blinka raises a different type for each kind of machine
        raise StreetnoseError(
            f"cannot open the I2C bus ({str(error).strip()}). On a Pi, enable I2C in raspi-config "
            "and join the i2c group; without hardware, add an [emulate] table to the configuration"
        ) from None


def open_sensors(bus: Any, channels: list[Channel], step: float = 1.0) -> list[Sensor]:
    """`step` is the seconds in which all of them must be read."""
    bus, rate = PollLimit(bus), data_rate(sum(own.chip == "ads1115" for own in channels), step)
    sensors: list[Sensor] = []
    for (chip, address), own in by_chip(channels).items():
        try:
            sensors += (
                [Sht4x(bus, own)] if chip == "sht4x" else map(partial(Ads1115Input, bus, rate), own)
            )
        except (OSError, ValueError) as error:
            raise StreetnoseError(
                f"no {chip} answers at address {address:#x} ({error}); "
                "check its wiring and `address`"
            ) from None
    return sensors
