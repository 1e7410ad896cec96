"""Adafruit's real drivers on the emulated bus."""

import math

import pytest
from adafruit_ads1x15.ads1115 import ADS1115
from adafruit_ads1x15.analog_in import AnalogIn
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.emulated.ads1115 import EmulatedAds1115
from streetnose.edge.emulated.bus import EmulatedBus
from streetnose.edge.emulated.sht4x import EmulatedSht4x, crc8
from streetnose.edge.linux.config import Channel
from streetnose.edge.linux.sensors import open_sensors
from streetnose.protocol.errors import StreetnoseError

WEATHER = [Channel("t", "sht4x", 0x44, "temperature"), Channel("rh", "sht4x", 0x44, "humidity")]


def converter(chip, **settings):
    channel = Channel("x", "ads1115", 0x48, **{"input": 0} | settings)
    return open_sensors(EmulatedBus({0x48: chip}), [channel])[0]


@given(st.floats(0, 0.999), st.sampled_from([2 / 3, 1, 2, 4, 8, 16]), st.integers(0, 3))
def test_a_channel_is_volts_times_scale_plus_offset(share, gain, pin):
    volts, step = share * 4.096 / gain, 4.096 / gain / 32768
    chip = EmulatedAds1115(lambda asked: volts if asked == pin else 0.1)
    ((value, saturated),) = converter(chip, input=pin, gain=gain, scale=-500, offset=7).read()
    assert value == pytest.approx(7 - 500 * volts, abs=251 * step)
    assert not saturated


def test_inputs_of_one_chip_keep_their_own_gains():
    channels = [Channel("a", "ads1115", 0x48, 0, gain=16), Channel("b", "ads1115", 0x48, 1, gain=1)]
    sensors = open_sensors(EmulatedBus({0x48: EmulatedAds1115([0.1, 3.0].__getitem__)}), channels)
    assert [s.read()[0][0] for s in sensors * 2] == pytest.approx([0.1, 3.0] * 2, abs=1e-4)


def test_the_emulated_multiplexer_takes_differences():
    chip = ADS1115(EmulatedBus({0x48: EmulatedAds1115([1.0, 1.5, 0, 0].__getitem__)}))
    assert AnalogIn(chip, 0, 1).voltage == pytest.approx(-0.5)


def test_a_voltage_beyond_the_range_is_flagged():
    ((value, saturated),) = converter(EmulatedAds1115(lambda _: 1.0), gain=16).read()
    assert saturated
    assert value == pytest.approx(0.256, abs=1e-4)


def test_a_conversion_that_never_ends_is_a_bus_error():
    class Hung(EmulatedAds1115):
        def read(self, count):
            return bytes(count)

    with pytest.raises(OSError, match="did not finish"):
        converter(Hung(lambda _: 0.1)).read()


@given(st.floats(-40, 120), st.floats(0, 100))
def test_weather_comes_through(celsius, humidity):
    bus = EmulatedBus({0x44: EmulatedSht4x(lambda: (celsius, humidity))})
    values = [value for value, _ in open_sensors(bus, WEATHER)[0].read()]
    assert values == pytest.approx([celsius, humidity], abs=0.002)


def test_the_checksum_of_the_data_sheet():
    assert crc8(b"\xbe\xef") == 0x92


def test_a_garbled_or_absent_answer_is_a_bus_error():
    class Garbled(EmulatedSht4x):
        def read(self, count):
            return b"\x01" + super().read(count)[1:]

    for chip in (Garbled(lambda: (20, 50)), EmulatedSht4x(lambda: (math.nan, 50))):
        with pytest.raises(OSError, match=r"CRC|acknowledgement"):
            open_sensors(EmulatedBus({0x44: chip}), WEATHER)[0].read()


def test_an_absent_chip_is_named():
    with pytest.raises(StreetnoseError, match="no sht4x answers at address 0x44"):
        open_sensors(EmulatedBus({}), WEATHER)
