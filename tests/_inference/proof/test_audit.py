import numpy as np
import pytest
from scipy.stats import chi2

from skpure._inference.proof.audit import chi2_limit, lack_of_fit
from skpure._inference.tally import Tally


@pytest.mark.parametrize("dof", [1, 30, 10_000])
def test_the_limit_is_passed_at_most_once_in_a_thousand(dof):
    assert 1e-6 < chi2.sf(chi2_limit(dof), dof) < 1e-3


@pytest.mark.parametrize("n_features", [3, 20])
@pytest.mark.parametrize("norm", [0.1, 1, np.inf])
@pytest.mark.parametrize("slack", [0, 0.4])
def test_lack_of_fit_is_a_tight_lower_bound(n_features, norm, slack):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(0)
    Z, counts = rng.standard_normal((12, n_features)), rng.integers(1, 9, 12)
    means = 100 + 2 * rng.standard_normal(12)
    theta, eta, c = cp.Variable(n_features), cp.Variable(12), cp.Variable()
    loss = counts @ cp.square(means - 100 - c - Z @ theta - eta) / 0.5**2
    bounds = [cp.abs(eta) <= slack, cp.norm(theta) <= min(norm, 1e3)]
    least = cp.Problem(cp.Minimize(loss), bounds).solve(solver=cp.CLARABEL)
    found = lack_of_fit(
        Z, Tally(np.arange(12), counts, means, 0 * means), 0.5, norm, slack
    )
    assert found == pytest.approx(least, rel=1e-3, abs=1e-3)
