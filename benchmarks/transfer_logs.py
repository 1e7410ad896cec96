"""Transfer between units that log: each method's error on the receiving unit's later days."""

import logging
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np
import pandas as pd
from chemotools.adaptation import (
    DirectStandardization,
    PiecewiseDirectStandardization,
    SpectralSpaceTransform,
)
from datasets import Case, ispra, metasense
from joblib import Parallel, delayed
from peers import hourly
from sklearn.linear_model import LinearRegression
from tables import print_table

from streetnose import trainer
from streetnose.trainer.simulate import simulate_colocation
from streetnose.trainer.transfers.transferring import METHODS

DAY = pd.Timedelta(days=1)
CHEMOTOOLS = {
    "direct standardization": [DirectStandardization()],
    "best method and settings": [
        *(
            SpectralSpaceTransform(n, with_std=scale)
            for n in range(1, 7)
            for scale in (True, False)
        ),
        *(PiecewiseDirectStandardization(w, n) for w in (1, 2, 5) for n in range(1, min(w, 4) + 2)),
    ],
}


def trained(case: Case, method: str | None = None) -> object:
    reference = case.reference.to_frame()
    return trainer.train(
        case.log, case.reference.name, reference, until=case.split, method=method, lag="0"
    ).model


def errors(predicted: pd.Series, unit: Case) -> pd.Series:
    """Scored here with pandas alone, so that streetnose does not mark its own work."""
    return (predicted - hourly(unit.reference.to_frame()).iloc[:, 0])[unit.split :].dropna()


def rmse(predicted: pd.Series, unit: Case) -> float:
    return float(np.sqrt(np.mean(errors(predicted, unit) ** 2)))


def hourly_predictions(model: object, unit: Case) -> pd.DataFrame:
    return hourly(trainer.predict(model, unit.log).iloc[:, :2].tz_convert(unit.log.index.tz))


def score(model: object, unit: Case) -> float:
    return rmse(hourly_predictions(model, unit).iloc[:, 0], unit)


def last_day(unit: Case, hours: int = 24) -> pd.DataFrame:
    start = unit.split - DAY
    return unit.log[(unit.log.index >= start) & (unit.log.index < start + hours * DAY / 24)]


def ring() -> list[tuple[Case, Case]]:
    boxes = list(ispra("no2_ppb", 25))
    return list(zip(boxes, boxes[1:] + boxes[:1], strict=True))


def every_method(master: Case, unit: Case) -> Iterator[dict]:
    logging.disable(logging.WARNING)
    model, theirs, own = trained(master), hourly(master.log), hourly(unit.log)
    table = theirs.join(hourly(master.reference.to_frame()), how="inner")[: master.split - DAY / 24]
    linear = LinearRegression().fit(table.iloc[:, :-1].to_numpy(), table.iloc[:, -1])

    def through(transform: Callable[[np.ndarray], np.ndarray]) -> float:
        return rmse(pd.Series(linear.predict(transform(own.to_numpy())), own.index), unit)

    ways = {"ten": (unit.log, {"samples": 10, "until": unit.split}), "day": (last_day(unit), {})}
    for way, (log, options) in ways.items():
        yield {"way": way, "method": "no transfer", "rmse": through(lambda X: X)}
        for method in METHODS:
            carried = trainer.transfer(model, log, master.log, method=method, **options)
            rows = hourly_predictions(carried.model, unit)
            missed = errors(rows.iloc[:, 0], unit)
            yield {
                "way": way,
                "method": f"`--method {method}`",
                "rmse": rmse(rows.iloc[:, 0], unit),
                "expected": carried.expected_error,
                "held": np.mean(missed.abs() <= rows["uncertainty"][missed.index]),
            }
            if method == "svr":  # the peers get the paper's choice of samples
                hours = pd.DatetimeIndex(carried.samples) if options else hourly(log).index
                hours = hours.intersection(own.index).intersection(theirs.index)
        for name, peers in CHEMOTOOLS.items():
            for number, peer in enumerate(peers):
                peer.fit(own.loc[hours].to_numpy(), X_source=theirs.loc[hours].to_numpy())
                row = {"way": way, "method": f"chemotools, {name}", "setting": number}
                yield row | {"rmse": through(peer.transform)}


def methods_table() -> None:
    found = Parallel(-1)(delayed(lambda *pair: list(every_method(*pair)))(*pair) for pair in ring())
    results = pd.DataFrame([row for rows in found for row in rows]).fillna({"setting": 0})
    rows = []
    for method, own in results.groupby("method", sort=False):
        cells = [method + " (the default)" * ("prior" in method)]
        for _, way in own.groupby("way", sort=False):
            best = way[way["setting"] == way.groupby("setting")["rmse"].mean().idxmin()]
            cells += [f"{best['rmse'].mean():#.3g}", f"{best['rmse'].max():#.3g}"]
        claims = own[["expected", "held"]].mean()
        rows.append(
            cells
            + (
                [f"{claims['expected']:#.3g}", f"{claims['held']:.0%}"]
                if claims.notna().all()
                else ["", ""]
            )
        )
    header = ["ispra, RMSE in ppb", "10 samples", "Worst box", "24 January", "Worst box"]
    print_table([*header, "Expected", "Hours held"], rows)


def one_day(master: Case, unit: Case) -> dict:
    logging.disable(logging.WARNING)
    model, day = trained(master), last_day(unit)
    return {
        "group": unit.group,
        "linear": score(trained(unit, "linear"), unit),
        "slope": score(trainer.transfer(model, day, master.log, method="slope-bias").model, unit),
        "ours": score(trainer.transfer(model, day, master.log).model, unit),
    }


def other_sites() -> Iterator[tuple[Case, Case]]:
    for gas, day in [
        ("no2_ppb", 25),
        ("no2_ppb", 27),
        ("o3_ppb", 25),
        ("no_ppb", 25),
        ("co_ppm", 25),
    ]:
        yield from permutations(ispra(gas, day), 2)
    for gas in ("no2", "o3"):
        for master, unit in permutations(metasense(gas, same_days=True), 2):
            dead = gas == "no2" and "donovan" in unit.group
            if (master.group, master.split) == (unit.group, unit.split) and not dead:
                yield master, unit
    logs, reference = simulate_colocation(days=14, units=5, seed=11, heat_from_day=9)
    split, truth = logs[0].index[0] + 9 * DAY, reference["no2_ppb"]
    yield from permutations(
        [Case("simulated hot spell no2_ppb", "", log, truth, split) for log in logs], 2
    )


def sites_table() -> None:
    results = pd.DataFrame(Parallel(-1)(delayed(one_day)(*pair) for pair in other_sites()))
    rows = []
    for group, cases in results.groupby("group", sort=False):
        means = cases.mean(numeric_only=True)
        rows.append(
            [
                *(group, str(len(cases)), *(f"{value:#.3g}" for value in means)),
                f"{means['ours'] / means['linear']:.2f}",
                f"{(cases['ours'] / cases['slope']).max():.2f}",
            ]
        )
    header = ["One day side by side", "Pairs", "Own linear", "Slope and bias", "streetnose"]
    print_table([*header, "To own linear", "Worst to slope and bias"], rows)


def in_a_fleet(master: Case, units: list[Case]) -> list[list[float]]:
    logging.disable(logging.WARNING)
    model, days, found = trained(master), [last_day(unit) for unit in units], []
    for logs, options in (
        (days, {}),
        ([unit.log for unit in units], {"samples": 4, "until": master.split}),
        ([last_day(units[0], hours=8), *days[1:]], {}),
    ):
        alone = trainer.transfer(model, logs[0], master.log, **options)
        fleet = trainer.transfer_fleet(model, dict(enumerate(logs)), master.log, **options)
        found.append([score(own.model, units[0]) for own in (alone, fleet[0])])
    return found


def fleet_table() -> None:
    boxes = list(ispra("no2_ppb", 25))
    jobs = (delayed(in_a_fleet)(box, boxes[i + 1 :] + boxes[:i]) for i, box in enumerate(boxes))
    results = np.array(Parallel(-1)(jobs))
    names = ["All have 24 January", "All have 4 samples", "It has 8 night hours, the others a day"]
    print_table(
        ["One box of six", "Alone", "Worst", "With the others", "Worst"],
        [
            [name, *(f"{f(column):#.3g}" for column in own.T for f in (np.mean, np.max))]
            for name, own in zip(names, results.swapaxes(0, 1), strict=True)
        ],
    )


if __name__ == "__main__":
    methods_table()
    sites_table()
    fleet_table()
