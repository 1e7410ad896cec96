"""Time `train` and `predict` on logs beside their peers in one run, on simulated data."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import peers
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tables import print_table
from timing import BIN, HEADER, HERE, Row, command, row, side_by_side

from streetnose import trainer
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.methods.folds import at_most, rmse
from streetnose.trainer.simulate import simulate_colocation

SCRIPT, STREETNOSE = (sys.executable, HERE / "peers.py"), BIN / "streetnose"


def host(folder: Path, days: int, label: str, rounds: int) -> Iterator[Row]:
    """The test follows training, and is a quarter as long."""
    compare = partial(side_by_side, rounds)
    log, reference, ours, theirs = (folder / n for n in ("a.csv", "b.csv", "a.snm", "a.joblib"))
    (whole,), station = simulate_colocation(days=1.25 * days, seed=days)
    save_csv(unit := whole[: 1440 * days], log)
    save_csv(station[: len(unit)].round(2), reference)
    yield compare(
        f"`train`, {label}",
        command(*SCRIPT, "train", log, reference, theirs),
        command(STREETNOSE, "train", log, "--reference", reference, "--target=no2", "-o", ours),
    )
    yield compare(
        f"`train()` in Python, {label}",
        lambda: peers.train(log, reference, theirs),
        lambda: trainer.train(log, "no2", reference),
    )
    hours, truth = (peers.hourly(own[len(unit) :]) for own in (whole, station["no2_ppb"]))
    minutes = trainer.predict(ours, whole)["no2_ppb"][len(unit) :]
    found = joblib.load(theirs).predict(hours), peers.hourly(minutes)
    yield row("Their RMSE on the days after", *(rmse(own - truth) for own in found), "ppb")

    save_one_svr(unit, reference, ours, theirs)
    yield compare(
        f"`predict`, {label}",
        command(*SCRIPT, "predict", theirs, log),
        command(STREETNOSE, "predict", ours, log),
    )
    yield compare(
        f"`predict()` on a DataFrame, {label}",
        lambda: joblib.load(theirs).predict(unit),
        lambda: trainer.predict(ours, unit),
    )


def save_one_svr(log: pd.DataFrame, reference: Path, ours: Path, theirs: Path) -> None:
    """The same settings and rows on both sides."""
    training = trainer.train(log, "no2", reference, method="svr")
    trainer.save_model(training.model, ours)
    own, rows = training.estimator, at_most(len(training.y), training.estimator.max_rows)
    scaler = StandardScaler().fit(training.X)
    svr = SVR(C=own.C_, gamma=0.5 / own.delta_**2, epsilon=own.epsilon_)
    svr.fit(scaler.transform(training.X)[rows], training.y.iloc[rows])
    joblib.dump(peer := make_pipeline(scaler, svr), theirs)
    apart = peer.predict(training.X) - own.predict(training.X.to_numpy())
    assert rmse(apart) < 0.05 * np.std(training.y), "the two models differ"


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        short = host(Path(scratch), 14, "two weeks of minutes", rounds=7)
        year = host(Path(scratch), 365, "a year of minutes", rounds=1)
        print_table(HEADER, [*short, *year])


if __name__ == "__main__":
    main()
