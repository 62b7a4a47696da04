"""The decisions' losses, against their definitions written out arm by arm."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skpure import Outcome
from skpure._inference.question import question_of
from skpure._inference.question.base import NEVER
from skpure._outcome import PerArm

EPSILON, ARMS = 0.6, range(6)
LIMIT = {"dirt": Outcome(0.2, at_most=0.3, greater_is_better=False)}
SPEED = {"speed": Outcome(0.4, greater_is_better=True)}


def world(seed, outcomes, **asked):
    """True means, and the question that knows those of the outcomes."""
    rng = np.random.default_rng(seed)
    means, dirt, speed = rng.normal(size=(3, 6))
    prices = rng.integers(3, size=6)
    asked = {k: PerArm.of(prices) if v == "price" else v for k, v in asked.items()}
    beliefs = {
        "dirt": SimpleNamespace(mean=-dirt),
        "speed": SimpleNamespace(mean=speed),
    }
    question = question_of(epsilon=EPSILON, outcomes=outcomes, **asked).given(beliefs)
    dirt = dirt if "dirt" in outcomes else np.full(6, -np.inf)
    return question, means, dirt <= 0.5, dirt <= 0.1, speed, prices


def agrees(question, selected, means, is_right):
    loss = question.loss(np.array(selected, np.intp), means)
    if loss >= NEVER / 2:
        return not is_right(1e9)
    return is_right(loss + 1e-9) and (loss == 0 or not is_right(loss - 1e-9))


@given(st.integers(0, 10_000), st.sampled_from([None, "price", "speed"]), st.booleans())
def test_one_arm_within_limits_and_preferred(seed, prefer, has_limit):
    outcomes = SPEED | (LIMIT if has_limit or not prefer else {})
    question, means, ok, spare, speed, prices = world(seed, outcomes, prefer=prefer)
    assert agrees(question, [], means, lambda margin: not spare.any())
    for a in ARMS:
        is_preferred = {
            None: np.zeros(6, bool),
            "price": prices < prices[a],
            "speed": speed > speed[a] + 0.4,
        }[prefer]

        def is_right(margin, a=a, is_preferred=is_preferred):
            return ok[a] and all(
                means[b] <= means[a] + margin
                and not (is_preferred[b] and means[b] >= means[ok].max() - EPSILON / 2)
                for b in ARMS
                if spare[b]
            )

        assert agrees(question, [a], means, is_right)
        assert question.is_good(means, EPSILON)[a] == is_right(EPSILON)


@given(
    st.integers(0, 10_000), st.booleans(), st.sets(st.sampled_from(ARMS), min_size=1)
)
def test_a_front_matches_every_arm_and_holds_no_beaten_one(seed, by_price, selected):
    against = "price" if by_price else ("speed",)
    question, means, ok, spare, speed, prices = world(
        seed, SPEED | (LIMIT if seed % 2 else {}), trade_off=against
    )

    def keeps_up(s, b):
        return prices[s] <= prices[b] if by_price else speed[s] >= speed[b] - 0.4

    def leads(b, s):
        return prices[b] <= prices[s] if by_price else speed[b] > speed[s] + 0.4

    def is_right(margin, selected=selected):
        return all(ok[s] for s in selected) and all(
            any(keeps_up(s, b) and means[s] >= means[b] - margin for s in selected)
            and not any(leads(b, s) and means[b] > means[s] + margin for s in selected)
            for b in ARMS
            if spare[b]
        )

    assert agrees(question, sorted(selected), means, is_right)
    assert is_right(0, question.select(means).tolist())
