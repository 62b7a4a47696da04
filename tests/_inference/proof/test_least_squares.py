import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure._inference.proof import least_squares
from skpure._inference.proof.least_squares import fit_round, log_term
from skpure._inference.tally import Sample


def design(seed, n_rows=7):
    rng = np.random.default_rng(seed)
    Z = np.c_[np.ones(n_rows), rng.standard_normal((n_rows, 3))]
    return rng, Z, rng.integers(1, 9, n_rows)


@given(st.integers(0, 1000))
def test_fit_matches_the_normal_equations(seed):
    rng, Z, counts = design(seed)
    means = rng.standard_normal(7)
    fit = fit_round(Z, counts, means, Z, noise=2, log_term=4.5, error=0)
    inverse = np.linalg.inv(Z.T @ (counts[:, None] * Z))
    y = Z - Z[0]
    assert_allclose(fit.estimates, y @ inverse @ Z.T @ (counts * means), atol=1e-9)
    norms = np.sqrt(np.einsum("ij,jk,ik->i", y, inverse, y))
    assert_allclose(fit.widths(fit.whitened[:1])[0], 6 * norms, atol=1e-9)


@given(st.integers(0, 1000))
def test_the_width_covers_the_worst_possible_bias(seed):
    _, Z, counts = design(seed)
    responses = [fit_round(Z, counts, e, Z, 0, 0, 1).estimates for e in np.eye(7)]
    bias = np.transpose(responses) - (np.eye(7) - np.eye(7)[0])
    fit = fit_round(Z, counts, np.zeros(7), Z, 0, 0, error=1)
    assert (np.abs(bias).sum(axis=1) <= fit.widths(fit.whitened[:1])[0]).all()


def test_an_unmeasured_direction_decides_nothing():
    Z = np.array([[1.0, 0, 0], [1, 1, 0], [1, 0, 1]])
    fit = fit_round(Z[:2], np.array([50, 50]), np.array([0, 9.0]), Z, 1, 3, 0)
    assert fit.beaten().tolist() == [True, False, False]
    assert fit.regret_bound(1) > 1e6


def test_comparing_with_the_leaders_drops_a_subset(monkeypatch):
    _, Z, counts = design(1, 200)
    fit = fit_round(Z, counts, Z @ [0, 0.3, 0.1, 0], Z, 1, 5, 0)
    by_all = fit.beaten()
    monkeypatch.setattr(least_squares, "_MAX_COMPARISONS", 200)
    by_leader = fit.beaten()
    assert (by_all >= by_leader).all()
    assert by_leader.sum() >= 0.8 * by_all.sum() > 0


def test_all_rounds_together_stay_under_delta():
    failures = [np.exp(-log_term(2, k, 0.1)) for k in range(1, 10_000)]
    assert 0.040 < sum(failures) < 0.042


@given(st.integers(0, 1000))
def test_tally_matches_a_loop(seed):
    rng = np.random.default_rng(seed)
    arms, rewards = rng.integers(0, 9, 20), 1e6 + rng.standard_normal(20)
    tally = Sample(arms, rewards, arms).tally()
    assert tally.arms.tolist() == sorted(set(arms))
    for arm, count, mean, scatter in zip(*tally, strict=True):
        own = rewards[arms == arm]
        assert_allclose(
            [count, mean, scatter], [len(own), own.mean(), len(own) * own.var()]
        )
