"""A small seeded share of examples/benchmarks/validity_samples.py."""

from dataclasses import replace

import numpy as np
import pytest
import validity_samples as traps
from scipy.stats import binom

pytestmark = pytest.mark.slow

N_RUNS = 12
TOO_MANY = binom.ppf(0.99, N_RUNS, traps.DELTA)


@pytest.mark.parametrize("name", traps.TRAPS)
def test_false_certificates_are_rare(name):
    assert traps.n_false(traps.TRAPS[name], N_RUNS) <= TOO_MANY


def test_the_simulation_would_catch_copies_that_pass_for_independent_cases():
    copies = traps.drawn(traps.STRADDLING, np.arange(300) // 100)
    trap = traps.TRAPS["New cases: groups of near-copies"]
    assert traps.n_false(replace(trap, table=copies, params=traps.LINE), 12) > TOO_MANY
