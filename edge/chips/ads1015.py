"""One input of an ADS1015, a converter of 12 bits."""

from adafruit_ads1x15.ads1015 import ADS1015

from streetnose.edge.chips.ads1x15 import Ads1x15Input


class Driver(Ads1x15Input):
    chip_type = ADS1015
    rates = (128, 250, 490, 920, 1600, 2400, 3300)
