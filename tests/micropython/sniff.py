"""Under MicroPython or CPython: run one sniff cycle on made-up sensors, and print its answer."""

import json
import sys

from streetnose.edge.core import plain_ops
from streetnose.edge.core.cycle import Cycle, Phase
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.sniff_station import SniffStation
from streetnose.protocol.model_file import read_model

model = read_model(sys.argv[1])


class Board:
    """It is the clock and the sensors."""

    channels = model.channels
    seconds = 0.0

    def now(self):
        return self.seconds

    def sleep_until(self, moment):
        self.seconds = moment
        return True

    def utc(self, moment):
        return 1e9 + moment

    def is_synced(self):
        return True

    def read(self):
        return [(1.2 + 0.05 * n * (30 < self.seconds < 90), False) for n in range(6)]


board = Board()
phases = [
    Phase(name, int(seconds * 2), [name]) for name, seconds in model.header["origin"]["phases"]
]
sniff = Cycle(phases, 0.5, [board], board, lambda on: print(on[0])).run()
predictors, lengths = [Predictor(model, plain_ops)], model.header["origin"]["phases"]
station = SniffStation("board", model.channels, predictors, lengths, 0.5)
reading = json.loads(station.reading(sniff, board).encode("0", 1))
print(reading["odour"], reading["odour_quality"], round(reading["odour_confidence"] * 1000))
