"""One input of an ADS1115, a converter of 16 bits."""

from adafruit_ads1x15.ads1115 import ADS1115

from streetnose.edge.chips.ads1x15 import Ads1x15Input


class Driver(Ads1x15Input):
    chip_type = ADS1115
    rates = (128, 250, 475, 860)
