"""Error on later days, with defaults only, beside what a user would otherwise fit."""

import logging

import numpy as np
import pandas as pd
from datasets import Case, all_cases
from joblib import Parallel, delayed
from peers import hourly, tuned_svr
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from tables import print_table

from streetnose.trainer import predict, train


def score(case: Case) -> dict:
    logging.disable(logging.WARNING)
    reference = case.reference.to_frame()
    # The peers get the clocks as they are published, and so do we.
    model = train(case.log, case.reference.name, reference, until=case.split, lag="0").model
    rows = predict(model, case.log).drop(columns="quality").tz_convert(case.log.index.tz)

    # Scored here with pandas alone, so that streetnose does not mark its own work.
    table = hourly(case.log).join(hourly(reference), how="inner")
    X, y = table[case.log.columns], table[case.reference.name]
    before = table.index < case.split
    ours = hourly(rows).loc[y.index[~before]]
    peers = {
        "linear": LinearRegression(),
        "SVR": tuned_svr(),
        "forest": RandomForestRegressor(random_state=0),
    }
    errors = {
        name: peer.fit(X[before], y[before]).predict(X[~before]) - y[~before]
        for name, peer in peers.items()
    } | {"ours": ours.iloc[:, 0] - y[~before]}
    later = rows[case.split :].assign(actual=case.reference).dropna()
    return {
        "group": case.group,
        "name": case.name,
        **{name: np.sqrt(np.mean(error**2)) for name, error in errors.items()},
        "hours held": np.mean(errors["ours"].abs() <= ours["uncertainty"]),
        "rows held": np.mean((later.iloc[:, 0] - later.iloc[:, 2]).abs() <= later["uncertainty"]),
    }


def summary(cases: pd.DataFrame) -> list[str]:
    means = cases.mean(numeric_only=True)
    return [
        *(f"{means[method]:#.3g}" for method in ("linear", "SVR", "forest", "ours")),
        f"{means['ours'] / means['linear']:.2f}",
        f"{cases['ratio'].max():.2f}",
        f"{means['hours held']:.0%}",
        f"{means['rows held']:.0%}",
    ]


def main() -> None:
    results = pd.DataFrame(Parallel(-1)(delayed(score)(case) for case in all_cases()))
    results["ratio"] = results["ours"] / results["linear"]
    header = ["Data, target, split", "Cases", "Linear", "SVR", "Forest", "streetnose"]
    print_table(
        [*header, "To linear", "Worst case", "Hours held", "Rows held"],
        [
            [group, str(len(cases)), *summary(cases)]
            for group, cases in results.groupby("group", sort=False)
        ],
    )
    print_table(
        ["Cases that lose to linear by over 5%", "Linear", "streetnose"],
        [
            [f"{case.group}: {case.name}", f"{case.linear:#.3g}", f"{case.ours:#.3g}"]
            for case in results[results["ratio"] > 1.05].itertuples()
        ],
    )


if __name__ == "__main__":
    main()
