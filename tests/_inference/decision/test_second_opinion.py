import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from skpure._inference.decision.second_opinion import SecondOpinion
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPrior
from skpure._inference.question import Above, Best
from skpure._inference.tally import Sample

UNIT = NoiseBounds(reward_range=(0, 1))
DELTA = 0.05


def fit(rewards, bounds, X=None):
    """Condition on a list of rewards for each arm."""
    arms = np.repeat(np.arange(len(rewards)), [len(own) for own in rewards])
    sample = Sample(arms, np.concatenate(rewards) * 1.0, np.full(len(arms), -1))
    return ArmPrior(np.zeros((len(rewards), 1)) if X is None else X).condition(
        sample, bounds
    )


def judge(posterior, epsilon):
    selected = np.array([posterior.leader])
    return SecondOpinion(posterior, Best(), selected, epsilon, DELTA)


def coins(successes, trials):
    return [np.arange(n) < k for k, n in zip(successes, trials, strict=True)]


def test_ratios_are_binomial_likelihood_ratios_averaged_over_the_winners_mean():
    successes, trials = [400, 10, 4, 30], [1000, 40, 20, 100]
    posterior = fit(coins(successes, trials), UNIT)
    bar = stats.norm(posterior.mean[0] + 0.05, posterior.sd[0])

    def ratio(k, n, estimate):
        likelihood = integrate.quad(
            lambda p: stats.binom.pmf(k, n, p) * bar.pdf(p), *bar.interval(1 - 1e-9)
        )[0]
        return likelihood / stats.binom.pmf(k, n, estimate)

    exact = list(map(ratio, successes, trials, posterior.mean))[1:]
    assert_allclose(judge(posterior, 0.05).ratios(0.05), [0, *exact], rtol=0.03)


def test_below_a_threshold_a_selected_arm_is_tested_downwards():
    posterior = fit(coins([35, 10], [50, 50]), UNIT)
    question = Above(threshold=0.5)
    opinion = SecondOpinion(posterior, question, np.array([0]), 0.05, DELTA)
    exact = stats.binom.pmf([35, 10], 50, [0.45, 0.55])
    exact /= stats.binom.pmf([35, 10], 50, posterior.mean)
    assert_allclose(opinion.ratios(0.05), exact, rtol=0.03)


@pytest.mark.parametrize(
    ("bounds", "margin"), [(UNIT, 0.4), (NoiseBounds(0.5), np.inf)]
)
def test_an_arm_never_measured_may_be_anywhere(bounds, margin):
    opinion = judge(fit(coins([600, 100, 100, 0], [1000, 1000, 1000, 0]), bounds), 0.1)
    assert opinion.vetoes.tolist() == [False, False, False, True]
    assert opinion.least_margin(0.0) == pytest.approx(margin, abs=0.06)
    assert opinion.checks(np.array([1000, 1000, 1000, 0])).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("slope", "epsilon", "trusted"), [(10, 1, True), (10, 5, False), (0, 0.01, False)]
)
def test_features_earn_trust_by_predicting_far_more_than_epsilon(
    slope, epsilon, trusted
):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 80)
    rewards = [rng.normal(slope * at, 1, 2 * (i % 2)) for i, at in enumerate(x)]
    opinion = judge(fit(rewards, NoiseBounds(1), x[:, None]), epsilon)
    assert opinion.trusts_features == trusted
    assert opinion.vetoes[0] != trusted


def test_a_hidden_needle_passes_no_more_often_than_walds_bound_allows():
    rng, stops = np.random.default_rng(0), []
    means = np.r_[1.05, np.zeros(9)]
    for _ in range(60):
        rewards = rng.normal(means[:, None], 2, (10, 40))
        for n in (5, 10, 20, 40):
            posterior = fit(rewards[:, :n], NoiseBounds(2))
            if judge(posterior, 1).risk <= DELTA:
                stops.append(posterior.leader)
                break
    assert len(stops) > 40
    assert np.count_nonzero(stops) <= 4


def test_a_few_repeats_do_not_show_that_an_arm_never_fails():
    def judged(n_repeats):
        winner = 90 + np.sin(np.arange(n_repeats + 1))
        return judge(fit([winner, *np.arange(20.0)[:, None]], NoiseBounds()), 5)

    early, late = judged(3), judged(14)
    assert early.least_margin(0.0) > 50
    assert early.checks(np.r_[4, np.ones(20, int)]).sum() >= 11
    assert late.risk <= DELTA < early.risk


def test_the_far_tail_of_many_unmeasured_arms_is_not_taken_on_trust():
    """Amounts scatter more where they are large, as the model does not expect."""
    n_false = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=20_000)
        means = 10 * x + (0.5 + x) * rng.normal(size=len(x))
        rewards = [means[arm : arm + (arm < 600)] for arm in range(len(x))]
        posterior = fit(rewards, NoiseBounds(0.0), x[:, None])
        opinion = judge(posterior, 0.5)
        assert opinion.trusts_features
        n_false += means.max() - means[posterior.leader] > opinion.least_margin(0.0)
        wanted = opinion.checks(1 * (np.arange(len(x)) < 600))[600:]
        assert x[600:][wanted > 0].min() > 0.5
    assert n_false <= 1
