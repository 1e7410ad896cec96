"""Made-up downloads in each portal's layout. All hold 10, 11, 12... from 00:00 UTC on 13 June."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError

HOUR = pd.Timedelta(hours=1)
HOURS = pd.date_range("2023-06-13", periods=50, freq="h", tz="UTC")
VALUES = 10.0 + np.arange(50)
UK_TITLE = 'Data supplied by UK-air\nAll Data GMT hour ending\nSite Name,,"Mill Lane",\n'


def ending(start, zone="UTC", day="%d/%m/%Y"):
    local = start.tz_convert(zone)
    return local.strftime(day), f"{local.hour + 1:02}:00"


def uk_air(start, value, status="V"):
    return "{},{},{},{} ugm-3".format(*ending(start), value, status)


def uba(start, value):
    return "DEXX001;\"'{} {}'\";40;{}".format(*ending(start, "Europe/Berlin", "%Y-%m-%d"), value)


def london(start, value, site="AB1"):
    return f"{site},NO2,{start:%d/%m/%Y %H:%M},{value},ug m-3,R"


def eea(start, value, validity=1):
    return f"XX1,SPO1,NO2,{value},µg/m3,{start + HOUR:%F %T} +01:00,{validity}"


def airnow(start, value, code=0):
    local = start - 5 * HOUR
    return f"Creek,370,NO2,1,{local:%-m/%-d/%Y,%-H:%M},-05:00,{value},PPB,{code}"


def openaq(start, value, unit="µg/m³"):
    return f"7,Square,no2,{value},{unit},{start + HOUR:%FT%TZ}"


def lcsqa(start, value, validity=1):
    return f"{start:%Y/%m/%d %T};FR1;Centre;NO2;{value};µg-m3;{validity}"


HEADERS = {
    uk_air: UK_TITLE + 'Date,Time,"Nitrogen dioxide",Status',
    uba: '"Station code";Date;"Ozone (O₃) One hour average in µg/m³";'
    '"Nitrogen dioxide (NO₂) One hour average in µg/m³"',
    london: "Site,Species,ReadingDateTime,Value,Units,Provisional or Ratified",
    eea: "AirQualityStation,SamplingPoint,AirPollutant,Concentration,UnitOfMeasurement,"
    "DatetimeBegin,Validity",
    airnow: "Site,Site AQS,Param,POC,Date (LST),Time (LST),Offset (LST),Value,Unit,QC Code",
    openaq: "location_id,location_name,parameter,value,unit,datetimeUtc",
    lcsqa: "Date de début;code site;nom site;Polluant;valeur;unité de mesure;validité",
}


def download(portal, hours=HOURS, values=VALUES):
    return "\n".join([HEADERS[portal], *map(portal, hours, values)]) + "\n"


@pytest.fixture
def read(tmp_path):
    def convert(text, **options):
        (tmp_path / "station.csv").write_text(text)
        return trainer.convert(tmp_path / "station.csv", "no2", **options)

    return convert


def check(table, hours=HOURS, values=VALUES):
    assert list(table.index) == list(hours)
    assert table.iloc[:, 0].tolist() == pytest.approx(list(values))


def options_for(portal):
    return {"timezone": "UTC"} if portal is lcsqa else {}


@pytest.mark.parametrize("portal", HEADERS)
def test_each_portal_gives_the_same_hours(read, portal):
    table = read(download(portal), **options_for(portal))
    check(table)
    assert list(table.columns) == ["no2_ppb" if portal is airnow else "no2_ugm3"]


@pytest.mark.parametrize("portal", HEADERS)
def test_footers_blank_rows_and_letter_case_change_nothing(read, portal):
    lines = download(portal).splitlines()
    text = "\r\n".join([*lines[:20], "", *lines[20:], "", "End of the data"])
    for spelled in (text.lower(), text.upper()):
        check(read(spelled, **options_for(portal)))


@pytest.mark.parametrize("portal", [london, eea, airnow, openaq])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv"])
def test_a_download_that_was_saved_again(tmp_path, portal, suffix):
    table, path = pd.read_csv(io.StringIO(download(portal))), tmp_path / f"again.{suffix}"
    if suffix == "csv":
        table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-16")
    else:
        getattr(table, {"xlsx": "to_excel", "parquet": "to_parquet"}[suffix])(path, index=False)
    check(trainer.convert(path, "no2"))


@pytest.mark.parametrize(
    ("portal", "flag"), [(uk_air, "S"), (eea, -1), (airnow, 9), (lcsqa, -1), (eea, -99)]
)
def test_a_value_flagged_invalid_is_left_out_and_counted(read, caplog, portal, flag):
    caplog.set_level("INFO")
    text = download(portal).replace(portal(HOURS[5], VALUES[5]), portal(HOURS[5], 900, flag))
    check(read(text, **options_for(portal)), HOURS.delete(5), np.delete(VALUES, 5))
    assert "49 valid values, left out 1 flagged invalid" in caplog.text


def test_uk_air_keeps_its_conventions_without_its_title(read):
    check(read(download(uk_air).removeprefix(UK_TITLE)))


def test_a_spreadsheet_turns_24_into_0_and_leaves_it_in_its_day(read):
    check(read(download(uk_air).removeprefix(UK_TITLE).replace("24:00", "00:00")))


def sorted_midnights(days, are_moved_on):
    hours = pd.date_range("2023-06-13", periods=24 * days, freq="h", tz="UTC")
    values = 50 + np.random.default_rng(0).normal(size=len(hours)).cumsum().round(1)
    ends = (hours + HOUR).where((hours.hour < 23) | are_moved_on, hours.normalize())
    rows = [f"{ends[n]:%d/%m/%Y,%H:%M},{values[n]},V ugm-3" for n in ends.argsort()]
    return "\n".join([HEADERS[uk_air], *rows]), hours, values


@pytest.mark.parametrize("are_moved_on", [False, True])
def test_a_sorted_files_midnights_are_placed_by_their_values(read, are_moved_on):
    text, hours, values = sorted_midnights(14, are_moved_on)
    check(read(text), hours, values)


def test_a_shuffled_files_midnights_stay(read):
    text, hours, values = sorted_midnights(14, True)
    top, rows = text.splitlines()[:4], text.splitlines()[4:]
    for seed in range(6):
        check(
            read("\n".join([*top, *np.random.default_rng(seed).permutation(rows)])), hours, values
        )


def test_one_gas_places_the_midnights_of_another(read):
    text, hours, _ = sorted_midnights(14, False)
    text = text.replace('"Nitrogen dioxide",Status', 'Ozone,Status,"Nitrogen dioxide",Status')
    check(read(text.replace("V ugm-3", "V ugm-3,7,V ugm-3")), hours, np.full(len(hours), 7.0))


def test_midnights_that_too_few_days_cannot_place_are_left_out(read, caplog):
    caplog.set_level("INFO")
    text, hours, values = sorted_midnights(3, False)
    check(read(text), hours[hours.hour < 23], values[hours.hour < 23])
    assert "3 at a 00:00 that may have been the 24:00 of its day" in caplog.text
    text, hours, values = sorted_midnights(3, True)
    check(read(text), hours, values)


def test_an_american_spreadsheet_puts_the_month_first(read):
    hours = HOURS - pd.Timedelta(days=10)
    text = re.sub(r"(\d\d)/(\d\d)/", r"\2/\1/", download(uk_air, hours))
    check(read(text), hours)


def test_retyped_times_void_the_conventions(read):
    rows = [f"{at:%d/%m/%Y,%I:%M:%S %p},{own}" for at, own in zip(HOURS, VALUES, strict=True)]
    text = "\n".join(["Date,Time,Nitrogen dioxide", *rows])
    with pytest.raises(StreetnoseError, match=r"retyped.*--timezone.*--stamps.*--reference-unit"):
        read(text)
    check(read(text, timezone="UTC", stamps="start", reference_unit="ugm3"))


def test_a_portal_that_names_no_zone_asks(read):
    with pytest.raises(StreetnoseError, match="--timezone"):
        read(download(lcsqa))
    check(read(download(lcsqa), reference_timezone="Europe/Paris"), HOURS - 2 * HOUR)


def test_the_logs_zone_does_not_move_a_portal_that_has_its_own(read):
    check(read(download(uk_air), timezone="Europe/London"))


@pytest.mark.parametrize("day", ["2023-03-25", "2023-10-28"])
def test_hours_around_a_change_of_the_clocks_keep_their_places(read, day):
    hours = pd.date_range(day, periods=50, freq="h", tz="UTC")
    found = read(download(uba, hours)).iloc[:, 0]
    assert len(found) >= 48
    assert found.tolist() == pd.Series(VALUES, hours)[found.index].tolist()


def test_several_sites_need_a_name(read):
    text = download(london) + "\n".join(london(hour, 99, "CD2") for hour in HOURS)
    with pytest.raises(StreetnoseError, match="--site: AB1, CD2"):
        read(text)
    with pytest.raises(StreetnoseError, match="no site 'ZZ'"):
        read(text, site="ZZ")
    check(read(text, site="ab1"))


def test_another_gas_is_never_taken_for_the_target(read):
    with pytest.raises(StreetnoseError, match=r"no reference values for no2.*NOX"):
        read(download(london).replace("NO2", "NOX"))


def test_each_row_is_converted_from_its_own_unit(read):
    text = download(openaq).replace(openaq(HOURS[0], 10.0), openaq(HOURS[0], 0.1, "ppm"))
    assert read(text).iloc[:2, 0].tolist() == pytest.approx([191.25, 11], rel=1e-4)


@pytest.mark.parametrize(
    ("portal", "options", "factor"),
    [
        (london, {"target_unit": "ppb"}, 1 / 1.9125),
        (london, {"target_unit": "ppb", "standard": "us"}, 1 / 1.8805),
        (airnow, {"target_unit": "µg/m³"}, 1.8805),
        (airnow, {"target_unit": "ppm"}, 0.001),
    ],
)
def test_units_convert_by_the_portals_standard(read, portal, options, factor):
    assert read(download(portal), **options).iloc[0, 0] == pytest.approx(10 * factor, rel=1e-4)


def test_airbase_has_a_row_a_day(tmp_path):
    cells = [f"{own}\t{int(own != 12)}" for own in VALUES[:48]]
    path = tmp_path / "XX000010000800100hour.1-1-2023.31-12-2023"
    path.write_text(
        "2023-06-13\t{}\n2023-06-14\t{}\n".format(*map("\t".join, (cells[:24], cells[24:])))
    )
    table = trainer.convert(path, "no2", timezone="UTC", reference_unit="ugm3")
    check(table, HOURS[:48].delete(2), np.delete(VALUES[:48], 2))


def test_a_plain_table_must_settle_its_zone_and_unit(read):
    text = pd.DataFrame({"time": HOURS.tz_localize(None) + HOUR, "NO2": VALUES}).to_csv(index=False)
    with pytest.raises(StreetnoseError, match=r"--timezone.*--reference-unit"):
        read(text)
    check(read(text, timezone="UTC", reference_unit="ppb", stamps="end"))


@given(
    st.sampled_from(list(HEADERS)), st.integers(0, 3000), st.integers(0, 40), st.text(max_size=6)
)
def test_a_damaged_download_is_read_or_refused(tmp_path_factory, portal, place, length, filler):
    text, path = download(portal), tmp_path_factory.getbasetemp() / "damaged.csv"
    place %= len(text)
    path.write_text(text[:place] + filler + text[place + length :])
    try:
        table = trainer.convert(path, "no2", timezone="UTC")
    except StreetnoseError as error:
        assert "damaged.csv" in str(error)
    else:
        assert table.index.is_monotonic_increasing
        assert np.isfinite(table.to_numpy()).all()


def plain(header, *rows):
    lines = [row(hour, value) for hour, value in zip(HOURS, VALUES, strict=True) for row in rows]
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,NO2\n,ug/m3", lambda t, v: f"{t},{v}"),
        ("time,NO2,unit", lambda t, v: f"{t},{v},ug/m3"),
        ("time,NO2,CO,CO unit,NO2 unit", lambda t, v: f"{t},{v},1,mg/m3,ug/m3"),
        ("date,hour,no2_ugm3", lambda t, v: f"{t:%F},{t.hour},{v}"),
        ("date,hour,parameter,value,unit", lambda t, v: f"{t:%F},{t.hour + 1},no2,{v},ugm3"),
        ("date,time,parameter,value,unit", lambda t, v: f"{','.join(ending(t))},no2,{v},ugm3"),
        ("end,parameter,value,unit", lambda t, v: f"{t + HOUR},no2,{v},ugm3"),
        ("stamp,parameter,value,unit", lambda t, v: f"{t},no2,{v},ugm3\n{t},o3,99,ugm3"),
        ("epoch,parameter,value,unit", lambda t, v: f"{t.timestamp():.0f},no2,{v},ugm3"),
    ],
)
def test_plain_tables_and_lists_give_the_same_hours(read, header, row):
    check(read(plain(header, row), timezone="UTC", target_unit="mgm3"), values=VALUES / 1000)


def test_a_unit_to_convert_to_is_not_the_files_unit(read):
    with pytest.raises(StreetnoseError, match="--reference-unit"):
        read(plain("time,no2", lambda t, v: f"{t},{v}"), target_unit="ppb")


def test_a_column_in_two_units_is_refused(read):
    with pytest.raises(StreetnoseError, match="in ppb and in ugm3"):
        read(plain("time,no2,unit", lambda t, v: f"{t},{v},{'ppb' if v < 20 else 'ugm3'}"))


@pytest.mark.parametrize(
    ("header", "cells"), [("no2_ppb", "{}"), ("species,value,unit", "no2,{},ppb")]
)
class TestPlain:
    def test_validity_is_honoured(self, read, header, cells):
        text = plain(f"time,{header},validity", lambda t, v: f"{t},{cells.format(v)},{int(v > 10)}")
        check(read(text), HOURS[1:], VALUES[1:])

    @pytest.mark.parametrize("name", ["Status", "QC flag", "instrumentStatus"])
    def test_a_status_in_words_is_honoured(self, read, caplog, header, cells, name):
        words = {10: "Calibration", 11: "FAULT", 12: ""}
        text = plain(
            f"time,{header},{name}", lambda t, v: f"{t},{cells.format(v)},{words.get(v, 'OK')}"
        )
        check(read(text), HOURS[2:], VALUES[2:])
        assert "is open" not in caplog.text

    def test_a_code_that_may_mean_either_is_named(self, read, caplog, header, cells):
        check(
            read(
                plain(f"time,{header},status", lambda t, v: f"{t},{cells.format(v)},{int(v > 10)}")
            )
        )
        assert "the meaning of 0, 1 in 'status' is open" in caplog.text

    def test_every_flag_counts_and_so_does_a_word_among_numbers(self, read, header, cells):
        def row(time, value):
            flags = {10: "invalid,0,up", 11: "1,span,up", 12: "1,0,error"}.get(value, "1,0,up")
            return f"{time},{cells.format(value)},{flags}"

        check(read(plain(f"time,{header},valid,qc,wifi_status", row)), HOURS[2:], VALUES[2:])

    @pytest.mark.parametrize("name", ["station_name", "code", "where"])
    def test_sites_are_never_averaged(self, read, header, cells, name):
        rows = (lambda t, v: f"{t},A,{cells.format(v)}", lambda t, _: f"{t},B,{cells.format(99)}")
        text = plain(f"time,{name},{header}", *rows)
        with pytest.raises(StreetnoseError, match=r"A, B.*--site|--site: A, B"):
            read(text)
        check(read(text, site="A"))

    def test_a_site_that_cannot_be_applied_is_refused(self, read, header, cells):
        rows = (lambda t, v: f"{t},{cells.format(v)}", lambda t, _: f"{t},{cells.format(99)}")
        with pytest.raises(StreetnoseError, match="no column names the site 'A'"):
            read(plain(f"time,{header}", *rows), site="A")


def test_uk_airs_sites_go_by_place_without_its_title(read):
    text = plain(
        "Date,Time" + ",Nitrogen dioxide,Status" * 2, lambda t, v: uk_air(t, v) + ",9,V ugm-3"
    )
    with pytest.raises(StreetnoseError, match="--site: column3, column5"):
        read(text)
    check(read(text, site="column3"))


@pytest.mark.parametrize("step", [1, -1])
def test_a_midnight_that_was_24_ends_its_day_after_a_gap_too(read, step):
    hours, values = HOURS.delete(22), np.delete(VALUES, 22)
    text = download(uk_air, hours[::step], values[::step]).replace("24:00", "00:00")
    check(read(text), hours, values)


def test_a_portals_date_order_holds_only_for_its_own_spelling(read):
    hours = HOURS[:5] - pd.Timedelta(days=10)
    check(read(text := download(london, hours, VALUES[:5])), hours, VALUES[:5])
    with pytest.raises(StreetnoseError, match="--date-order"):
        read(text.replace("03/06/", "6/3/"))


@pytest.mark.parametrize("first", ["2023-03-04", "2023-03-11"])
@pytest.mark.parametrize("is_swapped", [True, False])
def test_days_that_a_spreadsheet_took_for_months(tmp_path, first, is_swapped):
    hours = pd.date_range(first, periods=50, freq="h")
    table = pd.read_csv(io.StringIO(download(london, hours)))
    table["ReadingDateTime"] = [
        text if at.day > 12 else at.replace(month=at.day, day=at.month) if is_swapped else at
        for at, text in zip(hours, table["ReadingDateTime"], strict=True)
    ]
    table.to_excel(tmp_path / "again.xlsx", index=False)
    check(trainer.convert(tmp_path / "again.xlsx", "no2"), hours.tz_localize("UTC"))


def test_uba_without_its_subscripts(read):
    check(read(download(uba).replace("₂", "?").replace("₃", "?")))
