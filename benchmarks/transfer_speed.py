"""Time transfer, selection and sniffs beside their peers in one run, on simulated data."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
from astartes.samplers import SPXY as PeerSPXY  # noqa: N811
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tables import print_table
from timing import BIN, HEADER, HERE, Row, command, side_by_side

from streetnose import trainer
from streetnose.trainer.data.write import save_csv, save_sniffs
from streetnose.trainer.methods import SPXY, SVRStandardization
from streetnose.trainer.simulate import simulate_colocation, simulate_sniffs

SCRIPT, STREETNOSE = (sys.executable, HERE / "peers.py"), BIN / "streetnose"


def logs(folder: Path, units: int, days: int, label: str, rounds: int) -> Iterator[Row]:
    """The master's log is two weeks, or as long as the units' if that is more."""
    folder.mkdir()
    (master, *others), station = simulate_colocation(max(days, 14), 1 + units, seed=units + days)
    log, ours, theirs = save_csv(master, folder / "m.csv"), folder / "m.snm", folder / "m.joblib"
    paths = [save_csv(own[-1440 * days :], folder / f"{n}.csv") for n, own in enumerate(others)]
    reference = save_csv(station[: 14 * 1440], folder / "reference.csv")
    peers.train(log, reference, theirs)
    trainer.save_model(trainer.train(log, "no2", reference).model, ours)
    yield side_by_side(
        rounds,
        f"`transfer`, {label}",
        command(*SCRIPT, "transfer", theirs, log, folder, *paths),
        command(STREETNOSE, "transfer", ours, "--master", log, "--unit", *paths, "-o", folder),
    )
    yield side_by_side(
        rounds,
        f"`transfer_fleet()` in Python, {label}",
        lambda: peers.transfer(theirs, log, folder, *paths),
        lambda: trainer.transfer_fleet(ours, {path.stem: path for path in paths}, log),
    )


def sniffs(folder: Path, count: int, rounds: int) -> Iterator[Row]:
    compare = partial(side_by_side, rounds)
    index = save_sniffs(simulate_sniffs(count, units=1, seed=count)[0], folder)
    ours, theirs = folder / "m.snm", folder / "m.joblib"
    yield compare(
        f"`train`, {count} sniffs",
        command(*SCRIPT, "train_on_sniffs", index, theirs),
        command(STREETNOSE, "train", index, "--target=no2", "-o", ours),
    )
    yield compare(
        f"`predict`, {count} sniffs",
        command(*SCRIPT, "predict_sniffs", theirs, index),
        command(STREETNOSE, "predict", ours, index),
    )


def the_papers_parts() -> Iterator[Row]:
    master, unit = (np.reshape(s.curves, (len(s), -1)) for s in simulate_sniffs())
    svr = MultiOutputRegressor(SVR(C=2000, gamma=1 / 1800, epsilon=1e-4))
    peer, ours = make_pipeline(StandardScaler(), svr), SVRStandardization()
    yield side_by_side(
        5,
        "SVR standardization of 900 outputs, fit on 10 samples",
        lambda: peer.fit(unit[:10], master[:10]),
        lambda: ours.fit(unit[:10], master[:10]),
    )
    yield side_by_side(
        5,
        "The same, applied to one sniff",
        lambda: peer.predict(unit[:1]),
        lambda: ours.transform(unit[:1]),
    )
    y = master[:, -1] + np.random.default_rng(0).normal(size=len(master))
    yield side_by_side(
        5,
        "SPXY, 10 of 508 by 900",
        lambda: PeerSPXY(master, y, None, {}).get_sample_idxs(10),
        partial(SPXY(10).fit, master, y),
    )


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [
            *logs(folder / "one", 1, 1, "one unit for a day", rounds=7),
            *logs(folder / "year", 1, 365, "one unit for a year", rounds=1),
            *logs(folder / "fleet", 100, 7, "100 units for a week", rounds=3),
            *sniffs(folder / "few", 60, rounds=5),
            *sniffs(folder / "many", 508, rounds=1),
            *the_papers_parts(),
        ]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
