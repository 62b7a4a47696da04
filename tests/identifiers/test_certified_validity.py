"""A small seeded share of examples/benchmarks/validity.py."""

from dataclasses import replace

import pytest
import validity
from scipy.stats import binom

from skpure._inference.question import Above

N_RUNS = 30
TOO_MANY = binom.ppf(0.99, N_RUNS, validity.DELTA)


@pytest.mark.slow
@pytest.mark.parametrize("C", [None, 1])
@pytest.mark.parametrize("name", validity.CASES)
def test_false_certificates_are_rare(name, C):
    assert validity.outcomes(validity.CASES[name], C, N_RUNS)[0] <= TOO_MANY


@pytest.mark.slow
@pytest.mark.parametrize("C", [None, 1])
def test_the_simulation_would_catch_biased_evidence(C):
    def understating_the_best(means, arms, rng):
        return validity.normal(means, arms, rng) - validity.EPSILON * (arms == 0)

    case = replace(validity.CASES["Means near a million"], pull=understating_the_best)
    assert validity.outcomes(case, C, N_RUNS)[0] > TOO_MANY


@pytest.mark.slow
@pytest.mark.parametrize("name", validity.QUESTION_CASES)
def test_false_steps_towards_other_answers_are_rare(name):
    assert (
        validity.question_outcomes(validity.QUESTION_CASES[name], N_RUNS).max()
        <= TOO_MANY
    )


def test_the_simulation_would_catch_arms_that_each_spend_all_of_delta(monkeypatch):
    shared = Above.requirements
    monkeypatch.setattr(Above, "requirements", lambda *args: (shared(*args)[0], 1))
    case = validity.QUESTION_CASES["Threshold, coins"]
    assert validity.question_outcomes(case, N_RUNS).min() > TOO_MANY


@pytest.mark.parametrize("seed", [0, 1, 2, 4])
def test_a_random_problem_ends_on_a_good_arm(seed):
    n_rounds, met, wrong = validity.random_run(seed)
    assert met
    assert not wrong
    assert n_rounds <= 50
