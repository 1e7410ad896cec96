"""What a user would otherwise write, with pandas and scikit-learn. Also a command, to be timed."""

import sys

import joblib
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR


def hourly(table: pd.DataFrame) -> pd.DataFrame:
    """Hourly means of the complete rows, under the 75% rule."""
    rows_an_hour = pd.Timedelta("1h") / table.index.to_series().diff().median()
    hours = table.dropna().resample("h")
    return hours.mean()[hours.size() >= 0.75 * rows_an_hour]


def tuned_svr() -> TransformedTargetRegressor:
    """A grid of 24 settings, on the same 5 blocks as streetnose's folds."""
    grid = {"C": [0.3, 1, 3, 10, 30, 100], "gamma": [0.003, 0.01, 0.03, 0.1]}
    search = GridSearchCV(SVR(), grid, cv=KFold(5), scoring="neg_mean_squared_error")
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), search), transformer=StandardScaler()
    )


def read(path: str) -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, parse_dates=True)


def train(log_path: str, reference_path: str, model_path: str) -> None:
    log = hourly(read(log_path))
    table = log.join(hourly(read(reference_path)[["no2_ppb"]]), how="inner")
    joblib.dump(tuned_svr().fit(table[log.columns], table["no2_ppb"]), model_path)


def predict(model_path: str, log_path: str) -> None:
    log = read(log_path).dropna()
    pd.Series(joblib.load(model_path).predict(log), log.index).to_csv(sys.stdout)


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
