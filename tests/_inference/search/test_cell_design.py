import numpy as np
import pytest

from skpure._inference.model.table.cells import MeasuredCells
from skpure._inference.model.table.features import TableFeatures
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.search.cell_design import best_cases
from skpure._inference.tally import Pulls


def chosen(scores, n_full, counts, at_random):
    """The cells for the other arms, once the first `n_full` have met every case."""
    n_arms, n_cases = scores.shape
    seen = np.nonzero(np.ones((n_full, n_cases)))
    posterior = TablePosterior(
        TableFeatures(np.eye(n_arms), n_cases),
        np.full(n_cases, 1 / n_cases),
        MeasuredCells(*seen, scores[seen]),
        (0, 1),
    )
    counts, pending = np.r_[np.zeros(n_full, int), counts], np.empty((2, 0), np.intp)
    rng = np.random.default_rng(0)
    return best_cases(posterior, counts, Pulls(*pending), rng, at_random=at_random)


@pytest.mark.parametrize("at_random", [False, True])
def test_rivals_without_features_meet_the_same_cases(at_random):
    scores = np.random.default_rng(0).random((12, 100))
    cells = chosen(scores, 8, [20, 20, 10, 5], at_random)
    first, second, third, last = (
        set(cells.cases[cells.arms == a]) for a in range(8, 12)
    )
    assert first == second > third > last


@pytest.mark.parametrize(
    ("at_random", "least", "most"), [(False, 0, 0), (True, 14, 26)]
)
def test_only_a_fair_sample_has_cases_that_every_arm_passes(at_random, least, most):
    scores = 1.0 * (np.random.default_rng(0).random((21, 200)) < 0.5)
    scores[:, :100] = 1
    cells = chosen(scores, 20, [40], at_random)
    assert least <= np.sum(cells.cases < 100) <= most
