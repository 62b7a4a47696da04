"""What a factorisation loses to rounding must not go uncounted in a certificate."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from skpure import RAGE, AdaptiveElimination, CertifiedIdentifier, SVDEmbedding
from skpure.oracles import GaussianOracle

pytestmark = pytest.mark.filterwarnings(
    "ignore::skpure.exceptions.TruncationWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


@pytest.mark.slow
@pytest.mark.parametrize("embedding", [None, SVDEmbedding()])
@pytest.mark.parametrize(
    "finder", [CertifiedIdentifier(C=6e4), AdaptiveElimination(C=6e4), RAGE()]
)
def test_a_difference_that_a_gram_matrix_cannot_hold(finder, embedding):
    X = np.outer(np.linspace(1, 2, 200), np.ones(22_000))
    X[50, 0] += 5e-5
    means = 4e4 * (X[:, 0] - X[:, 1]) + X[:, 2]
    finder = clone(finder).set_params(
        embedding=embedding, max_pulls=5000, random_state=0
    )
    finder.fit(sparse.csr_array(X), GaussianOracle(means, 0.1, 0))
    claim, regret = finder.guarantee_, means.max() - means[finder.best_arm_]
    assert claim.kind != "certified" or regret <= claim.epsilon


def test_a_difference_in_the_last_bits_under_a_huge_norm():
    X = np.tile(np.linspace(0, 1, 500)[:, None], 2)
    X[10, 1] += 1e-13
    means = 2e13 * (X[:, 1] - X[:, 0]) + X[:, 0]
    finder = AdaptiveElimination(C=3e13, max_pulls=5000, random_state=0)
    claim = finder.fit(X, GaussianOracle(means, 0.1, 0)).guarantee_
    regret = means.max() - means[finder.best_arm_]
    assert claim.kind != "certified" or regret <= claim.epsilon


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_dependent_one_hot_columns_are_no_loss(container):
    levels = np.indices((4, 3)).reshape(2, -1)
    X = np.c_[np.eye(4)[levels[0]], np.eye(3)[levels[1]]]
    oracle = GaussianOracle(levels.sum(axis=0), 0.1, 0)
    finder = RAGE(random_state=0).fit(container(X), oracle)
    assert (finder.best_arm_, finder.guarantee_.kind) == (11, "certified")
