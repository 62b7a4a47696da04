"""A small seeded share of examples/benchmarks/validity_cases.py."""

from dataclasses import replace

import pytest
import validity_cases as traps
from scipy.stats import binom

N_RUNS = 10
TOO_MANY = binom.ppf(0.99, N_RUNS, traps.DELTA)


@pytest.mark.slow
@pytest.mark.parametrize("name", traps.TRAPS)
def test_false_certificates_are_rare(name):
    assert traps.n_false(traps.TRAPS[name], N_RUNS) <= TOO_MANY


def test_the_simulation_would_catch_biased_evidence():
    def understating_the_best(finder, cells, scores):
        rewards = scores[cells] * ((cells.arms > 0) | (cells.cases % 3 > 0))
        finder.tell(cells.arms, rewards, cases=cells.cases)

    trap = replace(traps.TRAPS["A candidate just ε-bad"], work=understating_the_best)
    assert traps.n_false(trap, N_RUNS) > TOO_MANY
