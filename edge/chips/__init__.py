"""One file for each chip, on Adafruit's drivers.

Each has a `Driver(bus, channels, rate)` that is a `Sensor`. A converter's takes one channel, and
makes at least `rate` conversions a second if it can.
"""
