"""Time single predictions, tuning, selection and start-up beside their peers, on simulated data."""

import logging
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import skl2onnx
from astartes.samplers import SPXY as PeerSPXY  # noqa: N811
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tables import print_table
from threadpoolctl import threadpool_limits
from timing import BIN, HEADER, Row, command, row, side_by_side

from streetnose import trainer
from streetnose.protocol.model import Model
from streetnose.trainer.methods import SPXY, KernelSPXY, PatternSearchSVR
from streetnose.trainer.simulate import simulate_sniffs
from streetnose.trainer.store.database import Store


def flat(sniffs: trainer.Sniffs) -> np.ndarray:
    return np.array([curves.T.ravel() for curves in sniffs.curves])


def session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def one_prediction(
    folder: Path, work: str, peer: object, model: Model, x: np.ndarray
) -> Iterator[Row]:
    graph = skl2onnx.to_onnx(peer, x.astype(np.float32), target_opset=17).SerializeToString()
    theirs = partial(session(graph).run, None, {"X": x.astype(np.float32)})
    trainer.save_model(model, weights := folder / "m.snm")
    trainer.save_onnx(model, exported := folder / "m.onnx")
    node = partial(trainer.predictor(weights).run, x, np.zeros((1, 1)))
    feed = {"channels": x, "elapsed": np.zeros(1), "state": np.zeros(0)}
    ours = partial(session(exported.read_bytes()).run, ["prediction"], feed)
    yield side_by_side(21, f"{work}, by weight file", theirs, node, calls=25)
    yield side_by_side(21, "The same, by our ONNX", theirs, ours, calls=25)
    yield row("The same, size of the file", len(graph) / 1e6, weights.stat().st_size / 1e6, "MB")


def predictions(folder: Path) -> Iterator[Row]:
    master, unit = simulate_sniffs(780)  # which makes about 500 vectors
    X, y = flat(master), master.labels["no2_ppb"]
    training = trainer.train(master, "no2", method="svr", baseline="none")
    tuned = training.estimator
    svr = SVR(C=tuned.C_, gamma=0.5 / tuned.delta_**2, epsilon=tuned.epsilon_)
    peer = make_pipeline(StandardScaler(), svr).fit(X, y)
    work = f"One prediction, SVR of {X.shape[1]} inputs and {len(svr.support_)} vectors"
    yield from one_prediction(folder, work, peer, training.model, X[:1])

    carried = trainer.transfer(training.model, unit[:10], master[:10], method="svr").model
    each = MultiOutputRegressor(SVR(C=2000, gamma=1 / 1800, epsilon=1e-4))
    standardization = make_pipeline(StandardScaler(), each).fit(flat(unit[:10]), X[:10])
    both = make_pipeline(*(step for _, step in standardization.steps + peer.steps))
    yield from one_prediction(
        folder, "Behind the paper's transfer", both, carried, flat(unit[10:11])
    )


def tuning() -> Iterator[Row]:
    (sniffs,) = simulate_sniffs(508 + 300, units=1, seed=5)
    X, y = flat(sniffs), sniffs.labels["no2_ppb"].to_numpy()
    grid = {"C": [30, 100, 300, 1000, 3000, 10_000], "gamma": [1e-5, 1e-4, 1e-3, 1e-2]}
    search = GridSearchCV(SVR(), grid, cv=KFold(10), scoring="neg_mean_squared_error", n_jobs=-1)
    both = make_pipeline(StandardScaler(), search), PatternSearchSVR(folds=10)
    fits = (partial(own.fit, X[:508], y[:508]) for own in both)
    yield side_by_side(3, "Tuning an SVR, 508 by 900, 10 folds", *fits)
    errors = (np.std(own.predict(X[508:]) - y[508:], mean=0) for own in both)
    yield row("Its RMSE on 300 other sniffs", *errors, "ppb")


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def selection() -> Iterator[Row]:
    X = np.random.default_rng(0).normal(size=(10_000, 16))
    y = X[:, -1] + np.random.default_rng(1).normal(size=len(X))

    def peer() -> object:
        return PeerSPXY(X, y, None, {}).get_sample_idxs(100)

    plain, kernel = (partial(own(100).fit, X, y) for own in (SPXY, KernelSPXY))
    most = peak_megabytes(peer)
    for name, own in (("SPXY", plain), ("Kernel SPXY", kernel)):
        yield side_by_side(3, f"{name}, 100 of 10,000 by 16", peer, own)
        yield row("The same, memory", most, peak_megabytes(own), "MB")


def start_up(folder: Path) -> Iterator[Row]:
    peer, store = command(sys.executable, "-c", "import sklearn.svm"), folder / "fleet.db"
    with Store(store, writable=True):
        pass
    for words in (["--help"], ["inspect", folder / "m.snm"], ["status", "--store", store]):
        ours = command(BIN / "streetnose", *words, check=words[0] != "status")
        yield side_by_side(7, f"`streetnose {words[0]}`", peer, ours)


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        with threadpool_limits(1):
            single = list(predictions(Path(scratch)))
        print_table(HEADER, [*single, *start_up(Path(scratch)), *tuning(), *selection()])


if __name__ == "__main__":
    main()
