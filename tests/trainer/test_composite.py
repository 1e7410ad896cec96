"""Choi and Jeong (2014), against slow and literal forms of their equations."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from streetnose.trainer import methods
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.odours.catalogue import OURS, PAPERS, Sizes
from streetnose.trainer.methods.odours.recipes import recipe


@pytest.fixture(scope="module")
def data():
    """Four classes of unequal size, which differ in the middle third of 60 variables."""
    random = np.random.default_rng(0)
    y = np.repeat(range(4), [9, 14, 20, 7])
    means = np.pad(random.normal(size=(4, 20)), ((0, 0), (20, 20)))
    return means[y] + random.normal(size=(50, 60)) + random.normal(size=(50, 1)), y


def test_composite_vectors_are_shifted_windows(data):
    X, _ = data
    found = methods.CompositeVectors(9, 4).fit_transform(X)
    count = (60 - 9) // 4 + 1
    np.testing.assert_array_equal(found, [[x[4 * i : 4 * i + 9] for i in range(count)] for x in X])
    assert methods.CompositeVectors(400).fit_transform(np.zeros((1, 32_000))).shape == (1, 159, 400)


def test_the_discriminant_distance_is_equation_1(data):
    X, y = methods.CompositeVectors(6, 3).fit_transform(data[0]), data[1]
    scores = []
    for i in range(X.shape[1]):
        within = between = 0
        for j in range(6):
            for c in range(4):
                own = X[y == c, i, j]
                within += sum((x - own.mean()) ** 2 for x in own) / (len(own) - 1)
                between += len(own) / len(y) * (own.mean() - X[:, i, j].mean()) ** 2
        scores.append(between - 2 * within)
    selection = methods.DiscriminantSelection(5).fit(X, y)
    np.testing.assert_allclose(selection.scores_, scores)
    np.testing.assert_array_equal(selection.transform(X), X[:, sorted(np.argsort(scores)[-5:])])


def test_composite_lda_is_equations_2_to_6(data):
    X, y = methods.CompositeVectors(6, 5).fit_transform(data[0]), data[1]
    c_w = c_b = 0
    for c in range(4):
        own, prior = X[y == c], np.mean(y == c)
        mean = own.mean(axis=0)
        c_w += prior * sum((x - mean) @ (x - mean).T for x in own) / len(own)
        c_b += prior * (mean - X.mean(axis=0)) @ (mean - X.mean(axis=0)).T
    lda = methods.CompositeLDA(3).fit(X, y)
    W = lda.components_.T
    best = np.sort(np.linalg.eigvals(np.linalg.inv(c_w) @ c_b).real)[-3:].prod()
    assert np.linalg.det(W.T @ c_b @ W) / np.linalg.det(W.T @ c_w @ W) == pytest.approx(best, 1e-5)
    np.testing.assert_allclose(W.T @ c_w @ W, np.eye(3), atol=1e-5)
    np.testing.assert_allclose(lda.transform(X), [(W.T @ x).T.ravel() for x in X])


def test_the_steps_work_in_a_grid_search(data):
    pipeline = make_pipeline(
        methods.Standardizer(),
        methods.CompositeVectors(),
        methods.DiscriminantSelection(),
        methods.CompositeLDA(),
        methods.NearestNeighbour(),
    )
    grid = {"compositevectors__length": [4, 10], "compositelda__dimension": [1, 5]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*data)
    assert (search.best_score_ > 0.85, search.best_params_["compositelda__dimension"]) == (True, 5)


def test_the_nearest_neighbour_is_scikit_learns_also_in_8_bits():
    random = np.random.default_rng(1)
    y = np.arange(80) % 4
    X = 0.2 * random.normal(size=(4, 3000))[y] + random.normal(size=(80, 3000))
    expected = KNeighborsClassifier(1).fit(X[:60], y[:60]).predict(X[60:])
    for narrow, typecode in ((True, "b"), (False, "f")):
        fitted = methods.NearestNeighbour(narrow).fit(X[:60], y[:60])
        stages = fitted.to_stages(100.0)
        assert stages[0]["vectors"].values.typecode == typecode
        np.testing.assert_array_equal(run_stages(stages, X[60:])[:, 0], expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_is_scikit_learns(data, classes):
    X, y = data[0][data[1] < classes], data[1][data[1] < classes]
    tested = np.random.default_rng(2).normal(size=(300, 60))
    expected = SVC(C=10, gamma=1 / 60).fit(X, y).predict(tested)
    assert len(set(expected)) > 1
    np.testing.assert_array_equal(methods.PlainSVM().fit(X, y).predict(tested), expected)


def test_lda_spans_scikit_learns(data):
    theirs = make_pipeline(PCA(30), LinearDiscriminantAnalysis()).fit_transform(*data)
    ours = methods.FisherLDA().fit_transform(*data)
    np.testing.assert_allclose(
        [abs(np.corrcoef(a, b)[0, 1]) for a, b in zip(ours.T, theirs.T, strict=True)], 1, 1e-5
    )


def test_feature_feedback_keeps_the_variables_that_tell(data):
    feedback = methods.FeatureFeedback(components=10, share=0.2).fit(*data)
    assert np.isin(feedback.selected_, range(20, 40)).mean() > 0.8
    others = np.delete(np.eye(60), feedback.selected_, axis=0)
    assert not feedback.transform(others).any()


@pytest.mark.parametrize("common", [False, True])
def test_component_correction_removes_the_drift(data, common):
    X, y = data
    X = X + np.random.default_rng(3).normal(0, 3, (50, 1))
    correction = methods.ComponentCorrection(10, common).fit(X, y)
    assert abs(correction.drift_.sum()) / np.sqrt(60) > 0.98
    np.testing.assert_allclose(
        correction.transform(X + 9 * correction.drift_), correction.transform(X), atol=1e-4
    )
    if common:  # it is a stationary point of the sum of n log(q' S q)
        pulls = [
            len(own) * np.cov(own.T) @ correction.drift_ for own in (X[y == c] for c in range(4))
        ]
        total = sum(
            len(X[y == c]) * pull / (pull @ correction.drift_) for c, pull in enumerate(pulls)
        )
        np.testing.assert_allclose(total / np.linalg.norm(total), correction.drift_, atol=1e-6)
    else:
        assert abs(PCA(1).fit(X[y == 0]).components_[0] @ correction.drift_) == pytest.approx(1)


@pytest.mark.parametrize("name", [*OURS, *PAPERS])
def test_the_stages_answer_as_the_pipeline_does(data, name):
    steps = recipe(name, 60, 20, Sizes())
    pipeline = steps.as_pipeline().fit(*data)
    tested = data[0] + np.random.default_rng(4).normal(0, 1.5, (50, 60))
    answers, doubts = run_stages(steps.fitted(*data).to_stages(5.0), tested).T
    np.testing.assert_array_equal(answers, pipeline.predict(tested))
    assert ((doubts >= 0) & (doubts <= 0.75)).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "name",
    [
        *("Standardizer", "Compression", "ClassSpace", "DiscriminantSelection", "CompositeLDA"),
        *("FisherLDA", "FeatureFeedback", "ComponentCorrection"),
        *("NearestNeighbour", "NearestMean", "KernelClassifier", "PlainSVM"),
    ],
)
def test_scikit_learn_conventions(name):
    assert [check["status"] for check in check_estimator(getattr(methods, name)())].count(
        "passed"
    ) > 35
