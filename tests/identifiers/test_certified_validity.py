"""A small seeded share of examples/benchmarks/validity.py."""

from dataclasses import replace

import pytest
import validity
from scipy.stats import binom

from skpure._inference.evidence import Evidence

N_RUNS = 30
TOO_MANY = binom.ppf(0.99, N_RUNS, validity.DELTA)


@pytest.mark.parametrize("C", [None, 1])
@pytest.mark.parametrize("name", validity.CASES)
def test_false_certificates_are_rare(name, C):
    assert validity.outcomes(validity.CASES[name], C, N_RUNS)[0] <= TOO_MANY


@pytest.mark.parametrize("C", [None, 1])
def test_the_cases_would_catch_a_proof_that_claims_too_much(C, monkeypatch):
    case = replace(validity.CASES["A candidate just ε-bad"], distortion=0.0)
    monkeypatch.setattr(Evidence, "total", property(lambda e: e.kept + e.if_bad + 2))
    assert validity.outcomes(case, C, N_RUNS)[0] > TOO_MANY
