"""Other people's estimators on our features."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from streetnose import trainer
from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.models import load_predictor
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods import BlendedRegressor
from streetnose.trainer.prediction import sniff_rows
from streetnose.trainer.report.text import model_text
from streetnose.trainer.training.features import follow


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(StandardScaler(), SVR(C=30)),
        GradientBoostingRegressor(n_estimators=30, random_state=0),
        make_pipeline(StandardScaler(), BlendedRegressor()),
    ],
    ids=["ridge", "svr", "trees", "ours"],
)
def test_a_regressor_gives_on_a_node_what_it_gives_here(estimator, training, simulated, tmp_path):
    made = trainer.save_pipeline(estimator, training, tmp_path / "m.onnx")
    node, base = load_predictor(tmp_path / "m.onnx", None), training.model
    log = simulated[0][base.channels][-200:]
    found = np.array([node.run_row(list(row), 60) for row in log.to_numpy()])
    features = follow(Chain(numpy_ops, base.chains["features"], base.width), log)
    expected = clone(estimator).fit(training.X.to_numpy(), training.y).predict(features)
    np.testing.assert_allclose(found[:, 0], expected, atol=0.01)
    here = trainer.predict(tmp_path / "m.onnx", log).iloc[:, 0]
    np.testing.assert_allclose(here, expected, atol=0.01)
    assert node.model.id == made["id"] != base.id
    assert 1 < np.median(found[:, 1]) / made["validation"]["rmse"] < 6
    assert np.isnan(node.run_row([np.nan, *log.iloc[0, 1:]], 60)[0])


@pytest.fixture(scope="module")
def nose(odours):
    return trainer.train(odours[:80], "odour", method="cosine-lda")


@pytest.mark.parametrize(
    "last",
    [LogisticRegression(), LinearSVC(), SVC(), RandomForestClassifier(20, random_state=0)],
    ids=repr,
)
def test_a_classifier(last, nose, odours, tmp_path):
    trainer.save_pipeline(make_pipeline(StandardScaler(), last), nose, tmp_path / "m.onnx")
    node = load_predictor(tmp_path / "m.onnx", None)
    found = np.array([node.run_row(list(row), 0) for row in sniff_rows(nose.model, odours[80:])])
    assert "Pipeline" in model_text(trainer.inspect(tmp_path / "m.onnx"))
    names = np.take(node.model.classes, found[:, 0].astype(int))
    assert np.mean(names == odours.labels["odour"][80:]) > 0.8
    assert ((found[:, 1] >= 0) & (found[:, 1] < 1)).all()


class Unconvertible(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_what_does_not_convert_faithfully_is_not_written(training, nose, tmp_path):
    for estimator, on, cause in [
        (KNeighborsClassifier(25, weights="distance"), nose, "differs from the original"),
        (Unconvertible(), training, "conversion to ONNX fails"),
        (Ridge(), nose, "needs a classifier"),
    ]:
        with pytest.raises(StreetnoseError, match=cause):
            trainer.save_pipeline(estimator, on, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
