"""What a user would otherwise write, with pandas and scikit-learn. Also a command, to be timed."""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR


def hourly(table: pd.DataFrame) -> pd.DataFrame:
    """Hourly means of the complete rows, under the 75% rule."""
    rows_an_hour = pd.Timedelta("1h") / table.index.to_series().diff().median()
    hours = table.dropna().resample("h")
    return hours.mean()[hours.size() >= 0.75 * rows_an_hour]


def jobs_for(X: np.ndarray | pd.DataFrame) -> int | None:
    """Every core, where that is worth starting the workers."""
    return -1 if len(X) > 2000 or X.size > 1e6 else None


def tuned_svr(
    gammas: tuple[float, ...] = (0.003, 0.01, 0.03, 0.1), jobs: int | None = None
) -> TransformedTargetRegressor:
    """A grid of 24 settings, on the same 5 blocks as streetnose's folds."""
    grid = {"C": [0.3, 1, 3, 10, 30, 100], "gamma": gammas}
    search = GridSearchCV(SVR(), grid, cv=KFold(5), scoring="neg_mean_squared_error", n_jobs=jobs)
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), search), transformer=StandardScaler()
    )


def read(path: str) -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, parse_dates=True)


def train(log_path: str, reference_path: str, model_path: str) -> None:
    log = hourly(read(log_path))
    table = log.join(hourly(read(reference_path)[["no2_ppb"]]), how="inner")
    joblib.dump(
        tuned_svr(jobs=jobs_for(table)).fit(table[log.columns], table["no2_ppb"]), model_path
    )


def predict(model_path: str, log_path: str) -> None:
    log = read(log_path).dropna()
    pd.Series(joblib.load(model_path).predict(log), log.index).to_csv(sys.stdout)


def transfer(model_path: str, master_path: str, folder: str, *unit_paths: str) -> None:
    """Direct standardization from chemotools, in front of the master's model."""
    from chemotools.adaptation import DirectStandardization

    model, master = joblib.load(model_path), hourly(read(master_path))

    def carry(number: int, path: str) -> None:
        unit, theirs = hourly(read(path)).align(master, join="inner")
        standardization = DirectStandardization().fit(unit, X_source=theirs)
        joblib.dump(make_pipeline(standardization, model), f"{folder}/{number}.joblib")

    workers = joblib.Parallel(-1 if len(unit_paths) > 50 else 1)
    workers(joblib.delayed(carry)(*own) for own in enumerate(unit_paths))


def read_sniffs(index_path: str) -> tuple[np.ndarray, pd.DataFrame]:
    index, folder = pd.read_csv(index_path), Path(index_path).parent
    tables = (pd.read_csv(folder / file, index_col=0) for file in index["file"])
    return np.array([table.select_dtypes("number").to_numpy().ravel() for table in tables]), index


def train_on_sniffs(index_path: str, model_path: str) -> None:
    X, index = read_sniffs(index_path)
    joblib.dump(
        tuned_svr((1e-5, 1e-4, 1e-3, 1e-2), jobs_for(X)).fit(X, index["no2_ppb"]), model_path
    )


def train_on_odours(index_path: str, model_path: str) -> None:
    """An SVM, tuned over 9 settings as streetnose has 9 candidates."""
    X, index = read_sniffs(index_path)
    grid = {"C": [1, 10, 100], "gamma": np.array([0.1, 0.3, 1]) / X.shape[1]}
    search = make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, n_jobs=jobs_for(X)))
    joblib.dump(search.fit(X, index["odour"]), model_path)


def predict_sniffs(model_path: str, index_path: str) -> None:
    X, index = read_sniffs(index_path)
    pd.Series(joblib.load(model_path).predict(X), index["file"]).to_csv(sys.stdout)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
