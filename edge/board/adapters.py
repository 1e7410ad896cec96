"""A board's clock and converter, as the portable core takes them."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HIGHEST_CODE = 65535
_NEAR_THE_END = 64  # one step of a converter of 10 bits


class BoardClock:
    """It counts whole seconds, which stay exact where floats have 32 bits.

    Set `synced` once the board's time is set, as after `ntptime.settime()`.
    """

    def __init__(self, ticks: "Any" = time) -> None:
        self.synced = False
        self._ticks = ticks
        self._counted = ticks.ticks_ms()
        self._milliseconds = 0

    def now(self) -> int:
        # The ticks wrap round after days, so only their differences count.
        ticks = self._ticks.ticks_ms()
        self._milliseconds += int(self._ticks.ticks_diff(ticks, self._counted))
        self._counted = ticks
        return self._milliseconds // 1000

    def sleep_until(self, moment: float) -> bool:
        while self.now() < moment:
            self._ticks.sleep_ms(1000 - self._milliseconds % 1000)
        return True

    def utc(self, moment: float) -> float:
        return int(self._ticks.time()) - self.now() + moment

    def is_synced(self) -> bool:
        return self.synced


class AdcChannel:
    """`adc` has `read_u16()`, as `machine.ADC` has. The channel is volts * scale + offset."""

    def __init__(
        self, name: str, adc: "Any", reference: float = 3.3, scale: float = 1, offset: float = 0
    ) -> None:
        self.channels = [name]
        self._adc, self._offset = adc, offset
        self._step = reference * scale / _HIGHEST_CODE

    def read(self) -> list[tuple[float, bool]]:
        code = self._adc.read_u16()
        at_limit = not _NEAR_THE_END <= code <= _HIGHEST_CODE - _NEAR_THE_END
        return [(code * self._step + self._offset, at_limit)]
