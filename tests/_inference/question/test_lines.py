import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure._inference.question import Above, Best

QUESTIONS = st.builds(Best, n_best=st.integers(1, 5)) | st.builds(
    Above, threshold=st.floats(-2, 2), baseline=st.none() | st.integers(0, 5)
)


def is_right(question, selected, means, epsilon):
    if isinstance(question, Best):
        line = sorted(means)[-question.n_best]
        return all(means[arm] >= line - epsilon for arm in selected)
    line = question.threshold
    if question.baseline is not None:
        line += means[question.baseline]
    return all(
        mean >= line - epsilon if arm in selected else mean <= line + epsilon
        for arm, mean in enumerate(means)
        if arm != question.baseline
    )


@given(QUESTIONS, st.integers(0, 1000))
def test_the_regret_is_the_least_epsilon_at_which_an_answer_is_right(question, seed):
    guess, *truths = np.random.default_rng(seed).normal(size=(6, 6))
    selected = question.select(guess)
    assert is_right(question, selected, guess, 0)
    assert (np.diff(guess[selected]) < 0).all()
    regrets = question.loss(selected, np.array(truths))
    for means, regret in zip(truths, regrets, strict=True):
        assert is_right(question, selected, means, regret + 1e-9)
        assert not regret or not is_right(question, selected, means, regret - 1e-9)


@given(QUESTIONS, st.integers(0, 1000))
def test_a_contest_adds_up_the_variances_of_its_comparisons(question, seed):
    rng = np.random.default_rng(seed)
    weights, root = (
        question.closeness(rng.normal(size=(4, 6)), 0.5),
        rng.random((6, 9)),
    )
    total = 0
    for row in weights:
        line = row if isinstance(question, Best) else np.arange(6) == question.baseline
        total += row @ np.sum(((np.eye(6) - line) @ root) ** 2, axis=1)
    assert_allclose(np.trace(question.contrast(weights) @ root @ root.T), total / 4)


@given(QUESTIONS, st.integers(0, 1000))
def test_an_answer_is_exact_just_if_every_rival_keeps_to_its_side(question, seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=6)
    selected = question.select(rng.normal(means, 0.3))
    comparisons = question.comparisons(selected, np.ones(6, dtype=bool), means)
    excess = comparisons.sides * (means - comparisons.bar(means))
    is_exact = is_right(question, selected, means, 0)
    assert is_exact == (excess[comparisons.rivals] <= 0).all()
