"""Under either interpreter: sample a stand-in sensor and print the readings."""

import sys

from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.sampler import Sampler
from streetnose.edge.core.station import Station
from streetnose.protocol.model_file import read_model

model = read_model(sys.argv[1])


class Board:
    channels = model.channels
    seconds = 0.0

    def now(self):
        return self.seconds

    def sleep_until(self, moment):
        self.seconds = moment
        return moment < 300

    def utc(self, moment):
        return 1_700_000_040 + moment

    def is_synced(self):
        return False

    def read(self):
        share = self.seconds / 300
        ranges = [(channel["low"], channel["high"]) for channel in model.header["channels"]]
        return [(low + share * (high - low), False) for low, high in ranges]


board = Board()
station = Station("board", "0123", model.channels, Predictor(model, plain_ops))
for period in Sampler([board], board, 60, 10).periods():
    print(station.reading(period, board))
