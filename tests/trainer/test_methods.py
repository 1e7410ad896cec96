import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR
from sklearn.utils.estimator_checks import check_estimator

from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops
from streetnose.trainer.methods import BlendedRegressor, LinearCalibration, PatternSearchSVR
from streetnose.trainer.methods.fading_svr import EPSILON, VECTORS, Problem
from streetnose.trainer.methods.folds import rmse, time_blocks
from streetnose.trainer.methods.pattern_search import pattern_search
from streetnose.trainer.methods.relevance import relevance_ridge
from streetnose.trainer.methods.uncertainty import uncertainty_stages


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def curved(random):
    X = random.normal(300, 5, (200, 3))
    return X, 2 * X[:, 0] - X[:, 1] + 6 * np.sin(X[:, 2] / 3) + random.normal(0, 0.5, 200)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [BlendedRegressor, PatternSearchSVR, LinearCalibration])
def test_scikit_learn_conventions(kind):
    outcomes = [check["status"] for check in check_estimator(kind())]
    assert outcomes.count("passed") > 40


def test_linear_is_scikit_learns(curved):
    X, y = curved
    ours = LinearCalibration().fit(X, y)
    np.testing.assert_allclose(ours.predict(X + 9), LinearRegression().fit(X, y).predict(X + 9))
    np.testing.assert_allclose(
        ours.held_out_, cross_val_predict(LinearRegression(), X, y, cv=KFold())
    )


def test_svr_with_given_settings_is_scikit_learns(curved):
    X, y = curved
    ours = PatternSearchSVR(C=40, delta=2, epsilon=0.05).fit(X, y)
    theirs, scaled = SVR(C=40, gamma=1 / 8, epsilon=0.05), StandardScaler().fit_transform(X)
    assert (ours.C_, ours.delta_, ours.epsilon_) == pytest.approx((40, 2, 0.05))
    np.testing.assert_allclose(ours.predict(X), theirs.fit(scaled, y).predict(scaled), atol=0.06)
    np.testing.assert_allclose(ours.held_out_, cross_val_predict(theirs, scaled, y), atol=0.15)


def test_tuning_is_as_good_as_a_grid(curved):
    X, y = curved
    grid = [
        PatternSearchSVR(C, delta, 0.3) for C in (3, 30, 300, 3000) for delta in (0.7, 1.5, 3, 6)
    ]
    best = min(rmse(y - point.fit(X, y).held_out_) for point in grid)
    assert rmse(y - PatternSearchSVR().fit(X, y).held_out_) < 1.1 * best


def test_pattern_search_finds_a_bounded_minimum_and_asks_nothing_twice():
    asked = []

    def cost(point):
        asked.append(point)
        return 1 + (point[0] - 7) ** 2 + (point[1] + 9) ** 2

    assert pattern_search(cost, (0, 0), [(-20, 20), (-5, 5)]) == (7, -5)
    assert len(asked) == len(set(asked))


def test_relevance_keeps_a_small_difference_and_silences_noise(random):
    shared, gas = random.normal(0, 1, (2, 100))
    X = np.column_stack([shared + 0.03 * gas, shared, random.normal(0, 1, (100, 30))])
    y = gas + random.normal(0, 0.2, 100)
    line = relevance_ridge(X, y, time_blocks(100, 5), np.arange(100.0), 0.0)[-1]
    plain = LinearRegression().fit(X, y).coef_
    assert line[:2] == pytest.approx([33.3, -33.3], rel=0.07)
    assert np.linalg.norm(line[2:-1]) < 0.8 * np.linalg.norm(plain[2:])


def test_the_blend_bends_and_still_extrapolates(curved):
    X, y = curved
    blend, far = BlendedRegressor().fit(X, y), np.array([[340.0, 270, 300], [250, 330, 300]])
    assert rmse(y - blend.held_out_) < 0.4 * rmse(y - LinearCalibration().fit(X, y).held_out_)
    truth = 2 * far[:, 0] - far[:, 1]
    assert blend.predict(far) == pytest.approx(truth, abs=10)
    assert PatternSearchSVR().fit(X, y).predict(far) != pytest.approx(truth, abs=30)


def test_far_from_the_data_only_the_line_is_left(random):
    X = random.uniform(-1, 1, (200, 1))
    blend = BlendedRegressor().fit(X, X[:, 0] ** 2)
    assert rmse(X[:, 0] ** 2 - blend.predict(X)) < 0.1
    assert blend.predict([[-30], [30]]).mean() == pytest.approx(np.mean(X**2), abs=0.02)


@pytest.mark.parametrize("C", [0.25, 16])
def test_the_fading_svr_is_liblinears_on_the_same_features(random, C):
    X = random.normal(size=(300, 3))
    y = np.sin(2 * X[:, 0]) + 0.3 * random.standard_t(2, 300)
    seen, vectors = np.arange(300) < 240, X[::6]
    features = Nystroem(gamma=0.5, n_components=50).fit(vectors).transform(X)
    theirs = LinearSVR(C=C, epsilon=EPSILON, fit_intercept=False, max_iter=10**6, random_state=0)
    expected = theirs.fit(features[seen], y[seen]).predict(features)
    problem = Problem(X, vectors, 0.5, seen[None])
    found = problem.kernel @ problem.solve(np.where(seen, y, 1e6)[None], C)[0]
    assert rmse(found - expected) < 0.04 * expected.std()


def test_held_out_error_does_not_flatter_pure_noise(random):
    X, y = random.normal(size=(150, 12)), random.normal(size=150)
    assert rmse(y - BlendedRegressor().fit(X, y).held_out_) > 0.95 * y.std()


def test_more_rows_than_the_solver_takes(random):
    X = random.normal(size=(3000, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    blend = BlendedRegressor(max_rows=300).fit(X, y)
    assert [own["vectors"].rows for own in blend.to_stages() if own["kind"] == "rbf"] == [VECTORS]
    assert rmse(y - blend.predict(X)) < 0.25


def test_uncertainty_holds_and_widens_away_from_training(random):
    X, fresh = random.normal(size=(2, 1000, 4))
    chain = Chain(numpy_ops, uncertainty_stages(X, random.normal(0, 2, 1000)), 4)
    margins = chain.apply(fresh)[:, 0]
    assert 0.95 < np.mean(np.abs(random.normal(0, 2, 1000)) < margins) < 0.999
    assert chain.apply(fresh + 6).min() > 2 * np.median(margins)
