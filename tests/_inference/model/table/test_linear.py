import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._inference.model.table.features import ArmColumns
from skpure._inference.model.table.linear import CellIndex, LinearFit, Variances


@pytest.mark.parametrize("rank", [1, 3])
@pytest.mark.parametrize("n_listed", [12, 4])
def test_the_fit_agrees_with_a_dense_solve(rank, n_listed):
    rng, n_arms, n_cases = np.random.default_rng(rank), 12, 7
    trend, loadings = (
        np.c_[np.ones(n_arms), rng.normal(size=(n_arms, n - 1))] for n in (3, rank)
    )
    arms, cases = np.nonzero(rng.random((n_arms, n_cases)) < 0.5)
    x, weights = rng.normal(size=len(arms)), rng.uniform(1, 5, len(arms))
    prior = Variances(0.5, np.array([9.0, 0.3, 0.3]), rng.uniform(0.2, 1, rank))
    columns = ArmColumns(trend, np.array([0, 1, 1]), loadings)
    layout = CellIndex(columns, arms, cases, n_cases, np.arange(n_listed))
    fit = LinearFit(layout, prior, x, weights)

    of_arms = trend * prior.coefficients @ trend.T + prior.own * np.eye(n_arms)
    alike = loadings[arms] * prior.case @ loadings[arms].T
    of_cells = of_arms[np.ix_(arms, arms)] + alike * (cases[:, None] == cases)
    gain = np.linalg.solve(of_cells + np.diag(1 / weights), of_arms[arms]).T
    covariance = of_arms - gain @ of_arms[arms]
    stated = fit.factor @ fit.factor.T + np.diag(fit.lone_error)
    assert_allclose(fit.effect, gain @ x, atol=0.05)
    if n_listed == n_arms:
        assert_allclose(fit.effect, gain @ x, atol=1e-9)
        assert_allclose(stated, covariance, atol=1e-9)
