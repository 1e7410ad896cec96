import numpy as np
import pytest
from chemotools import adaptation
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from streetnose.trainer.methods import DirectStandardization, SVRStandardization
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.transfer.standardization import MAPS
from streetnose.trainer.simulate import simulate_sniffs


@pytest.fixture(scope="module", params=[6, 90])
def responses(request):
    """The unit's and the master's, in millivolts, with so many columns."""
    sets = simulate_sniffs(40, seed=2)
    return [np.reshape(s.curves, (40, -1))[:, -request.param :] for s in sets]


def test_direct_standardization_is_equations_1_and_2(responses):
    unit, master = responses
    found = DirectStandardization().fit(unit[:10], master[:10]).transform(unit)
    np.testing.assert_allclose(found, unit @ (np.linalg.pinv(unit[:10]) @ master[:10]), rtol=1e-8)
    theirs = adaptation.DirectStandardization().fit(unit[:10], X_source=master[:10])
    np.testing.assert_allclose(found, theirs.transform(unit), rtol=1e-8)


@pytest.mark.parametrize(
    "settings", [{}, {"C": 50, "delta": 3, "epsilon": 2}, {"C": 1e5, "delta": 2}]
)
def test_svr_standardization_is_an_svr_for_each_output(responses, settings):
    unit, master = responses
    ours = SVRStandardization(**settings).fit(unit[:10], master[:10])
    svr = SVR(C=ours.C, gamma=1 / (2 * ours.delta**2), epsilon=ours.epsilon, tol=1e-6)
    theirs = make_pipeline(StandardScaler(), MultiOutputRegressor(svr)).fit(unit[:10], master[:10])
    np.testing.assert_allclose(ours.transform(unit), theirs.predict(unit), atol=0.3)
    (kernel,) = [stage for stage in ours.to_stages() if "vectors" in stage]
    assert (kernel["vectors"].rows, kernel["weights"].rows) == (10, unit.shape[1])


def test_chemotools_methods_are_lowered_exactly(responses):
    unit, master = responses
    reach = min(unit.shape[1] // 2, 25)
    for name, theirs in {
        "pds": adaptation.PiecewiseDirectStandardization(reach, min(5, reach + 1)),
        "sst": adaptation.SpectralSpaceTransform(5, with_std=True),
    }.items():
        expected = theirs.fit(unit[:10], X_source=master[:10]).transform(unit)
        found = run_stages(MAPS[name](unit[:10], master[:10]), unit)
        np.testing.assert_allclose(found, expected, rtol=1e-8)
