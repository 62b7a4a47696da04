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
