import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import recommend
from skpure._inference.model.arms import large_pool
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPrior
from skpure._inference.question import Above, Best
from skpure._inference.tally import Sample

QUESTIONS = [Best(5), Above(threshold=0.5), Above(threshold=-0.2, baseline=7)]


def fitted(max_small_pool=1000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    means, arms = X[:, 0] / 2 + rng.normal(size=60), np.repeat(np.arange(60), 20)
    sample = Sample(arms, rng.normal(means[arms]), np.full(len(arms), -1))
    return ArmPrior(X, max_small_pool).condition(sample, NoiseBounds(1.0))


@pytest.mark.parametrize("delta", [0.1, 0.01, 0.002])
@pytest.mark.parametrize("question", QUESTIONS)
def test_the_regret_bounds_that_of_fresh_draws(question, delta):
    posterior, rng = fitted(), np.random.default_rng(0)
    answer = recommend(posterior, question, 0.1, delta, np.inf, rng)
    draws = posterior.sample(40_000, np.arange(len(posterior.mean)), rng)
    regrets = question.loss(answer.selected, draws)
    assert np.quantile(regrets, 1 - 1.2 * delta) < answer.regret
    assert answer.regret < 1.5 * np.quantile(regrets, 1 - delta)
    is_good = draws >= question.line(draws)[:, None] - 0.1
    assert_allclose(answer.p_good, is_good.mean(axis=0), atol=0.05)


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_contenders_hold_the_exact_answer(question):
    posterior, rng = fitted(), np.random.default_rng(0)
    selected = recommend(posterior, question, 0.1, 0.05, np.inf, rng).selected
    dropped = question.eligible(
        ~Selection(posterior, question, selected, 0).contenders(0.05)
    )
    draws = posterior.sample(4000, np.arange(len(posterior.mean)), rng)
    missed = draws[:, dropped].max(axis=1) >= question.line(draws)
    assert missed.mean() < 0.06
    assert dropped.sum() > 5


@pytest.mark.parametrize("question", [*QUESTIONS, Above(threshold=-1)])
def test_a_shortlist_answers_as_the_whole_pool_does(question, monkeypatch):
    monkeypatch.setattr(large_pool, "N_SHORTLISTED", 25)
    monkeypatch.setattr(large_pool, "N_PROBES", 4)
    whole, short = (
        recommend(fitted(size), question, 0.1, 0.05, np.inf, np.random.default_rng(0))
        for size in (1000, 0)
    )
    assert len(np.setxor1d(whole.selected, short.selected)) <= 2
    draws = fitted().sample(40_000, np.arange(60), np.random.default_rng(1))
    regrets = question.loss(short.selected, draws)
    assert np.quantile(regrets, 0.94) < short.regret < 1.4 * whole.regret
