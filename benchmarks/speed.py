"""Time each interface beside its peer in one run, on simulated data."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import peers
from tables import print_table
from timing import BIN, HERE, Row, command, side_by_side

from streetnose import trainer
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.simulate import simulate_colocation


def host(folder: Path, days: int, label: str, rounds: int) -> Iterator[Row]:
    compare = partial(side_by_side, rounds)
    log, reference, ours, theirs = (folder / n for n in ("a.csv", "b.csv", "a.snm", "a.joblib"))
    (unit,), station = simulate_colocation(days=days, seed=days)
    save_csv(unit, log)
    save_csv(station.round(2), reference)
    script = (sys.executable, HERE / "peers.py")
    yield compare(
        f"`train`, {label}",
        command(*script, "train", log, reference, theirs),
        command(
            BIN / "streetnose", "train", log, "--reference", reference, "--target=no2", "-o", ours
        ),
    )
    yield compare(
        f"`train()` in Python, {label}",
        lambda: peers.train(log, reference, theirs),
        lambda: trainer.train(log, "no2", reference),
    )
    yield compare(
        f"`predict`, {label}",
        command(*script, "predict", theirs, log),
        command(BIN / "streetnose", "predict", ours, log),
    )
    yield compare(
        f"`predict()` on a DataFrame, {label}",
        lambda: joblib.load(theirs).predict(unit),
        lambda: trainer.predict(ours, unit),
    )


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [
            *host(folder, 14, "two weeks of minutes", rounds=7),
            *host(folder, 365, "a year of minutes", rounds=1),
        ]
    print_table(["Work", "Peer", "streetnose", "Gain"], rows)


if __name__ == "__main__":
    main()
