import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._inference.model.arms.noise import NoiseBounds, Repeats, learn_noise
from skpure._inference.tally import Sample

UNIT = NoiseBounds(reward_range=(0, 1))


def learn(rewards, bounds=NoiseBounds(), n_unpulled=0):  # noqa: B008
    """Fit a table of rewards that has a row for each arm."""
    arms = np.repeat(np.arange(len(rewards)), np.shape(rewards)[1])
    sample = Sample(arms, np.ravel(rewards).astype(float), np.full(len(arms), -1))
    tally = sample.tally()
    n_arms = len(rewards) + n_unpulled
    return learn_noise(sample, tally, Repeats.of(tally), n_arms, bounds)


def test_coins_have_the_binomial_variance():
    rates = np.array([0.05, 0.3, 0.9])
    noise = learn(np.arange(2000) < 2000 * rates[:, None], UNIT)
    rates[2] -= 2 * (0.9 * 0.1 / 2000) ** 0.5  # few failures may be luck
    assert_allclose(noise.variances, rates * (1 - rates), rtol=0.02)


def test_a_coin_that_never_succeeded_is_not_taken_for_quiet():
    rewards = np.zeros((3, 60))
    rewards[0, 0] = 1
    assert learn(rewards, UNIT).variances.min() > 0.5 / 180


@pytest.mark.parametrize(
    ("draw", "variance"),
    [
        (lambda rng, m: rng.normal(m, 3), lambda m: 9 + 0 * m),
        (lambda rng, m: rng.poisson(m), lambda m: m),
        (lambda rng, m: rng.gamma(2, m / 2), lambda m: m**2 / 2),
        # Costs are read two standard errors above their means.
        (lambda rng, m: -rng.gamma(2, m / 2), lambda m: (1.26 * m) ** 2 / 2),
    ],
    ids=["normal", "counts", "amounts", "costs"],
)
def test_the_variance_follows_the_mean_as_in_the_true_law(draw, variance):
    means = np.geomspace(2, 50, 40)
    noise = learn(draw(np.random.default_rng(0), np.tile(means[:, None], 30)))
    errors = np.log(noise.variances / variance(means))
    assert abs(np.median(errors)) < 0.2
    assert abs(np.polyfit(np.log(means), errors, 1)[0]) < 0.25


def test_an_arm_that_scatters_more_than_the_others_is_believed():
    sds = np.r_[10, np.ones(19)]
    noise = learn(np.random.default_rng(0).normal(0, sds[:, None], (20, 40)))
    assert_allclose(noise.variances**0.5, sds, rtol=0.5)


def test_repeats_show_the_noise_of_an_arm_never_pulled():
    rng = np.random.default_rng(0)
    once, often = (learn(rng.normal(size=(50, n)), n_unpulled=1) for n in (1, 20))
    assert once.n_repeats == 0
    assert often.variances[-1] == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(("stated", "kept"), [(1.0, 1.0), (5.0, 5.0), (0.5, np.inf)])
def test_a_stated_noise_stands_until_repeats_exceed_it(stated, kept):
    noise = learn(np.random.default_rng(0).normal(size=(20, 30)), NoiseBounds(stated))
    assert noise.bound == kept
    assert noise.variances.mean() == pytest.approx(1, rel=0.2)


def test_the_range_stretches_to_rewards_just_outside_it():
    percent = NoiseBounds(reward_range=(0, 100))
    assert percent.stretched(np.array([0.0, 100])) == percent
    means = np.c_[[0, 0, 0, 50, 100, 102]]
    rewards = np.random.default_rng(0).normal(means, 2, (6, 40))
    noise = learn(rewards, percent.stretched(rewards))
    assert_allclose(noise.variances, 4, rtol=0.35)


def test_coins_stay_coins_after_rounding():
    rewards = np.array([[0, 0.1 * 3 / 0.3, 0, 1], [0, 0, 1, 0]])
    assert rewards.max() > 1
    assert learn(rewards, UNIT.stretched(rewards)).n_repeats == np.inf
