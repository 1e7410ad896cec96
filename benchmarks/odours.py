"""Odour recognition with defaults, beside scikit-learn, and how often a new odour is `unknown`."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from datasets import odours, with_noise
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import print_table

from streetnose import trainer
from streetnose.trainer import Sniffs
from streetnose.trainer.simulate import simulate_odours

SEEDS = range(10)


@dataclass
class Fold:
    task: str
    seen: Sniffs
    unseen: Sniffs
    options: dict = field(default_factory=dict)


def folds(
    task: str, sniffs: Sniffs, splitter, groups=None, tested=None, **options
) -> Iterator[Fold]:
    for seen, unseen in splitter.split(sniffs.curves, sniffs.labels["odour"], groups):
        yield Fold(task, sniffs[seen], (tested or sniffs)[unseen], options)


def wine_folds(task: str, seen: Sniffs, tested: Sniffs, seed: int) -> Iterator[Fold]:
    splitter = StratifiedGroupKFold(4, shuffle=True, random_state=200 + seed)
    return folds(task, seen, splitter, seen.labels["bottle"], tested)


def smellnet_folds(task: str, sniffs: Sniffs, **options) -> Iterator[Fold]:
    turn = sniffs.labels.groupby("odour").cumcount()
    return folds(task, sniffs, LeaveOneGroupOut(), turn, **options)


def clean_folds() -> Iterator[Fold]:
    wine, twin = odours("wine", "grade", slice(2, 8)), odours("twin", "gas", slice(None))
    smellnet, coffee = (
        odours("smellnet", "folder", slice(6)),
        odours("coffee", "grade", slice(None)),
    )
    for seed in SEEDS:
        yield from wine_folds("wine", wine, wine, seed)
    yield from smellnet_folds("smellnet", smellnet, channels=list(smellnet.channels))
    yield from folds("twin", twin, LeaveOneGroupOut(), twin.labels["unit"])
    for seed in SEEDS:
        yield from folds(
            "coffee", coffee, StratifiedKFold(8, shuffle=True, random_state=200 + seed)
        )


def all_folds() -> Iterator[Fold]:
    for fold in clean_folds():
        yield fold
        if fold.task in ("wine", "twin"):
            plain = replace(fold.seen, labels=fold.seen.labels[["odour"]])
            yield replace(fold, task=f"{fold.task}, with no group label", seen=plain)
        if fold.task == "smellnet":
            yield replace(fold, task="smellnet, with no `--channels`", options={})
            seen, unseen = (
                replace(own, curves=[curve - curve[:20].mean(axis=0) for curve in own.curves])
                for own in (fold.seen, fold.unseen)
            )
            yield Fold("smellnet, baselines removed", seen, unseen, fold.options)
    wine = odours("wine", "grade", slice(2, 8))
    for seed in SEEDS:
        noisy = with_noise(wine, seed)
        yield from wine_folds("wine, noise on all", noisy, noisy, seed)
        yield from wine_folds("wine, noise on test sniffs", wine, noisy, seed)


def peers(X: np.ndarray, y: pd.Series, tested: np.ndarray) -> dict[tuple[str, object], np.ndarray]:
    scaler = StandardScaler().fit(X)
    X, tested = scaler.transform(X), scaler.transform(tested)
    projection = PCA(40, random_state=0).fit(X)
    own, theirs = projection.transform(X), projection.transform(tested)
    found = {
        ("PCA + LDA", n): LinearDiscriminantAnalysis().fit(own[:, :n], y).predict(theirs[:, :n])
        for n in (10, 20, 40)
    }
    for kernel, C in (("rbf", 1), ("rbf", 10), ("rbf", 100), ("linear", 1)):
        found["SVM", (kernel, C)] = SVC(kernel=kernel, C=C).fit(X, y).predict(tested)
    return found | {("Nearest neighbour", 1): KNeighborsClassifier(1).fit(X, y).predict(tested)}


def score(fold: Fold) -> list[dict]:
    logging.disable(logging.WARNING)
    model = trainer.train(fold.seen, "odour", **fold.options).model
    found = {("streetnose", ""): trainer.predict(model, fold.unseen)["odour"].to_numpy()}
    if "with no" not in fold.task:
        ways = [np.array] + [log_ratios] * (fold.task == "twin")
        for way in ways:
            X, tested = (way(own.curves).reshape(len(own), -1) for own in (fold.seen, fold.unseen))
            for (name, setting), own in peers(X, fold.seen.labels["odour"], tested).items():
                found[name, (way.__name__, setting)] = own
    truth = fold.unseen.labels["odour"].to_numpy()
    return [
        {
            "task": fold.task,
            "method": name,
            "setting": str(setting),
            "right": sum(own == truth),
            "all": len(truth),
        }
        for (name, setting), own in found.items()
    ]


def log_ratios(curves: list[np.ndarray]) -> np.ndarray:
    return np.log(np.array(curves)[:, :3].mean(axis=1, keepdims=True) / curves)


def accuracy_table() -> None:
    results = pd.DataFrame(
        [r for rows in Parallel(-1)(map(delayed(score), all_folds())) for r in rows]
    )
    totals = results.groupby(["task", "method", "setting"]).sum()
    table = (totals["right"] / totals["all"]).groupby(["task", "method"]).max().unstack()
    table = table[["PCA + LDA", "SVM", "Nearest neighbour", "streetnose"]]
    print_table(
        ["Accuracy", *table.columns],
        [
            [task, *("" if np.isnan(v) else f"{v:.1%}" for v in row)]
            for task, row in table.iterrows()
        ],
    )


def left_out(fold: Fold) -> list[tuple[str, bool, bool]]:
    """Each of up to 8 classes in turn: whether a test sniff is of that class, and `unknown`."""
    logging.disable(logging.WARNING)
    classes, found = sorted(set(fold.seen.labels["odour"])), []
    for name in classes[:: -(-len(classes) // 8)]:
        model = trainer.train(
            fold.seen[fold.seen.labels["odour"] != name], "odour", **fold.options
        ).model
        unknown = trainer.predict(model, fold.unseen)["quality"] == "unknown"
        found += [
            (fold.task, *pair)
            for pair in zip(fold.unseen.labels["odour"] == name, unknown, strict=True)
        ]
    return found


def unknown_table() -> None:
    simulated = folds("simulated", simulate_odours(period=1.0), StratifiedKFold(4))
    found = Parallel(-1)(map(delayed(left_out), [*clean_folds(), *simulated]))
    results = pd.DataFrame(
        [row for rows in found for row in rows], columns=["task", "new", "unknown"]
    )
    table = results.groupby(["task", "new"], sort=False)["unknown"].mean().unstack(sort=False)
    print_table(
        ["Called `unknown`", "Sniffs of the class left out", "Sniffs of known classes"],
        [[task, f"{row[True]:.0%}", f"{row[False]:.1%}"] for task, row in table.iterrows()],
    )


if __name__ == "__main__":
    accuracy_table()
    unknown_table()
