"""The real data sets, as cases with a training part and a later test part."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from peers import read

from streetnose.trainer import Sniffs
from streetnose.trainer.data.sniff_sets import read_sniffs
from streetnose.trainer.simulate import simulate_colocation

_ELECTRODES = ["no2-A", "no2-W", "o3-A", "o3-W", "co-A", "co-W"]
# Boards and split days. shafter_15 is cut where its converter sticks.
_METASENSE = {
    "donovan_19": (18, 21),
    "donovan_21": (18, 21),
    "shafter_15": (17, 18, 19, 20),
    "shafter_18": (15, 16),
}
_SHARED_DAYS = {"donovan": (17, 19, 21), "shafter": (15, 16, 17)}
_UCI_PERIODS = (
    ("2004-03-01", "2004-04-01", "2004-05-01"),
    ("2004-06-01", "2004-06-15", "2004-07-15"),
    ("2004-09-01", "2004-11-01", "2005-01-01"),
    ("2005-01-01", "2005-02-01", "2005-04-01"),
    ("2004-03-01", "2004-03-25", "2004-06-01"),
    ("2004-03-01", "2004-05-01", "2004-07-01"),
    ("2004-03-01", "2004-06-01", "2005-05-01"),
    ("2004-03-01", "2004-09-01", "2005-05-01"),
    ("2004-03-01", "2004-12-01", "2005-05-01"),
    ("2004-03-01", "2005-01-01", "2005-05-01"),
)


@dataclass
class Case:
    group: str
    name: str
    log: pd.DataFrame
    reference: pd.Series
    split: pd.Timestamp


def data_folder() -> Path:
    if "STREETNOSE_DATA" not in os.environ:
        sys.exit("Set STREETNOSE_DATA to the folder of real data; docs/benchmarks.md lists it.")
    return Path(os.environ["STREETNOSE_DATA"])


def ispra(gas: str, day: int) -> Iterator[Case]:
    folder = data_folder() / "ispra"
    reference = read(folder / "reference.csv")[gas]
    for path in sorted(folder.glob("4*.csv")):
        split = pd.Timestamp(f"2020-01-{day}", tz="UTC")
        yield Case(f"ispra {gas}, {day} January", path.stem, read(path), reference, split)


def metasense(gas: str, same_days: bool = False) -> Iterator[Case]:
    """With `same_days`, the two boards of a site have the same splits."""
    for board, days in _METASENSE.items():
        table = read(data_folder() / "metasense" / f"{board}.csv")
        if board == "shafter_15":
            table = table[:"2017-09-23 05:00"]
        log = table[[*_ELECTRODES, "temperature", "pressure", "humidity"]]
        reference = (1000 * table[f"epa-{gas}"]).rename(f"{gas}_ppb")
        for day in _SHARED_DAYS[board.split("_")[0]] if same_days else days:
            split = pd.Timestamp(f"2017-09-{day}", tz=table.index.tz)
            group = f"metasense {board.split('_')[0]} {gas}_ppb"
            yield Case(group, f"{board}, {day} September", log, reference, split)


def uci(column: str, name: str) -> Iterator[Case]:
    path = data_folder() / "uci_air_quality" / "AirQualityUCI.csv"
    table = pd.read_csv(path, sep=";", decimal=",", na_values=[-200]).dropna(subset="Date")
    table.index = pd.to_datetime(table.Date + table.Time, format="%d/%m/%Y%H.%M.%S", utc=True)
    channels = [*table.filter(like="PT08").columns, "T", "RH", "AH"]
    for start, split, end in _UCI_PERIODS:
        part, label = table[start:end], f"{start} to {split} to {end}"
        reference = part[column].rename(name)
        moment = pd.Timestamp(split, tz="UTC")
        yield Case(f"uci_air_quality {name}", label, part[channels], reference, moment)


def twin() -> Sniffs:
    folder = data_folder() / "twin"
    labels = pd.read_csv(folder / "index.csv", index_col="file")
    tables = [pd.read_csv(folder / file, index_col="seconds") for file in labels.index]
    return Sniffs.from_arrays(tables, labels, tables[0].columns, period=25)


def odours(name: str, label: str, channels: slice) -> Sniffs:
    """A set with all curves stretched to the usual length, and its classes as `odour`."""
    sniffs = read_sniffs(data_folder() / name, bool)
    names, (instants, _) = sniffs.channels[channels], sniffs.usual_shape()
    curves = sniffs.rows(names, instants, 0).reshape(len(sniffs), len(names), instants)
    return Sniffs.from_arrays(
        curves.swapaxes(1, 2), sniffs.labels.assign(odour=sniffs.label(label)), names
    )


def with_noise(sniffs: Sniffs, seed: int) -> Sniffs:
    """Gaussian, 3 standard deviations of each variable."""
    curves = np.array(sniffs.curves)
    noise = 3 * curves.std(axis=0) * np.random.default_rng(seed).normal(size=curves.shape)
    return replace(sniffs, curves=list(curves + noise))


def uci_drift() -> dict[int, pd.DataFrame]:
    """Each batch's features and its `gas`. A line is `class;ppm 1:value 2:value ...`."""
    batches = {}
    for path in sorted((data_folder() / "uci_drift").glob("batch*.dat")):
        lines = [line.split() for line in path.read_text().splitlines()]
        values = [[float(cell.partition(":")[2]) for cell in line[1:]] for line in lines]
        gases = [f"gas {line[0].partition(';')[0]}" for line in lines]
        batches[int(path.stem[5:])] = pd.DataFrame(values).add_prefix("f").assign(gas=gases)
    return batches


def simulated_hot_spell() -> Iterator[Case]:
    """Units whose test days are hotter and drier than any training day."""
    for seed in range(7):
        (log,), reference = simulate_colocation(days=14, seed=seed, heat_from_day=9)
        split = log.index[0] + pd.Timedelta(days=9)
        yield Case("simulated hot spell no2_ppb", f"seed {seed}", log, reference["no2_ppb"], split)


def all_cases() -> list[Case]:
    return [
        *(case for day in (25, 22, 23, 24, 26, 27, 28) for case in ispra("no2_ppb", day)),
        *(case for gas in ("o3_ppb", "no_ppb", "co_ppm") for case in ispra(gas, 25)),
        *metasense("no2"),
        *metasense("o3"),
        *uci("NO2(GT)", "no2_ugm3"),
        *uci("CO(GT)", "co_mgm3"),
        *simulated_hot_spell(),
    ]
