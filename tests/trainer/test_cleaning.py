import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import files

from support import ELECTRODES, SPLIT

FAULT = slice(2000, 2600)


def spoiled_hours(log):
    return log.index[FAULT].floor("h").unique()[2:-1]


@pytest.mark.parametrize(
    ("columns", "value", "said"),
    [
        (ELECTRODES, 0.0, "every sensor is zero"),
        (ELECTRODES[:1], 4095.0, "converter's end"),
        (ELECTRODES[:1], 231.5, "stuck"),
    ],
)
def test_a_loggers_faults_are_reported_and_not_trained_on(
    simulated, training, caplog, columns, value, said
):
    log, reference = simulated[0].copy(), simulated[1]
    log.loc[log.index[FAULT], columns] = value
    kept = trainer.train(log, "no2", reference, until=SPLIT, method="linear").X.index
    assert said in caplog.text
    assert spoiled_hours(log).isin(training.X.index).all()
    assert not spoiled_hours(log).isin(kept).any()


def test_a_frozen_clock_and_a_boot_in_1970_lose_only_their_rows(simulated, caplog):
    log = simulated[0].iloc[:3000]
    times = log.index.to_series()
    times.iloc[FAULT] = times.iloc[FAULT.start]
    times.iloc[:5] = pd.date_range("1970-01-01", periods=5, freq="min", tz="UTC")
    table = trainer.convert(log.set_axis(pd.DatetimeIndex(times)))
    assert list(table.index) == list(log.index.delete(np.r_[:5, FAULT]))
    assert "600 rows that repeat a time" in caplog.text
    assert "5 rows that are over a year from all the others" in caplog.text


def test_times_coarser_than_the_sampling_are_averaged():
    times = pd.date_range("2024-01-01", periods=40, freq="15s", tz="UTC").floor("min")
    table = trainer.convert(pd.DataFrame({"we": np.arange(1.0, 41)}, times))
    assert table["we"].tolist() == list(np.arange(2.5, 40, 4))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_workbook_or_parquet_file_predicts_as_the_table_does(
    simulated, training, tmp_path, suffix
):
    log, path = simulated[0].iloc[:400], tmp_path / f"log.{suffix}"
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["roof"]}).to_excel(book, sheet_name="About")
            log.tz_localize(None).to_excel(book, sheet_name="Data", startrow=2)
    else:
        log.to_parquet(path)
    found, expected = (trainer.predict(training.model, own) for own in (path, log))
    assert list(found.index) == list(expected.index)
    assert found["no2_ppb"].tolist() == pytest.approx(expected["no2_ppb"].tolist())


@pytest.mark.parametrize(
    ("suffix", "limit"), [("xlsx", "MAX_WORKBOOK_BYTES"), ("parquet", "MAX_PARQUET_CELLS")]
)
def test_packed_files_have_limits_and_may_be_damaged(
    simulated, tmp_path, monkeypatch, suffix, limit
):
    log, path = simulated[0].iloc[:50].tz_localize(None), tmp_path / f"log.{suffix}"
    log.to_excel(path) if suffix == "xlsx" else log.to_parquet(path)
    monkeypatch.setattr(files, limit, 100)
    with pytest.raises(StreetnoseError, match=r"over (the limit of )?100 "):
        trainer.convert(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(StreetnoseError, match="damaged"):
        trainer.convert(path)


@pytest.mark.parametrize("hours", [-1, 1, 5])
def test_a_reference_whose_clock_is_off_stops_the_training(simulated, training, hours):
    log, reference = simulated
    shifted = reference.set_axis(reference.index + pd.Timedelta(hours=hours))
    with pytest.raises(StreetnoseError, match=f"--lag={-hours}h .* --lag=0"):
        trainer.train(log, "no2", shifted, until=SPLIT)
    mended = trainer.train(log, "no2", shifted, until=SPLIT, lag=f"{-hours}h")
    assert mended.y.tolist() == training.y.tolist()
    assert mended.model.header["origin"]["lag"] == -3600 * hours
    insisted = trainer.train(log, "no2", shifted, until=SPLIT, lag="0")
    assert insisted.y.tolist() != training.y.tolist()
