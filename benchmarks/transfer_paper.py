"""Figures 4 to 7 of Laref et al. (2018), on simulated sniffs of their shape and on real logs."""

import logging
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from peers import hourly
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import print_table
from transfer_logs import errors, hourly_predictions, ring, trained

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods import SVRStandardization
from streetnose.trainer.simulate import simulate_sniffs
from streetnose.trainer.transfers.transferring import METHODS

COUNTS = (1, 2, 3, 4, 6, 8, 10, 15, 20, 30, 45, 60)
SELECTORS = ("kennard-stone", "spxy", "medoids")
NAMES = {"prior": "streetnose's default", "svr": "svr (the paper)", "ds": "ds (classical)"}


@dataclass
class Study:
    """One master and one unit. The master's model is the paper's SVR on the raw channels."""

    rmse: pd.Series  # by method and number of samples
    own_rmse: float
    scatter: pd.DataFrame  # true and predicted, after the paper's transfer on 10 samples
    rows: list[np.ndarray]  # the master's, the unit's, and the unit's after that transfer


def study(transfer, predict, own_model, rows, samples_of) -> Study:
    def rmse(model: object) -> float:
        table = predict(model)
        return float(np.sqrt(np.mean((table["predicted"] - table["true"]) ** 2)))

    found = {}
    for method in METHODS:
        for count in COUNTS:
            try:
                found[method, count] = rmse(transfer(method=method, samples=count).model)
            except StreetnoseError:  # some methods need two samples
                found[method, count] = np.nan
    for selector in SELECTORS:
        found[f"svr, with {selector}", 10] = rmse(
            transfer(method="svr", samples=10, selector=selector).model
        )
    ten = transfer(method="svr", samples=10)
    master, unit = (table.to_numpy() for table in rows)
    chosen = rows[1].index.get_indexer(samples_of(ten))
    standardized = SVRStandardization().fit(unit[chosen], master[chosen]).transform(unit)
    return Study(
        pd.Series(found), rmse(own_model), predict(ten.model), [master, unit, standardized]
    )


def simulated(seed: int) -> Study:
    """A fifth of the sniffs is kept from both training and transfer, and scored."""
    logging.disable(logging.WARNING)
    master, unit = simulate_sniffs(seed=seed)
    seen, unseen = slice(0, 406), slice(406, None)
    model, own = (
        trainer.train(s[seen], "no2", method="svr", baseline="none").model for s in (master, unit)
    )
    return study(
        lambda **options: trainer.transfer(model, unit[seen], master[seen], **options),
        lambda carried: pd.DataFrame(
            {
                "true": unit.labels["no2_ppb"][unseen],
                "predicted": trainer.predict(carried, unit[unseen])["no2_ppb"],
            }
        ),
        own,
        [pd.DataFrame(np.reshape(s.curves, (len(s), -1)), s.labels.index) for s in (master, unit)],
        lambda carried: carried.samples,
    )


def real(master, unit) -> Study:
    logging.disable(logging.WARNING)
    model = trained(master, "svr")

    def predict(carried: object) -> pd.DataFrame:
        predicted = hourly_predictions(carried, unit).iloc[:, 0]
        return pd.DataFrame(
            {"true": predicted - errors(predicted, unit), "predicted": predicted}
        ).dropna()

    return study(
        lambda **options: trainer.transfer(
            model, unit.log, master.log, until=unit.split, **options
        ),
        predict,
        trained(unit, "svr"),
        hourly(master.log).align(hourly(unit.log), join="inner"),
        lambda carried: pd.DatetimeIndex(carried.samples),
    )


def mean_rmse(studies: list[Study]) -> pd.DataFrame:
    return pd.concat([own.rmse for own in studies], axis=1).mean(axis=1).unstack(sort=False)


def draw_components(axes, title: str, studies: list[Study]) -> None:
    master, unit, standardized = studies[0].rows
    projection = make_pipeline(StandardScaler(), PCA(2, random_state=0)).fit(
        np.vstack([master, unit])
    )
    for ax, other, when in zip(axes, (unit, standardized), ("before", "after"), strict=True):
        for rows, label in ((master, "master"), (other, "unit")):
            ax.scatter(*projection.transform(rows).T, s=8, alpha=0.6, label=label)
        ax.set(title=f"{title}: {when}", xlabel="first component", ylabel="second component")
        ax.legend()


def draw_errors(ax, title: str, studies: list[Study], methods: tuple[str, ...]) -> None:
    table = mean_rmse(studies)
    for method in methods:
        style = {"color": f"C{METHODS.index(method)}", "linewidth": 2.2 if method in NAMES else 1}
        ax.plot(table.columns, table.loc[method], ".-", label=NAMES.get(method, method), **style)
    own = np.mean([study.own_rmse for study in studies])
    ax.axhline(own, color="black", linestyle=":", label="the unit's own full calibration")
    ax.set(title=title, xlabel="samples", ylabel="RMSE, ppb", yscale="log")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(
        lambda value, _: f"{value:g}" if f"{value:g}"[0] in "23457" else ""
    )


def draw_scatter(ax, title: str, studies: list[Study]) -> None:
    table = pd.concat([own.scatter for own in studies])
    ax.scatter(table["true"], table["predicted"], s=8, alpha=0.5)
    ax.axline((0, 0), slope=1, color="black", linewidth=1)
    ax.set(title=title, xlabel="true NO2, ppb", ylabel="predicted NO2, ppb")


def main(folder: Path) -> None:
    sets = {
        "Simulated sniffs": Parallel(-1)(delayed(simulated)(seed) for seed in range(4)),
        "Real logs (ispra)": Parallel(-1)(delayed(real)(*pair) for pair in ring()),
    }
    figures = {
        number: Figure((10, 7.5 if number == 4 else 4), layout="constrained")
        for number in (4, 5, 6, 7)
    }
    axes = {
        number: figure.subplots(2 if number == 4 else 1, 2) for number, figure in figures.items()
    }
    for side, (title, studies) in enumerate(sets.items()):
        draw_components(axes[4][side], title, studies)
        draw_errors(axes[5][side], title, studies, METHODS[:-1])
        draw_errors(axes[6][side], title, studies, ("prior", "svr", "fresh"))
        draw_scatter(axes[7][side], title, studies)
        own = np.mean([study.own_rmse for study in studies])
        table = mean_rmse(studies)[[2, 4, 10, 30, 60]]
        print_table(
            [f"{title}; own full calibration {own:#.3g}", *(f"{n} samples" for n in table)],
            [
                [name, *("" if np.isnan(v) else f"{v:.1f}" for v in row)]
                for name, row in table.iterrows()
            ],
        )
    for number in (5, 6):
        lines = axes[number][0].get_legend_handles_labels()
        figures[number].legend(*lines, loc="outside lower center", ncols=4, fontsize="small")
    folder.mkdir(exist_ok=True)
    for number, figure in figures.items():
        figure.savefig(folder / f"transfer-{number}.png", dpi=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
