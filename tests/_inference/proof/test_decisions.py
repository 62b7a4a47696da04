"""The test of an answer, against the definitions, on small pools full of ties."""

import numpy as np
import pytest
from validity_decisions import LIMIT, is_right

from skpure._inference.proof.decisions import Terms
from skpure._outcome import Limit

EPSILON = 0.25  # eighths are exact, so means fall right on every line
QUESTIONS = ["limit", "prefer", "trade_off"]


def pools(question, n):
    rng = np.random.default_rng(0)
    for n_arms in rng.integers(1, 7, n):
        prices = rng.integers(4, size=n_arms) * float(question != "limit")
        limits, allowed = [Limit("second", LIMIT, 1, EPSILON)], np.ones(n_arms, bool)
        terms = Terms(EPSILON, limits, prices, question == "trade_off", allowed)
        means = rng.integers([[0], [1]], [[7], [9]], (2, n_arms)) / 8
        yield terms, means, np.repeat(means, 2, axis=0) * np.c_[[1, -1, 1, -1]], rng


@pytest.mark.parametrize("question", QUESTIONS)
def test_exact_means_always_prove_a_right_answer(question):
    for terms, means, sides, _ in pools(question, 300):
        answer = terms.answer(sides, sides)
        assert is_right(answer, means, question, terms.prices, EPSILON)
        assert answer.size or (means[1] < LIMIT).all()


def witnesses(question, means, prices):
    rewards, rivals = means[0], np.flatnonzero(means[1] >= LIMIT + EPSILON)
    rivals = rivals[np.argsort(-rewards[rivals])]
    if question == "trade_off":
        return rivals[np.unique(prices[rivals], return_index=True)[1]]
    best = rewards[means[1] >= LIMIT - EPSILON].max(initial=0)
    near = rivals[rewards[rivals] >= best - EPSILON / 2]
    return np.r_[rivals[:1], near[np.argsort(prices[near], kind="stable")[:1]]]


@pytest.mark.parametrize("question", QUESTIONS)
def test_an_answer_is_right_if_only_the_bounds_that_share_delta_hold(question):
    n_answers = 0
    for terms, means, sides, rng in pools(question, 1000):
        holds, meets = np.zeros(sides.shape, bool), means[1] >= LIMIT - EPSILON
        holds[1], holds[3] = meets, ~meets
        holds[::2, witnesses(question, means, terms.prices)] = True
        bounds = sides + rng.integers(np.where(holds, 0, -4), 2) / 8
        if (answer := terms.answer(bounds, rng.random(sides.shape))) is not None:
            assert is_right(answer, means, question, terms.prices, EPSILON)
            n_answers += 1
        bars = np.array([side.needed for side in terms.sides(0.1, 0)])
        assert holds.sum(axis=1) @ np.exp(-bars) <= 0.09 + 1e-12
    assert n_answers > 300
