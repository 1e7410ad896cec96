"""A bare loop over Adafruit's drivers: 14 inputs of four ADS1115 and an SHT4x, at 10 Hz.

It only sums the values. The chips are those that a node emulates for the same configuration,
or with `--idle-bus` ones that cost next to nothing, which shows the emulation's share.
"""

import itertools
import sys
import time
from types import SimpleNamespace

from adafruit_ads1x15.ads1115 import ADS1115
from adafruit_ads1x15.analog_in import AnalogIn
from adafruit_sht4x import SHT4x

from streetnose.edge.emulated.log_replay import LogReplay
from streetnose.edge.emulated.recording import Recording
from streetnose.edge.emulated.wiring import Wiring
from streetnose.edge.linux.config import read_hardware


class IdleBus:
    """It answers at once and always alike, with as many polls as an emulated chip needs."""

    def __init__(self) -> None:
        self._polls = itertools.cycle((b"\x00\x00", b"\x80\x00", b"\x40\x00"))

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass

    def writeto(self, address, buffer, *, start=0, end=None) -> None:
        pass

    def readfrom_into(self, address, buffer, *, start=0, end=None) -> None:
        buffer[:] = b"\xbe\xef\x92" * 2

    def writeto_then_readfrom(
        self, address, sent, received, *, out_start=0, out_end=None, in_start=0, in_end=None
    ) -> None:
        received[:2] = next(self._polls)


def sleep(seconds: float) -> None:
    time.sleep(max(seconds, 0))


hardware, start = read_hardware(sys.argv[1]), time.monotonic()
if "--idle-bus" in sys.argv:
    bus = IdleBus()
    clock = SimpleNamespace(sleep_until=lambda due: sleep(start + due - time.monotonic()))
else:
    names = [channel.name for channel in hardware.channels]
    recording = Recording(hardware.emulation.log, names, None)
    clock = LogReplay(recording, 1, SimpleNamespace(wait=sleep))
    bus = Wiring(hardware.channels, lambda: clock.values).i2c

converters = [ADS1115(bus, gain=8, data_rate=475, address=0x48 + n) for n in range(4)]
inputs, weather = [AnalogIn(converters[n // 4], n % 4) for n in range(14)], SHT4x(bus)
sums = [0.0] * 16
for sample in itertools.count():
    clock.sleep_until(sample / 10)
    for n, value in enumerate([*weather.measurements, *(own.voltage for own in inputs)]):
        sums[n] += value
