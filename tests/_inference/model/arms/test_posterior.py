import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import pdist, squareform

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import recommend
from skpure._inference.model.arms import large_pool
from skpure._inference.model.arms.belief import Belief
from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.arms.model_grid import (
    INTERCEPT_SD,
    left_out,
    likely_processes,
)
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPrior
from skpure._inference.model.kernel_basis import RATES, Geometry, KernelBasis
from skpure._inference.question import Best
from skpure._inference.tally import Sample

BOUNDS = NoiseBounds()


def problem(seed=0, n_arms=30, n_pulls=150):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_arms, 2))
    means = np.sin(X[:, 0]) + 0.5 * X[:, 1]
    arms = rng.integers(n_arms, size=n_pulls)
    rewards = rng.normal(means[arms], 0.5)
    return X, means, Sample(arms, rewards, np.full(n_pulls, -1))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_empty_columns", [0, 5000])
def test_features_reproduce_their_kernels(container, n_empty_columns):
    X = problem()[0] + 3
    rows = container(np.pad(X, [(0, 0), (0, n_empty_columns)]))
    features = KernelBasis(Geometry(rows), rows, 100).features(rows)
    distances = pdist(X, "sqeuclidean")
    centred = X - X.mean(axis=0)
    for rate, found in zip(RATES, features, strict=True):
        gram = np.exp(-rate * squareform(distances) / np.median(distances))
        gram = gram if rate else centred @ centred.T
        gram /= gram.diagonal().mean() - gram.mean()
        assert_allclose(found.values @ found.values.T, gram, atol=1e-5)


def test_each_process_is_the_textbook_gaussian_process():
    X, means, _ = problem()
    rng = np.random.default_rng(1)
    everyone, pulled = np.arange(30), np.arange(0, 30, 2)
    data = Measurements(
        pulled, means[pulled], rng.uniform(0.05, 0.2, 15), rng.normal(0, 0.2, (15, 2))
    )
    basis = KernelBasis(Geometry(X), X, 6)
    features = basis.features(X)
    processes = likely_processes(basis.features(X[pulled]), data, np.inf)
    assert sum(weight for weight, _ in processes) == pytest.approx(1)
    for _, process in processes:
        kernel = features[process.kernel]
        prior = process.slope**2 * kernel.values @ kernel.values.T + INTERCEPT_SD**2
        prior += np.diag(process.own_variance(kernel.residual))
        seen = prior[np.ix_(pulled, pulled)] + np.diag(data.variances)
        seen += data.shared @ data.shared.T
        gain = np.linalg.solve(seen, prior[pulled]).T
        belief = Belief.of(process, kernel, data.on(everyone))
        covariance = belief.factor @ belief.factor.T + np.diag(belief.own_variance)
        assert_allclose(belief.mean, gain @ data.means, atol=1e-9)
        assert_allclose(covariance, prior - gain @ prior[pulled], atol=1e-9)
        evidence = stats.multivariate_normal(cov=seen).logpdf(data.means)
        assert process.log_evidence == pytest.approx(evidence + 7.5 * np.log(2 * np.pi))


def test_left_out_predictions_are_those_of_a_fit_without_the_arm():
    X, means, _ = problem()
    errors = np.random.default_rng(1).uniform(0.05, 0.2, 30)
    data = Measurements(np.arange(30), means, errors, np.zeros((30, 0)))
    features = KernelBasis(Geometry(X), X, 6).features(X)
    process = likely_processes(features, data, np.inf)[0][1]
    kernel = features[process.kernel]
    prior = process.slope**2 * kernel.values @ kernel.values.T + INTERCEPT_SD**2
    prior += np.diag(process.own_variance(kernel.residual))
    for arm, (mean, variance) in enumerate(
        np.transpose(left_out(process, kernel, data))
    ):
        rest = np.arange(30) != arm
        seen = (prior + np.diag(errors))[np.ix_(rest, rest)]
        gain = np.linalg.solve(seen, prior[rest, arm])
        assert mean == pytest.approx(gain @ means[rest])
        assert variance == pytest.approx(prior[arm, arm] - gain @ prior[rest, arm])


def test_one_hit_among_many_equal_arms_is_not_shrunk_away():
    rng, arms = np.random.default_rng(0), np.tile(np.arange(500), 2)
    sample = Sample(arms, rng.normal(6.0 * (arms == 7)), np.full(1000, -1))
    posterior = ArmPrior(rng.normal(size=(500, 2))).condition(sample, NoiseBounds(1))
    assert posterior.mean[7] == pytest.approx(sample.rewards[arms == 7].mean(), abs=0.3)


@pytest.mark.parametrize("flat", [False, True], ids=["trend", "flat"])
def test_samples_agree_with_the_formulas(flat):
    X, means, sample = problem()
    if flat:
        sample = sample._replace(rewards=sample.rewards - means[sample.arms])
    posterior = ArmPrior(X).condition(sample, BOUNDS)
    draws = posterior.sample(
        60_000, np.arange(len(posterior.mean)), np.random.default_rng(0)
    )
    arm = posterior.leader
    leads = draws - draws[:, [arm]]
    assert_allclose(draws.mean(axis=0), posterior.mean, atol=0.003)
    assert_allclose(draws.std(axis=0), posterior.sd, rtol=0.04)
    assert_allclose(leads.std(axis=0), posterior.difference_sd(arm), rtol=0.04)
    assert_allclose(
        (leads > 0.1).mean(axis=0), posterior.exceedance(arm, 0.1), atol=0.006
    )


@given(
    seed=st.integers(0, 100),
    unit=st.sampled_from([1e-9, 1, 1e9]),
    offset=st.sampled_from([0, -1e5]),
    feature_unit=st.sampled_from([1e-8, 1e8]),
)
def test_units_and_offsets_change_nothing(seed, unit, offset, feature_unit):
    X, _, sample = problem(seed, n_arms=12, n_pulls=60)
    plain = ArmPrior(X).condition(sample, BOUNDS)
    moved = ArmPrior((X + 1e4) * feature_unit).condition(
        sample._replace(rewards=(sample.rewards + offset) * unit),
        BOUNDS,
    )
    assert_allclose(moved.mean / unit - offset, plain.mean, atol=1e-5)
    assert_allclose(moved.sd / unit, plain.sd, atol=1e-5)


def test_features_are_trusted_only_as_far_as_they_help():
    X, means, sample = problem(n_arms=100, n_pulls=200)
    useful = ArmPrior(X).condition(sample, BOUNDS)
    useless = ArmPrior(X[::-1]).condition(sample, BOUNDS)
    assert np.std(useful.mean - means) < 0.5 * np.std(useless.mean - means)
    for posterior in (useful, useless):
        assert np.mean(np.abs(posterior.mean - means) < 2 * posterior.sd) >= 0.88


@pytest.mark.parametrize(
    "stated", [{}, {"noise": 5}, {"noise": 0.05}, {"reward_range": (-50, 50)}]
)
def test_the_noise_is_learnt_whatever_was_stated(stated):
    X, _, sample = problem(n_pulls=1500)
    posterior = ArmPrior(X).condition(sample, NoiseBounds(**stated))
    assert np.mean(posterior.noise_variance) == pytest.approx(0.25, rel=0.15)


def test_the_large_pool_path_agrees_with_the_small_one(monkeypatch):
    X, _, sample = problem(n_arms=200, n_pulls=600)
    monkeypatch.setattr(large_pool, "N_SHORTLISTED", 40)
    monkeypatch.setattr(large_pool, "N_PROBES", 30)
    small = ArmPrior(X).condition(sample, BOUNDS)
    large = ArmPrior(sparse.csr_array(X), max_small_pool=0).condition(sample, BOUNDS)
    rest = np.setdiff1d(np.arange(len(X)), large.shortlist)
    assert len(rest) >= 130
    assert_allclose(large.mean, small.mean, atol=0.02)
    assert_allclose(large.sd[large.shortlist], small.sd[large.shortlist], rtol=0.1)
    # Off the shortlist, a typical value stands in, and errs on the wide side.
    assert 1 <= np.median(large.sd[rest] / small.sd[rest]) < 1.6
    first, second = (
        recommend(p, Best(), 0.1, 0.05, np.inf, np.random.default_rng(0))
        for p in (small, large)
    )
    assert first.arm == second.arm
    assert_allclose(second.p_good, first.p_good, atol=0.06)


def test_the_best_of_independent_arms_is_drawn_as_by_brute_force():
    rng = np.random.default_rng(0)
    pulled = np.arange(100)
    data = Measurements(
        pulled, rng.normal(size=100), np.full(100, 0.5), np.zeros((100, 0))
    )
    rest = large_pool.IndependentArms(rng.normal(0, 0.3, 1000), 0.1, 0.2, data)
    brute = np.sort(rng.normal(rest.mean, np.sqrt(rest.variance), (2000, 1000)))
    drawn = rest.sample_best(np.arange(1000), 2000, rng, 10)
    for rank in (0, 9):
        assert stats.ks_2samp(brute[:, -1 - rank], drawn[:, rank]).statistic < 0.05


def test_a_fit_uses_a_bounded_number_of_arms_but_every_reward(monkeypatch):
    monkeypatch.setattr(large_pool, "N_FITTED", 200)
    monkeypatch.setattr(large_pool, "N_LANDMARKS", 40)
    rng = np.random.default_rng(0)
    arms, means = np.arange(20_000), rng.normal(size=20_000)
    sample = Sample(arms, rng.normal(means, 0.1), np.full(20_000, -1))
    posterior = ArmPrior(rng.normal(size=(20_000, 2))).condition(
        sample, NoiseBounds(0.1)
    )
    assert len(posterior.shortlist) <= large_pool.N_SHORTLISTED + large_pool.N_PROBES
    assert np.std(posterior.mean - means) < 0.11


@pytest.mark.parametrize("delta", [0.1, 0.002])
def test_the_stated_regret_is_a_posterior_quantile_or_above(delta):
    X, _, sample = problem(3, n_pulls=60)
    posterior = ArmPrior(X).condition(sample, BOUNDS)
    rng = np.random.default_rng(0)
    verdicts = [
        recommend(posterior, Best(), 0.01, delta, np.inf, rng) for _ in range(10)
    ]
    draws = posterior.sample(100_000, np.arange(len(posterior.mean)), rng)
    regrets = draws.max(axis=1, keepdims=True) - draws
    beyond = np.mean([regrets[:, each.arm] > each.regret for each in verdicts])
    assert 0.4 * delta < beyond < delta + 3 * np.sqrt(delta / len(draws))


@pytest.mark.parametrize("n_pulls", [20, 150, 1500])
def test_the_contenders_hold_the_best_arm_of_most_samples(n_pulls):
    X, _, sample = problem(n_arms=200, n_pulls=n_pulls)
    posterior = ArmPrior(X).condition(sample, BOUNDS)
    kept = Selection(posterior, Best(), np.array([posterior.leader]), 0).contenders(
        0.05
    )
    winners = posterior.sample(
        4000, np.arange(len(posterior.mean)), np.random.default_rng(0)
    ).argmax(axis=1)
    assert kept[winners].mean() >= 0.95
    assert not kept.all()


@pytest.mark.parametrize("max_small_pool", [0, 1000])
def test_a_lone_hit_far_beyond_the_stated_noise_is_not_shrunk(max_small_pool):
    rng = np.random.default_rng(0)
    rewards = np.r_[5.0, rng.normal(0, 0.5, 199)]
    sample = Sample(np.arange(200), rewards, np.full(200, -1))
    prior = ArmPrior(rng.normal(size=(300, 3)), max_small_pool)
    posterior = prior.condition(sample, NoiseBounds(0.5))
    assert posterior.mean[0] == pytest.approx(5, abs=0.2)
    assert posterior.sd[0] == pytest.approx(0.5, rel=0.1)
