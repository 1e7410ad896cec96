"""Adafruit's real drivers on the emulated buses."""

import math
import threading
import tomllib
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.core.cycle import Cycle, Phase
from streetnose.edge.core.sampler import Sampler
from streetnose.edge.emulated.sht4x import crc8
from streetnose.edge.emulated.wiring import Wiring
from streetnose.edge.linux import deadline
from streetnose.edge.linux.board_bus import open_board_bus
from streetnose.edge.linux.channel_config import channels_config
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.sensors import REST_SECONDS, open_sensors

WEATHER = 't = { chip = "%s", input = "temperature" }\nrh = { chip = "%s", input = "humidity" }'
ALL_CHIPS = {
    "ads1115": 'x = { chip = "ads1115", input = 1 }',
    "ads1015": 'x = { chip = "ads1015", input = 1 }',
    "sht4x": 'x = { chip = "sht4x", input = "temperature" }',
    "bme280": 'x = { chip = "bme280", input = "temperature" }',
}


@contextmanager
def bench(toml, step=1.0, **values):
    channels = channels_config(tomllib.loads(toml))
    own = SimpleNamespace(seconds=0.0, values=values, problems=Problems())
    own.wiring = Wiring(channels, lambda: values)
    own.chips = own.wiring.i2c.chips
    with open_sensors(
        own.wiring.open_bus, channels, step, lambda: own.seconds, own.problems
    ) as bank:
        own.sensors, own.bank = bank.sensors, bank
        own.read = lambda: [pair for sensor in own.sensors for pair in bank.read(sensor)]
        yield own


def read(toml, **values):
    with bench(toml, **values) as own:
        return own.read()


def fixed_volts(own, volts):
    """Put real voltages on the pins, so that the configuration's arithmetic is not undone."""
    (chip,) = [*own.chips.values(), *own.wiring.spi.values()]
    chip._volts = volts.__getitem__


@given(
    st.sampled_from([("ads1115", 32768), ("ads1015", 2048)]),
    st.floats(0, 0.999),
    st.sampled_from([2 / 3, 1, 2, 4, 8, 16]),
    st.integers(0, 3),
)
def test_a_channel_is_volts_times_scale_plus_offset(chip, share, gain, pin):
    volts, step = share * 4.096 / gain, 4.096 / gain / chip[1]
    settings = f"input = {pin}, scale = -500, offset = 7, gain = {gain // 1 or repr('2/3')}"
    with bench(f'x = {{ chip = "{chip[0]}", {settings} }}') as own:
        fixed_volts(own, [volts if n == pin else 0.1 for n in range(4)])
        assert own.read() == [(pytest.approx(7 - 500 * volts, abs=251 * step), False)]


def test_inputs_of_one_chip_keep_their_own_gains():
    toml = 'a = { chip = "ads1115", input = 0, gain = 16 }\nb = { chip = "ads1115", input = 1 }'
    with bench(toml, a=0.1, b=3.0) as own:
        assert [x for x, _ in own.read() + own.read()] == pytest.approx([0.1, 3.0] * 2, abs=1e-4)


@pytest.mark.parametrize(
    ("chip", "pair", "expected"),
    [
        ("ads1115", (0, 1), -0.5),
        ("ads1015", (1, 3), 1.3),
        ("mcp3008", (1, 0), 0.5),
        ("mcp3008", (2, 3), 0.4),
    ],
)
def test_a_difference_between_two_inputs(chip, pair, expected):
    toml = f'x = {{ chip = "{chip}", input = {pair[0]}, against = {pair[1]} }}'
    with bench(toml) as own:
        fixed_volts(own, [1.0, 1.5, 0.6, 0.2])
        assert own.read() == [(pytest.approx(expected, abs=0.004), False)]
    both = toml + f'\ny = {{ chip = "{chip}", input = {pair[1]} }}'
    assert [x for x, _ in read(both, x=expected, y=1)] == pytest.approx([expected, 1], abs=0.004)


@pytest.mark.parametrize(("side", "ohms"), [("supply", 40_000), ("ground", 2500)])
def test_a_divider_gives_ohms_and_flags_a_broken_wire(side, ohms):
    toml = f"""[x]
chip = "ads1115"
kind = "resistance"
input = 0
load = 10e3
supply = 3.3
sensor_to = "{side}"
"""
    assert read(toml, x=ohms) == [(pytest.approx(ohms, rel=1e-3), False)]
    with bench(toml) as own:
        fixed_volts(own, [0.66])
        assert own.read() == [(pytest.approx(ohms, rel=1e-3), False)]
        for rail in (0.0, 3.3):
            fixed_volts(own, [rail])
            ((value, saturated),) = own.read()
            assert saturated
            assert math.isfinite(value)


def test_a_cell_gives_two_channels_in_millivolts():
    with bench('no2 = { chip = "ads1115", kind = "cell", working = 3, auxiliary = 0 }') as own:
        fixed_volts(own, [0.25, 0, 0, 0.3])
        assert [sensor.channels for sensor in own.sensors] == [["no2_we_mv"], ["no2_aux_mv"]]
        assert [x for x, _ in own.read()] == pytest.approx([300, 250], abs=0.1)


@pytest.mark.parametrize(
    ("settings", "end"),
    [('"ads1115", gain = 16', 0.256), ('"ads1015", gain = 16', 0.256), ('"mcp3008"', 3.297)],
)
def test_a_voltage_beyond_the_range_is_flagged(settings, end):
    found = read(f"x = {{ chip = {settings}, input = 0 }}", x=4.0)
    assert found == [(pytest.approx(end, abs=1e-3), True)]


def test_an_absent_mcp3008_never_passes_for_a_voltage():
    toml = 'x = { chip = "mcp3008", input = 5, reference = 5 }'
    assert read(toml, x=2.5) == [(2.5, False)]
    assert read(toml, x=0) == [(0, True)]  # all that a data line that rests low can say
    with pytest.raises(OSError, match="nothing drives"):
        read(toml, x=math.nan)


def test_an_ordinary_pin_selects_an_mcp3008(monkeypatch):
    import board
    import digitalio

    (channel,) = channels_config({"x": {"chip": "mcp3008", "input": 0, "select": "D5"}})
    chip, pin, levels = Wiring([channel], lambda: {"x": 1.65}).spi["D5"], SimpleNamespace(), []
    pin.switch_to_output = lambda value: setattr(pin, "value", value)
    transfer = chip.write_readinto
    chip.write_readinto = lambda *buffers: (levels.append(pin.value), transfer(*buffers))
    monkeypatch.setattr(board, "SPI", lambda: chip, raising=False)
    monkeypatch.setattr(board, "D5", 5, raising=False)
    monkeypatch.setattr(digitalio, "DigitalInOut", {5: pin}.get)
    with open_sensors(open_board_bus, [channel], 1, lambda: 0, Problems()) as bank:
        assert bank.read(bank.sensors[0]) == [(pytest.approx(1.65), False)]
    assert (levels, pin.value) == ([False], True)


@pytest.mark.parametrize("chip", ["sht4x", "bme280"])
@given(celsius=st.floats(-40, 85), humidity=st.floats(0, 100))
def test_weather_comes_through(chip, celsius, humidity):
    values = [value for value, _ in read(WEATHER % (chip, chip), t=celsius, rh=humidity)]
    assert values == pytest.approx([celsius, humidity], abs=0.01)


def test_the_bme280_follows_its_data_sheets_example():
    toml = 'p = { chip = "bme280", input = "pressure" }\n' + ALL_CHIPS["bme280"]
    with bench(toml, p=1006.53, x=25.08) as own:
        assert [x for x, _ in own.read()] == pytest.approx([1006.53, 25.08], abs=0.01)
        own.chips[0x77].write(b"\xf7")
        data = own.chips[0x77].read(6)
    codes = [int.from_bytes(data[:3]) >> 4, int.from_bytes(data[3:]) >> 4]
    assert codes == pytest.approx([415148, 519888], abs=10)


def test_the_checksum_of_the_data_sheet():
    assert crc8(b"\xbe\xef") == 0x92


def test_a_garbled_answer_is_a_bus_error():
    with bench(ALL_CHIPS["sht4x"], x=20) as own:
        answer = own.chips[0x44].read
        own.chips[0x44].read = lambda count: b"\x01" + answer(count)[1:]
        with pytest.raises(OSError, match="CRC"):
            own.read()


def test_the_converters_run_fast_enough_for_16_channels():
    toml = "\n".join(
        f's{n} = {{ chip = "ads1115", address = {0x48 + n // 4}, input = {n % 4} }}'
        for n in range(16)
    )
    for step, rate_bits in ((0.1, 0b110), (1.0, 0b100)):  # 475 and 128 in the data sheet's table
        with bench(toml, step, **{f"s{n}": n / 10 for n in range(16)}) as own:
            assert [x for x, _ in own.read()] == pytest.approx(
                [n / 10 for n in range(16)], abs=1e-4
            )
            own.chips[0x4B].write(b"\x01")
            assert own.chips[0x4B].read(2)[1] >> 5 == rate_bits


@pytest.mark.parametrize("chip", ALL_CHIPS)
def test_a_chip_that_vanishes_is_reported_and_picked_up_again(chip):
    with bench(ALL_CHIPS[chip], x=2.0) as own:
        for _ in range(2):  # absent from the start, and then after it has worked
            address, removed = own.chips.popitem()
            with pytest.raises(OSError, match=f"the {chip} at {address:#x} fails"):
                own.read()
            assert "check its wiring" in own.problems.lines()[0]
            own.chips[address] = removed
            assert own.read() == [(pytest.approx(2, abs=0.01), False)]
            assert not own.problems.lines()


@pytest.mark.parametrize("chip", ["ads1115", "ads1015", "bme280"])
@pytest.mark.parametrize("transfers", range(3))
def test_a_reset_at_any_point_gives_no_wrong_value(chip, transfers):
    with bench(ALL_CHIPS[chip], x=2.0) as own:
        own.read()
        ((emulated, left),) = [(found, [transfers]) for found in own.chips.values()]
        answer = emulated.read

        def resetting(count):
            if left[0] == 0:
                emulated.reset()
            left[0] -= 1
            return answer(count)

        emulated.read, values = resetting, []
        for _ in range(3):
            try:
                values.append(own.read()[0][0])
            except OSError:
                assert not values[1:]
    assert left[0] < 0
    assert values[-2:] == pytest.approx([2, 2], abs=0.01)
    assert values[0] == pytest.approx(2, abs=0.01)


@pytest.fixture
def short_deadline(monkeypatch):
    monkeypatch.setattr(deadline, "SECONDS", 0.15)


@pytest.mark.parametrize(("chip", "busy"), [("ads1115", b"\0\0"), ("bme280", b"\x08")])
def test_endless_polling_ends_and_the_chip_is_rested(short_deadline, chip, busy):
    with bench(ALL_CHIPS[chip], x=2.0) as own:
        own.read()
        (emulated,) = own.chips.values()
        emulated.read = lambda count: busy
        with pytest.raises(OSError, match=r"did not finish|hangs"):
            own.read()
        del emulated.read
        with pytest.raises(OSError, match="it hangs"):
            own.read()
        own.seconds += REST_SECONDS
        assert own.read()[0][0] == pytest.approx(2, abs=0.01)


def test_a_transfer_that_blocks_spares_the_other_chips_and_leaks_no_threads(short_deadline):
    with bench(
        ALL_CHIPS["ads1115"] + '\ny = { chip = "bme280", input = "humidity" }', x=2, y=40
    ) as own:
        own.read()
        threads, freed = threading.active_count(), threading.Event()
        own.chips[0x48].read = lambda count: freed.wait() and bytes(count)
        for _ in range(12):
            own.seconds += REST_SECONDS
            with pytest.raises(OSError, match="hangs"):
                own.bank.read(own.sensors[0])
            assert own.bank.read(own.sensors[1])[0][0] == pytest.approx(40, abs=0.01)
        assert threading.active_count() <= threads + 4
        del own.chips[0x48].read
        freed.set()
        own.bank.read(own.sensors[1])
        own.seconds += REST_SECONDS
        assert own.read()[0][0] == 2


THREE_CHIPS = """
a = { chip = "ads1115", input = 0 }
b = { chip = "ads1115", address = 0x49, input = 0 }
c = { chip = "ads1115", address = 0x49, input = 1 }
d = { chip = "ads1115", address = 0x4a, input = 0 }
"""


def clock_of(own):
    def sleep_until(moment):
        own.seconds = max(own.seconds, moment)
        return True

    return SimpleNamespace(now=lambda: own.seconds, sleep_until=sleep_until, utc=float)


def test_a_sniff_goes_on_past_a_transfer_that_blocks(short_deadline):
    with bench(THREE_CHIPS, a=1, b=2, c=3, d=4) as own:
        freed, stuck, answer = threading.Event(), [], own.chips[0x49].read

        def read(count):
            if own.seconds != 1:
                return answer(count)
            stuck.append(threading.current_thread())
            freed.wait()
            return bytes(count)

        own.chips[0x49].read = read
        phases = [Phase("all", 8, [])]
        cycle = Cycle(phases, 1, own.sensors, clock_of(own), lambda on: None, own.bank.supervise)
        sniff = cycle.run()
        freed.set()
        stuck[0].join()
    curves = {name: "".join(f"{x:.0f}"[0] for x in curve) for name, curve in sniff.curves.items()}
    assert curves == {"a": "11111111", "b": "2nnnnn22", "c": "3nnnnn33", "d": "44444444"}
    assert (cycle.bus_errors, len(stuck), own.problems.lines()) == (10, 1, [])


def test_each_read_of_a_period_has_a_deadline_of_its_own(monkeypatch):
    with bench(THREE_CHIPS, a=1, b=2, c=3, d=4) as own:
        passed = []
        monkeypatch.setattr(deadline, "monotonic", lambda: 0.6 * deadline.SECONDS * len(passed))
        for chip in own.chips.values():
            chip._volts = lambda pin: passed.append(pin) or 1
        sampler = Sampler(own.sensors, clock_of(own), 10, 1, own.bank.supervise)
        assert next(sampler.periods()).means(list("abcd")) == pytest.approx([1] * 4)
    assert (len(passed), sampler.bus_errors) == (40, 0)


def test_a_failure_between_two_reads_reaches_the_caller():
    with bench(THREE_CHIPS) as own:
        clock = clock_of(own)
        clock.sleep_until = lambda moment: 1 / 0
        with pytest.raises(ZeroDivisionError):
            next(Sampler(own.sensors, clock, 10, 1, own.bank.supervise).periods())
