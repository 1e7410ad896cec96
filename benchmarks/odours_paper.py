"""Tables 2 and 3 and figures 6 and 8 of Choi and Jeong (2014), under their protocol.

That is 8 random folds, 8 times over, on variables that are standardized by each training part.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import odours, with_noise
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import RepeatedKFold
from sklearn.pipeline import make_pipeline
from tables import print_table

from streetnose import trainer
from streetnose.export.weight_file import encode_model
from streetnose.trainer import Sniffs, methods
from streetnose.trainer.simulate import simulate_odours

LENGTHS, SHIFTS = (100, 200, 400, 800, 1600), range(50, 251, 25)
DIMENSIONS = (1, 3, 5, 11, 16, 21, 26, 31, 36)
OTHERS = {
    "LDA": methods.FisherLDA(36),
    "FF": methods.FeatureFeedback(36),
    "CC-PCA": methods.ComponentCorrection(36),
    "CC-CPCA": methods.ComponentCorrection(36, common=True),
}


def rows(sniffs: Sniffs) -> np.ndarray:
    return np.swapaxes(sniffs.curves, 1, 2).reshape(len(sniffs), -1)


def composite(length: int, shift: int | None, dimension: int) -> object:
    steps = methods.CompositeVectors(length, shift), methods.DiscriminantSelection()
    return make_pipeline(*steps, methods.CompositeLDA(dimension))


def one_fold(
    X: np.ndarray, y: np.ndarray, seen: np.ndarray, unseen: np.ndarray, tables: bool
) -> dict:
    X = methods.Standardizer().fit(X[seen]).transform(X)

    def rates(projection: object, dimensions: tuple[int, ...], length: int = 1) -> dict[int, float]:
        """Of the nearest neighbour rule, on the first so many features."""
        features = projection.fit(X[seen], y[seen]).transform(X).reshape(len(X), length, -1)
        found = {}
        for dimension in dimensions:
            own = features[:, :, :dimension].reshape(len(X), -1)
            nearest = pairwise_distances_argmin(own[unseen], own[seen])
            found[dimension] = np.mean(y[seen][nearest] == y[unseen])
        return found

    found = {name: rates(projection, DIMENSIONS) for name, projection in OTHERS.items()}
    found["CVS"] = rates(composite(400, 200, 36), DIMENSIONS, 400)
    svm = methods.PlainSVM().fit(X[seen], y[seen]).score(X[unseen], y[unseen])
    found["SVM"] = dict.fromkeys(DIMENSIONS, svm)
    if tables:
        found |= {f"l {n}": rates(composite(n, None, 36), DIMENSIONS, n) for n in LENGTHS}
        found |= {f"s {n}": rates(composite(400, n, 25), (25,), 400) for n in SHIFTS}
    return {(name, m): rate for name, own in found.items() for m, rate in own.items()}


def protocol(sniffs: Sniffs, tables: bool) -> pd.Series:
    X, y = rows(sniffs), pd.factorize(sniffs.labels["odour"])[0]
    splits = RepeatedKFold(n_splits=8, n_repeats=8, random_state=0).split(X)
    found = Parallel(-1)(delayed(one_fold)(X, y, *split, tables) for split in splits)
    return pd.Series(
        100 * pd.DataFrame(found).mean().to_numpy(), pd.MultiIndex.from_tuples(found[0])
    )


def draw_selection(axes, title: str, sniffs: Sniffs) -> None:
    """The paper's top 60 and 120 of 159, as shares of the vectors that there are."""
    X, channels = methods.Standardizer().fit_transform(rows(sniffs)), len(sniffs.channels)
    windows = methods.CompositeVectors(400, 200).fit(X)
    for ax, top in zip(axes, (60, 120), strict=True):
        count = round(top / 159 * len(windows.starts_))
        selection = methods.DiscriminantSelection(count).fit(
            windows.transform(X), sniffs.labels["odour"]
        )
        covered = np.zeros(X.shape[1])
        np.add.at(covered, np.add.outer(windows.starts_[selection.selected_], range(400)), 1)
        image = covered.reshape(channels, -1)
        extent = (0, image.shape[1], channels + 0.5, 0.5)
        ax.imshow(
            image, aspect="auto", cmap="Blues", vmin=0, vmax=2, extent=extent, interpolation="none"
        )
        for end in np.cumsum([seconds for _, seconds in sniffs.usual_cycle()[:-1]]):
            ax.axvline(end / sniffs.seconds[0][1], color="C1")
        ax.set(
            title=f"{title}: top {count} of {len(windows.starts_)}",
            xlabel="instant",
            ylabel="channel",
        )
        ax.set_yticks(range(1, channels + 1, 1 + channels // 9))


def draw_rates(ax, title: str, rates: pd.Series) -> None:
    for name in ("CVS", *OTHERS, "SVM"):
        ax.plot(
            rates[name],
            ":" if name == "SVM" else ".-",
            label=name,
            linewidth=2.2 if name == "CVS" else 1,
        )
    ax.set(title=title, xlabel="features", ylabel="classification rate, %", ylim=(70, 100.5))


def report_size(sniffs: Sniffs) -> None:
    """The composite model of all 160, on noisy sniffs, against the same in full precision."""
    training, tested = trainer.train(sniffs, "odour", method="cvs"), with_noise(sniffs, 1)
    full = training.estimator.set_params(nearestneighbour__narrow=False).fit(
        rows(sniffs), training.y
    )
    same = np.mean(trainer.predict(training.model, tested)["odour"] == full.predict(rows(tested)))
    size = len(encode_model(training.model))
    print_table(
        ["The composite model's file", "Labels as in full precision"],
        [[f"{size / 1e6:.2f} MB", f"{same:.1%}"]],
    )


def main(folder: Path) -> None:
    sets = {"wine": odours("wine", "grade", slice(2, 8)), "Simulated": simulate_odours()}
    figures = {number: Figure((10, 7), layout="constrained") for number in (6, 8)}
    axes, summary = {number: figure.subplots(2, 2) for number, figure in figures.items()}, []
    for row, (title, sniffs) in enumerate(sets.items()):
        clean, noisy = protocol(sniffs, tables=True), protocol(with_noise(sniffs, 0), tables=False)
        print_table(
            [f"{title}: l by m", *map(str, DIMENSIONS)],
            [[str(n), *(f"{rate:.1f}" for rate in clean[f"l {n}"])] for n in LENGTHS],
        )
        print_table(
            [f"{title}: s", *map(str, SHIFTS)],
            [["rate", *(f"{clean[f's {n}', 25]:.1f}" for n in SHIFTS)]],
        )
        draw_selection(axes[6][row], title, sniffs)
        for ax, name, rates in zip(
            axes[8][row], ("clean", "with noise"), (clean, noisy), strict=True
        ):
            draw_rates(ax, f"{title}, {name}", rates)
            summary.append(
                [f"{title}, {name}", *(f"{rates[m, 26]:.1f}" for m in ("CVS", *OTHERS, "SVM"))]
            )
    print_table(["At 26 features", "CVS", *OTHERS, "SVM"], summary)
    report_size(sets["Simulated"])
    lines = axes[8][0][0].get_legend_handles_labels()
    figures[8].legend(*lines, loc="outside lower center", ncols=6)
    for number, figure in figures.items():
        figure.savefig(folder / f"odours-{number}.png", dpi=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
