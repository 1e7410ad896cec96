"""Under either interpreter: a board whose converters follow a log. Prints readings and the heap."""

import gc
import sys

from streetnose.edge.board.adapters import AdcChannel, BoardClock
from streetnose.edge.board.node import readings

WRAP = 2**30
SPAN = 2048  # of a stand-in converter, in the channel's unit and around zero


class Ticks:
    """MicroPython's `time`. It moves only by sleeping, and its ticks soon wrap round."""

    milliseconds = 0

    def ticks_ms(self):
        return (self.milliseconds - 90_000) % WRAP

    def ticks_diff(self, new, old):
        return (new - old + WRAP // 2) % WRAP - WRAP // 2

    def sleep_ms(self, milliseconds):
        self.milliseconds += milliseconds

    def time(self):
        return int(sys.argv[3]) + self.milliseconds // 1000


class Adc:
    code = 0

    def read_u16(self):
        return self.code


with open(sys.argv[2]) as log:
    names = log.readline().strip().split(",")
    converters = [Adc() for _ in names]
    sensors = [AdcChannel(n, adc, 1, SPAN, -SPAN / 2) for n, adc in zip(names, converters)]
    clock = BoardClock(Ticks())
    clock.synced = True
    made = readings("kerb", [sys.argv[1]], sensors, clock, sample_every=20)
    for line in log:
        for adc, code in zip(converters, line.split(",")):
            adc.code = int(code)
        print(next(made))
        gc.collect()
        print(gc.mem_alloc() if sys.implementation.name == "micropython" else 0)
