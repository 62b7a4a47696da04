import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skpure._inference.model.table.posterior import Cells, TablePrior
from skpure._inference.model.table.truncated_normal import truncated_moments
from skpure._inference.search.cell_design import Pulls, best_cases

NO_CELLS = Pulls(*np.empty((2, 0), int))


def posterior_of(scores, seen, low=-np.inf, high=np.inf):
    arms, cases = np.nonzero(seen)
    cells = Cells(arms, cases, scores[seen])
    return TablePrior(None, *scores.shape).condition(cells, low, high)


def test_truncated_moments_match_scipy():
    lower, upper = np.array([[-np.inf, -1, 2, 6, -9], [0.5, 1, np.inf, 7, -8.0]])
    expected = stats.truncnorm.stats(lower, upper)
    assert_allclose(truncated_moments(lower, upper), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("score", "ends"),
    [
        (lambda x: x, ()),
        (lambda x: 1.0 * (x > 0), (0, 1)),
        (lambda x: (x / 3).clip(0, 1), (0, 1)),
        (lambda x: np.exp(x / 2), (0, np.inf)),
    ],
    ids=["normal", "pass or fail", "yields", "skewed"],
)
def test_errors_in_the_means_are_as_large_as_stated(score, ends):
    errors = []
    for rng in map(np.random.default_rng, range(8)):
        latent = rng.normal(0, 0.5, (25, 1)) + rng.normal(0, 1, 60)
        scores = score(rng.normal(latent, 0.7))
        posterior = posterior_of(scores, rng.random(scores.shape) < 0.2, *ends)
        errors.append((posterior.mean - scores.mean(axis=1)) / posterior.sd)
    assert 0.75 < np.sqrt(np.mean(np.square(errors))) < 1.2


def test_an_arm_that_met_only_easy_cases_is_not_flattered():
    rng = np.random.default_rng(0)
    scores = rng.normal(np.linspace(-2, 2, 40) + np.linspace(0, 1, 6)[:, None], 0.1)
    seen = np.ones(scores.shape, bool)
    seen[0, :30] = False
    posterior = posterior_of(scores, seen)
    assert scores[0, 30:].mean() > scores[-1].mean()
    assert_allclose(posterior.mean[0], scores[0].mean(), atol=0.15)
    assert_allclose(posterior.mean[1:], scores[1:].mean(axis=1))


def test_an_arm_is_in_doubt_until_it_has_met_the_cases_that_all_others_fail():
    rng = np.random.default_rng(0)
    scores = rng.normal(0.5, 0.05, (6, 50))
    scores[:, :10] = 0
    seen = np.ones(scores.shape, bool)
    seen[:2, :30] = False
    seen[1, :10:3] = True
    posterior = posterior_of(scores, seen, 0, 1)
    untried, tried = posterior.exceedance(5, 0.06)[:2]
    assert untried > 10 * tried

    for rng in map(np.random.default_rng, range(5)):
        cells = best_cases(
            posterior, np.eye(6, dtype=int)[0], NO_CELLS, rng, spot_checks=True
        )
        assert cells.cases[0] < 10
