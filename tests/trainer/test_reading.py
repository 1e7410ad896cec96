"""Files as people save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.columns import find_target
from streetnose.trainer.data.stream import read_stream
from streetnose.trainer.data.times import TimeOptions

HOUR = pd.Timedelta(hours=1)
TIMES = pd.date_range("2020-01-12 22:30", periods=30, freq="h", tz="UTC")
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M",
    "%Y/%m/%d %H:%M:%S.000",
    "%d/%m/%Y %H:%M",
    "%m/%d/%y %I:%M %p",
    "%d.%m.%Y %H:%M:%S",
    "%d-%b-%Y %H:%M",
    "%B %d %Y %H:%M UTC",
]


def read(folder, text, encoding="utf-8", **options):
    (folder / "log.csv").write_bytes(text.encode(encoding))
    return read_stream(folder / "log.csv", TimeOptions(**options)).table


@given(
    values=st.lists(st.integers(-150_00, 5000_00), min_size=30, max_size=30),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    spelling=st.sampled_from(SPELLINGS),
    title=st.sampled_from(["", "Box 4\n\n", "Exported;2021-03-04\n", "# logger v2, site 7\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_usual_way_of_saving(
    tmp_path_factory, values, marks, spelling, title, newline, encoding
):
    separator, point = marks
    rows = [["Time", "T (°C)", "gas"]] + [
        [time.strftime(spelling), f"{value / 100:.2f}".replace(".", point), "7"]
        for time, value in zip(TIMES, values, strict=True)
    ]
    text = title + newline.join(map(separator.join, rows))
    table = read(tmp_path_factory.mktemp("r"), text, encoding)
    assert list(table.index) == list(TIMES)
    assert table["T (°C)"].tolist() == pytest.approx([value / 100 for value in values])


@pytest.mark.parametrize(
    "text",
    [
        "time,x\n2020-01-25T14:00+01:00,1\n2020-01-25T06:01-0700,2",
        "end,start,x\n2020-01-25 13:01,2020-01-25 13:00,1\n2020-01-25 13:02,2020-01-25 13:01,2",
        "DatetimeEnd,x\n2020-01-25 13:01,1\n2020-01-25 13:02,2",
        "end_time,x\n1579957260,1\n1579957320,2",
        "time,x\n1579957200,1\n1579957260,2",
        "x,timestamp\n1,1579957200000\n2,1579957260000",
        "Date;Time;x;;\n25/01/2020;13.00.00;1;;\n25/01/2020;13.01.00;2;;\n;;;;",
        "time,x\n,mV\n2020-01-25 13:00,1\n9999-99-99 99:99,5\n2020-01-25 13:01,2",
        ',x\n"2020-01-25 13:00", 1\n"2020-01-25 13:01", 2',
        "local,utc,x\n2020-01-25 14:00,2020-01-25 13:00,1\n2020-01-25 14:01,2020-01-25 13:01,2",
    ],
)
def test_other_layouts(tmp_path, text):
    table = read(tmp_path, text)
    assert table["x"].to_dict() == {pd.Timestamp(f"2020-01-25 13:0{n}Z"): n + 1 for n in (0, 1)}


def test_local_time_across_a_clock_change(tmp_path):
    text = "time,x\n" + "".join(f"2020-10-25 0{hour}:00,1\n" for hour in (1, 2, 2, 3))
    assert list(read(tmp_path, text, timezone="Europe/Rome").index.hour) == [23, 0, 1, 2]


def test_a_day_that_ends_at_24_has_hour_ending_times(tmp_path):
    text = "Date,Time,x\n25-01-2020,23:00,1\n25-01-2020,24:00,2\n26-01-2020,01:00,3"
    assert list(read(tmp_path, text).index.hour) == [22, 23, 0]


def test_what_stands_for_no_value_is_missing(tmp_path):
    rows = zip(["5", "-200", "ERR", "inf", "", "6"], [-190, -200, -210, 0, 0, 0], strict=True)
    text = "time,a,b\n" + "".join(f"2020-01-25 0{n}:00,{a},{b}\n" for n, (a, b) in enumerate(rows))
    table = read(tmp_path, text)
    np.testing.assert_array_equal(table["a"], [5, np.nan, np.nan, np.nan, np.nan, 6])
    assert table["b"].iloc[1] == -200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3,4", "no row has both a time"),
        ("time,x,x\n2020-01-25 13:00,1,2", "both called 'x'"),
        ("time,x\n01/02/2020 13:00,1\n02/02/2020 13:00,1", "'01/02/2020'.*--date-order"),
        ('time,x\n2020-01-25 13:00,"1,234"', "'1,234' may have a decimal comma"),
        ("time,x\n2020-01-25 13:00,1,5\n2020-01-25 13:01,2,5", "more cells"),
        ("time,x\n" + '2020-01-25,1\n"2020-01-26,2\n2020-01-27,3\n' * 2, "stray quotation"),
        ("PK\x03\x04\0\0\0", "damaged, or no workbook"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    with pytest.raises(StreetnoseError, match=cause):
        read(tmp_path, text)


def test_values_may_start_long_after_the_times(tmp_path):
    table = read(tmp_path, "time,x\n" + "2020-01-25 13:00,\n" * 400 + "2020-01-25 14:00,5")
    assert table["x"].iloc[-1] == 5


def test_the_date_order_can_be_given(tmp_path):
    assert read(tmp_path, "time,x\n01/02/2020 13:00,1", date_order="mdy").index[0].month == 1


def test_parts_of_one_log_join_but_two_units_do_not(simulated):
    log = simulated[0]
    assert len(read_stream([log[50:], log[:60]], TimeOptions()).table) == len(log) + 10
    with pytest.raises(StreetnoseError, match="one unit's log"):
        read_stream([log, log + 1], TimeOptions())


def stream(columns):
    return read_stream(pd.DataFrame(1.0, TIMES, columns), TimeOptions())


@pytest.mark.parametrize(
    ("columns", "own_file", "found"),
    [
        (["nox_ppb", "no2_ppb", "no_ppb"], True, "no2_ppb"),
        (["Nitrogen oxides as nitrogen dioxide", "Nitrogen dioxide"], True, "Nitrogen dioxide"),
        (["NO₂ hourly (µg/m³)", "O3"], True, "NO₂ hourly (µg/m³)"),
        (["no2-A", "no2-W", "epa-no2", "epa-o3"], False, "epa-no2"),
        (["PT08.S4(NO2)", "NOx(GT)", "NO2(GT)"], False, "NO2(GT)"),
        (["no2", "no2_ref"], False, "no2_ref"),
        (["no2_mv", "no2_ppb"], False, "no2_ppb"),
    ],
)
def test_the_target_is_found(columns, own_file, found):
    assert find_target(stream(columns), "no2", own_file) == found


@pytest.mark.parametrize(
    ("columns", "own_file", "cause"),
    [
        (["NOx as NO2", "no_ppb"], True, "no reference values"),
        (["no2_na", "temperature"], False, "give a --reference"),
        (["no2_ppb", "no2_ugm3"], True, "several columns"),
    ],
)
def test_the_target_is_not_guessed(columns, own_file, cause):
    with pytest.raises(StreetnoseError, match=cause):
        find_target(stream(columns), "no2", own_file)


def test_weather_is_known_by_its_usual_names():
    temperatures = ["T", "temp", "Temperature (°C)", "airTemp", "temp_c", "T_air", "TEMP1"]
    humidities = ["RH", "rh_pct", "Relative Humidity (%)", "hum", "relativeHumidity"]
    others = ["cpu_temp", "pt", "AH", "absolute_humidity", "tvoc", "attempts", "PT08.S1(CO)"]
    everything = temperatures + humidities + others
    assert list(filter(names.is_temperature, everything)) == temperatures
    assert list(filter(names.is_humidity, everything)) == humidities


def log_text(header, row, times=TIMES):
    return "\n".join([header, *(row(time) for time in times)])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "Date Local,Time Local,Date GMT,Time GMT,x",
            lambda t: f"{t - 5 * HOUR:%F,%R},{t:%F,%R},1.5",
        ),
        ("Date,Uptime,Time,x", lambda t: f"{t:%F},00:00:07,{t:%T},1.5"),
        ("Date,Local time,UTC time,x", lambda t: f"{t:%F},{t + HOUR:%T},{t:%T},1.5"),
        ("date,hour,minute,x", lambda t: f"{t:%F},{t.hour},{t.minute},1.5"),
        ("date,time,x", lambda t: f"{t:%Y%m%d,%H%M%S},1.5"),
        ("time;x;y", lambda t: f"{t:%F %T},000;1,5;2,5"),
        ("time;x;y", lambda t: f"{t:%F %T};1,500;300,125"),
        ("time,x", lambda t: f"{t:%y/%m/%d %T},1.5"),
        ("time,x", lambda t: f"{t:%Y/%-m/%-d %-H:%-M:%-S},1.5"),
        ("time,x", lambda t: f"{t + HOUR:%F %T} CET,1.5"),
        ("time,x", lambda t: f'"{t:%m/%d/%Y, %I:%M:%S}\u202f{t:%p}",1.5'),
        ("time,x", lambda t: f"{t.ctime()},1.5"),
        ("time,x", lambda t: f"{t.value},1.5"),
    ],
)
def test_rarer_logs_give_the_same_rows(tmp_path, header, row):
    assert read(tmp_path, log_text(header, row))["x"].to_dict() == dict.fromkeys(TIMES, 1.5)


def test_a_clock_that_is_called_utc_is_not_moved(tmp_path):
    text = log_text("Date,Time (UTC),x", lambda t: f"{t:%F,%T},1")
    assert list(read(tmp_path, text, timezone="Europe/Rome").index) == list(TIMES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,x\n24/03/01 10:00,1\n24/03/01 11:00,2", "--date-order ymd"),
        ("time,x\n2024-03-01 10:00 CST,1", "CST.*--timezone"),
        ("time,x\n45352.041667,1", "spreadsheet's count of days"),
        ("date,time,x\n2024-03-01,100,1\n2024-03-01,200,2", "no time of day"),
        ("date,a,b,x\n2024-03-01,10:00,11:00,1", "both be the time of day"),
        ("time;x;y\n2024-03-01 10:00;1,234;5", "may have a decimal comma"),
    ],
)
def test_what_is_ambiguous_is_asked(tmp_path, text, cause):
    with pytest.raises(StreetnoseError, match=cause):
        read(tmp_path, text)


def test_options_settle_the_year_and_the_zone(tmp_path):
    table = read(tmp_path, "time,x\n24/03/01 10:00 CST,1", date_order="ymd", timezone="UTC-6")
    assert table.index[0] == pd.Timestamp("2024-03-01 16:00Z")


def test_a_frozen_clock_is_not_several_sites(tmp_path):
    text = log_text("time,state,x", lambda t: f"{t},ok,1") + f"\n{TIMES[-1]},hot,2" * 9
    assert len(read(tmp_path, text)) == 39


def test_many_files_are_one_log_unless_any_two_disagree():
    whole = pd.DataFrame({"a": range(60)}, pd.date_range("2020-01-01", periods=60, freq="min"))
    parts = [whole[start : start + 4] for start in range(57, -1, -3)]
    stream = read_stream([*parts, whole[10:50]], TimeOptions())
    assert stream.table.index.nunique() == 60 and stream.name.endswith("and 9 more")
    with pytest.raises(StreetnoseError, match="same time with different values"):
        read_stream([whole[:50], whole[5:9], whole[30:34] + 1], TimeOptions())
