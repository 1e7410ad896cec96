import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from astartes import samplers
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

from streetnose.trainer.methods import SPXY, KennardStone, KernelSPXY, Medoids
from streetnose.trainer.methods.distances import farthest_pair, summed_kernel

SELECTORS = [KennardStone, SPXY, KernelSPXY, Medoids]
# Small whole numbers, so that ties and duplicates abound.
grids = arrays(float, st.tuples(st.integers(2, 40), st.integers(2, 4)), elements=st.integers(0, 3))


def max_min(distances, count):
    """Section 3.1 of the paper, word for word."""
    rows = range(len(distances))
    chosen = list(max(combinations(rows, 2), key=lambda pair: distances[pair]))
    while len(chosen) < count:
        others = [row for row in rows if row not in chosen]
        chosen.append(max(others, key=lambda row: distances[row, chosen].min()))
    return chosen


@pytest.mark.parametrize("shape", [(700, 5), (90, 300)])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(KennardStone, samplers.KennardStone), (SPXY, samplers.SPXY)]
)
def test_agrees_with_astartes(ours, theirs, shape):
    random = np.random.default_rng(0)
    X, y = random.lognormal(size=shape) + 300, random.normal(size=shape[0])
    expected = theirs(X, y, None, {}).get_sample_idxs(60)
    assert ours(60).fit(X, y).indices_.tolist() == list(expected)


@given(grids)
def test_ties_go_to_the_first_row_and_none_is_taken_twice(X):
    assert KennardStone(len(X)).fit(X).indices_.tolist() == max_min(cdist(X, X), len(X))


@pytest.mark.parametrize("delta", [30, None])
def test_kernel_spxy_is_equations_6_to_8(delta):
    random = np.random.default_rng(1)
    X, y = random.normal(0, [5, 40, 90], (50, 3)), random.uniform(25, 250, 50)

    def kd(values):
        widths = delta or values.std(axis=0)

        def summed(p, q):
            return np.exp(-((p - q) ** 2) / (2 * widths**2)).sum()

        squares = [[summed(p, p) + summed(q, q) - 2 * summed(p, q) for q in values] for p in values]
        return np.sqrt(squares) / np.sqrt(squares).max()

    found = KernelSPXY(20, delta).fit(X, y).indices_.tolist()
    assert found == max_min(kd(X) + kd(y[:, None]), 20)
    assert found != SPXY(20).fit(X, y).indices_.tolist()


@pytest.mark.parametrize("scale", [0.01, 1, 30])
@pytest.mark.parametrize("draw", ["normal", "lognormal", "poisson"])
def test_the_kernels_ceiling_never_hides_the_farthest_pair(draw, scale):
    X = scale * getattr(np.random.default_rng(3), draw)(size=(400, 5)).astype(float)
    metric, rows = summed_kernel(X), np.arange(len(X))
    distances = metric.between(rows, rows)
    assert (metric.ceiling(rows, rows) >= distances).all()
    assert farthest_pair(metric, len(X))[2] == pytest.approx(distances.max(), rel=1e-12)


def test_medoids_lower_the_summed_distance_most():
    X = np.random.default_rng(2).normal(size=(80, 3))
    distances, chosen = cdist(X, X), []
    for found in Medoids(12).fit(X).indices_:
        totals = [distances[[*chosen, row]].min(axis=0).sum() for row in range(80)]
        assert totals[found] == pytest.approx(min(totals))
        chosen.append(found)


@pytest.mark.parametrize("kind", SELECTORS)
def test_constant_rows_give_distinct_samples(kind):
    assert len(set(kind(5).fit(np.ones((9, 3)), np.ones(9)).indices_)) == 5
    with pytest.raises(ValueError, match="cannot choose 10"):
        kind(10).fit(np.ones((9, 3)), np.ones(9))


@pytest.mark.parametrize("kind", SELECTORS)
def test_a_large_set_needs_no_square_matrix(kind):
    X = np.random.default_rng(3).normal(size=(20_000, 2))
    tracemalloc.start()
    kind(20).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 * 8 / 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", SELECTORS)
def test_scikit_learn_conventions(kind):
    assert [check["status"] for check in check_estimator(kind(2))].count("passed") > 30
