from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, stats

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.reward_shape import Bounds, RewardShape
from skpure._inference.decision.rivals import Rivals
from skpure._inference.model.held_out import HeldOut
from skpure._inference.question import Best

COINS, ANY = Bounds(0, 1, 0, 1), Bounds(-np.inf, np.inf, -1e3, 1e3)


def rivals(leader, means, n, bounds, *, predicted=0.0, sd=1.0, noise=np.inf, new=()):
    """Arm 0 has the rewards `leader`, and the others `n` each, with these `means`."""
    mean, counts = (
        np.r_[leader.mean(), means],
        np.r_[len(leader), n * np.ones(len(means))],
    )
    expected = np.r_[mean[0], np.full(len(means), predicted)]
    own_sd = np.where(counts > 0, sd / np.sqrt(counts + 1e-300), np.inf)
    held_out = HeldOut(
        mean, counts, own_sd, expected, np.full(len(mean), 0.5), lambda _: leader, noise
    )
    vars(held_out)["inflation"] = 1.0
    allowed = np.ones(len(mean), dtype=bool)
    posterior = SimpleNamespace(mean=expected, allowed=allowed, held_out=held_out)
    return Rivals(Selection(posterior, Best(), np.array([0]), 0.05), 0.05, bounds, new)


@pytest.mark.parametrize("n", [1, 5, 40])
@pytest.mark.parametrize("rate", [0.3, 0.8])
@pytest.mark.parametrize("predicted", [0.0, 0.02])
def test_one_over_l_is_no_winning_bet_against_an_exception(n, rate, predicted):
    leader, successes = 1.0 * (np.arange(1000) < 1000 * rate), np.arange(n + 1)
    judged = rivals(leader, successes / n, n, COINS, predicted=predicted)
    chances = stats.binom.pmf(successes, n, rate + min(0.15, (1.05 - rate) / 2))
    assert 0.4 < chances @ (1 / judged.ratios(0.05).values[1:]) < 1.02


def test_with_normal_noise_l_is_a_ratio_of_densities():
    means, n, bar = np.array([0.0, 1.0, 1.9]), 4, 2.0
    judged = rivals(np.array([bar]), means, n, ANY, noise=1.0)
    prior, error = stats.t(2, scale=0.5), stats.norm(scale=n**-0.5)
    for mean, found in zip(means, judged.ratios(0.05).values[1:], strict=True):
        below = integrate.quad(
            lambda m, x=mean: prior.pdf(m) * error.pdf(x - m), -9, bar
        )
        model = below[0] + prior.sf(bar) * error.pdf(mean - bar)
        assert found == pytest.approx(error.pdf(mean - bar - 0.15) / model, rel=0.2)


def test_a_few_unmeasured_arms_are_priced_in_but_no_newcomer():
    def risk(n_unmeasured, new=()):
        n = 9 * (np.arange(100) >= n_unmeasured)
        judged = rivals(np.array([5.0]), np.zeros(100), n, ANY, noise=1.0, new=new)
        return judged.risk(judged.ratios(0.05), np.ones(101, dtype=bool))

    assert [risk(4), risk(30)] == pytest.approx([0.04, 0.3], abs=1e-3)
    assert risk(1, new=[1]) == pytest.approx(1)


def test_one_large_loss_does_not_rule_out_a_rival_of_a_quiet_leader():
    leader = np.random.default_rng(0).normal(0, 0.1, 30)
    steady, erratic = (
        rivals(leader, [-1.0], 8, ANY, predicted=-0.5, sd=sd).ratios(0.05).values[1]
        for sd in (0.1, 3.0)
    )
    assert steady < 1e-6 < 0.3 < erratic


@pytest.mark.parametrize("seed", range(20))
def test_an_exception_has_its_mean_and_keeps_to_the_range(seed):
    rng = np.random.default_rng(seed)
    rewards = rng.beta(*rng.uniform(0.2, 5, 2), 20) * (rng.random(20) < rng.random())
    mean = rng.uniform(rewards.mean(), 1)
    values, chances = RewardShape(rewards, np.inf, COINS).moved_to(mean)
    assert [chances.sum(), values @ chances] == pytest.approx([1, mean])
    assert chances.min() >= 0
    assert -0.01 < values.min() <= values.max() < 1.01
