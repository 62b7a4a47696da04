import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._inference.model.table.cells import MeasuredCells
from skpure._inference.model.table.features import TableFeatures
from skpure._inference.model.table.posterior import TablePosterior


def posterior_of(scores, seen, low=-np.inf, high=np.inf):
    (n_arms, n_cases), cells = scores.shape, np.nonzero(seen)
    features = TableFeatures(np.zeros((n_arms, 1)), n_cases)
    weights = np.full(n_cases, 1 / n_cases)
    cells = MeasuredCells(*cells, scores[seen])
    return TablePosterior(features, weights, cells, (low, high))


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


def test_an_arm_that_gains_little_from_easy_cases_gets_a_wide_interval():
    rng = np.random.default_rng(0)
    scores = 1.0 * (rng.logistic(size=(20, 200)) < np.linspace(-3, 3, 200))
    scores[0] = rng.random(200) < 0.6
    seen = np.ones(scores.shape, bool)
    seen[0, 100:] = False
    posterior = posterior_of(scores, seen, 0, 1)
    assert 0.1 < posterior.mean[0] - scores[0].mean() < 3 * posterior.sd[0]


def test_an_arms_own_mean_is_right_on_average_whatever_the_curve():
    rng = np.random.default_rng(0)
    scores = rng.normal(np.linspace(0.05, 0.5, 15), 0.03, (40, 15)).clip(0, 1)
    scores[0] = 0.8
    own_means = []
    for case in range(15):
        seen = np.ones(scores.shape, bool)
        seen[0] = np.arange(15) == case
        own_means.append(posterior_of(scores, seen, 0, 1).held_out.own_mean[0])
    assert_allclose(np.mean(own_means), 0.8, atol=0.03)


def test_an_arm_may_excel_where_all_others_fail_until_it_is_tried_there():
    scores = np.random.default_rng(0).normal(0.5, 0.05, (8, 20))
    scores[:, :4] = 0
    seen = np.ones(scores.shape, bool)
    seen[0, :4] = seen[1, :3] = False
    gain = posterior_of(scores, seen, 0, 1).held_out.hidden_gain
    assert_allclose(gain, np.r_[4 / 20, np.zeros(7)])
