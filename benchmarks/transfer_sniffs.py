"""Transfer between units that sniff: concentrations on `twin`, and classes on `uci_drift`."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd
from chemotools.adaptation import DirectStandardization
from datasets import twin, uci_drift
from joblib import Parallel, delayed
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import print_table

from streetnose import trainer
from streetnose.trainer import Sniffs
from streetnose.trainer.transfers.choosing import SELECTORS
from streetnose.trainer.transfers.transferring import METHODS


def twin_pair(master: Sniffs, unit: Sniffs) -> dict[str, float]:
    logging.disable(logging.WARNING)
    first, later = unit[unit.labels["repeat"] == 1], unit[unit.labels["repeat"] > 1]
    model = trainer.train(master, "ppm").model
    one_day = trainer.train(master[master.labels["repeat"] == 1], "ppm").model
    carried = {
        f"`--method {m}`": trainer.transfer(model, first, master, samples=4, method=m)
        for m in METHODS
    }
    files = carried["`--method svr`"].samples
    carried["default, with no `--master`"] = trainer.transfer(model, first, samples=4, target="ppm")
    carried["default, master trained on repeat 1 only"] = trainer.transfer(
        one_day, first, master, samples=4
    )

    predicted = {"no transfer": trainer.predict(model, later).iloc[:, 0]}
    for name, features in (("raw", np.asarray), ("baseline ratios", ratios)):
        predicted[f"chemotools, direct standardization, {name}"] = peer(
            features, master, first, later, files
        )
    predicted |= {
        name: trainer.predict(own.model, later).iloc[:, 0] for name, own in carried.items()
    }
    span = np.ptp(master.labels["ppm"])
    return {
        name: np.sqrt(np.mean((np.asarray(own) - later.labels["ppm"].to_numpy()) ** 2)) / span
        for name, own in predicted.items()
    }


def ratios(curves: list[np.ndarray]) -> np.ndarray:
    return np.log(np.array(curves)[:, :3].mean(axis=1, keepdims=True) / curves)


def peer(
    features: Callable, master: Sniffs, first: Sniffs, later: Sniffs, files: list[str]
) -> np.ndarray:
    def rows(sniffs: Sniffs) -> np.ndarray:
        return features(sniffs.curves).reshape(len(sniffs), -1)

    own = first[first.labels.index.get_indexer(files)]
    same = master[master.labels["repeat"] == 1]
    same = same[pd.Index(same.labels["ppm"]).get_indexer(own.labels["ppm"])]
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 20)))
    standardization = DirectStandardization().fit(rows(own), X_source=rows(same))
    return ridge.fit(rows(master), master.labels["ppm"]).predict(
        standardization.transform(rows(later))
    )


def twin_table() -> None:
    sniffs = twin()
    sets = {
        key: sniffs[rows] for key, rows in sniffs.labels.groupby(["gas", "unit"]).indices.items()
    }
    keys = [(gas, m, u) for gas, m in sets if m <= 3 for u in range(1, 6) if u != m]
    found = Parallel(-1)(delayed(twin_pair)(sets[gas, m], sets[gas, u]) for gas, m, u in keys)
    results = pd.DataFrame(found, [gas for gas, _, _ in keys])
    table = pd.concat([results.mean().to_frame("All").T, results.groupby(level=0).mean()]).T
    print_table(
        ["twin, RMSE as a share of the range", *table.columns],
        [
            [name + " (the default)" * ("prior" in name), *(f"{value:.1%}" for value in row)]
            for name, row in table.iterrows()
        ],
    )


def drift_table() -> None:
    batches = uci_drift()
    first = batches.pop(1)
    model, results = trainer.train(first, "gas").model, {}

    def accuracy(predicted: object, rest: pd.DataFrame) -> float:
        return np.mean(np.asarray(predicted) == rest["gas"].to_numpy())

    for number, batch in batches.items():
        found = results[f"{number}"] = {
            "no transfer": accuracy(trainer.predict(model, batch)["gas"], batch)
        }
        for selector in SELECTORS:
            # The selector sees no label.
            chosen = trainer.select(model, batch.drop(columns="gas"), 25, selector=selector)
            rows = [int(file.rpartition(":")[2]) - 1 for file in chosen.index]
            samples, rest = batch.iloc[rows], batch.drop(index=rows)
            if selector == "medoids":
                both = pd.concat([first, samples])
                weights = np.append(np.ones(len(first)), np.full(25, len(first) / 25))
                peer = make_pipeline(StandardScaler(), SVC(C=100))
                peer.fit(both.drop(columns="gas"), both["gas"], svc__sample_weight=weights)
                found["scikit-learn's SVC on batch 1 and the same samples"] = accuracy(
                    peer.predict(rest.drop(columns="gas")), rest
                )
            carried = trainer.transfer(model, samples, target="gas").model
            name = f"`--selector {selector}`" + " (the default)" * (selector == "medoids")
            found[name] = accuracy(trainer.predict(carried, rest)["gas"], rest)
    table = pd.DataFrame(results)
    print_table(
        ["uci_drift, accuracy by batch", "Mean", *table.columns],
        [
            [name, *(f"{value:.1%}" for value in (row.mean(), *row))]
            for name, row in table.iterrows()
        ],
    )


if __name__ == "__main__":
    twin_table()
    drift_table()
