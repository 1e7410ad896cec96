"""Time odour recognition beside its peers in one run, on simulated sniffs."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from odours_paper import rows
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import print_table
from threadpoolctl import threadpool_limits
from timing import BIN, HEADER, HERE, Row, command, side_by_side

from streetnose import trainer
from streetnose.trainer.data.write import save_sniffs
from streetnose.trainer.methods.odours.catalogue import Sizes
from streetnose.trainer.methods.odours.recipes import recipe
from streetnose.trainer.simulate import simulate_odours


def commands(folder: Path, label: str, rounds: int, **shape: float) -> Iterator[Row]:
    index, script = (
        save_sniffs(simulate_odours(**shape), folder),
        (sys.executable, HERE / "peers.py"),
    )
    ours, theirs, compare = folder / "m.snm", folder / "m.joblib", partial(side_by_side, rounds)
    yield compare(
        f"`train`, {label}",
        command(*script, "train_on_odours", index, theirs),
        command(BIN / "streetnose", "train", index, "--target=odour", "-o", ours),
    )
    yield compare(
        f"`predict`, {label}",
        command(*script, "predict_sniffs", theirs, index),
        command(BIN / "streetnose", "predict", ours, index),
    )


def composite() -> Iterator[Row]:
    sniffs = simulate_odours()
    X, y = rows(sniffs), sniffs.labels["odour"]
    ours, peer = (
        recipe("cvs", X.shape[1], 2000, Sizes()).as_pipeline(),
        make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()),
    )
    yield side_by_side(
        7,
        "Fitting the composite model, 160 by 32,000",
        partial(peer.fit, X, y),
        partial(ours.fit, X, y),
    )

    scaler, neighbour = peer[0], KNeighborsClassifier(1).fit(ours[:-1].transform(X), y)

    def by_hand() -> object:
        windows = sliding_window_view(scaler.transform(X[:1])[0], 400)[::200][ours[2].selected_]
        return neighbour.predict((ours[3].components_ @ windows).T.reshape(1, -1))

    model = trainer.train(sniffs, "odour", method="cvs").model
    predictor = trainer.predictor(model)
    one = partial(predictor.run, X[:1], np.zeros((1, 1)))
    # With more, each side's idle threads spin on the cores that the other needs.
    with threadpool_limits(1):
        yield side_by_side(21, "One odour by that model, on one thread", by_hand, one, calls=25)


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        small = commands(
            Path(scratch, "a"),
            "60 sniffs of 8 by 200",
            5,
            count=60,
            vapours=4,
            channels=8,
            period=1,
        )
        large = commands(Path(scratch, "b"), "160 sniffs of 16 by 2,000", 3)
        print_table(HEADER, [*small, *large, *composite()])


if __name__ == "__main__":
    main()
