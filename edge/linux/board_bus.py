"""The Pi's own buses, through Blinka."""

from typing import Any

from streetnose.edge.linux.channel_config import KERNEL_SELECT, Channel
from streetnose.protocol.errors import StreetnoseError


def open_board_bus(channel: Channel) -> Any:
    """Each chip gets a handle of its own. The kernel keeps their transfers apart."""
    name = "I2C" if isinstance(channel.address, int) else "SPI"
    try:
        import board

        bus = getattr(board, name)()
        bus.try_lock()
        if name == "I2C" or channel.address == KERNEL_SELECT:
            return bus
        import digitalio

        return _Selecting(bus, digitalio.DigitalInOut(getattr(board, str(channel.address))))
    except Exception as error:  # Blinka raises a different type for each kind of machine
        raise StreetnoseError(
            f"cannot open the {name} bus ({str(error).strip()}). On a Pi, enable {name} in "
            f"raspi-config and join the {name.lower()} group; without hardware, add an [emulate] "
            "table to the configuration"
        ) from None


class _Selecting:
    """An SPI bus that selects its chip with an ordinary pin."""

    def __init__(self, bus: Any, pin: Any) -> None:
        self.configure = bus.configure
        self._bus, self._pin = bus, pin
        pin.switch_to_output(True)

    def write_readinto(self, sent: bytearray, received: bytearray) -> None:
        self._pin.value = False
        try:
            self._bus.write_readinto(sent, received)
        finally:
            self._pin.value = True
