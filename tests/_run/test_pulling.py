"""Pulls that fail, in the loop that pulls an oracle."""

import numpy as np
import pytest

import skpure
from skpure.exceptions import OracleError
from skpure.oracles import BernoulliOracle, Oracle

X, MEANS = np.eye(4), [0.1, 0.9, 0.2, 0.3]
METHODS = [skpure.BayesianIdentifier, skpure.CertifiedIdentifier, skpure.RAGE]


@pytest.mark.slow
@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize("budget", [None, 60])
@pytest.mark.parametrize("method", METHODS)
def test_a_broken_oracle_is_shown_and_leaves_no_trace(
    method, budget, in_a_file, tmp_path
):
    calls = []

    def bad_key(arm):
        calls.append(arm)
        raise PermissionError(f"bad key, call {len(calls)}")

    finder = method(epsilon=0.2, reward_range=(0, 1), max_pulls=budget, random_state=0)
    run = (
        skpure.Campaign.create(tmp_path / "c.db", finder, X)
        if in_a_file
        else finder.start(X)
    )
    with pytest.raises(
        OracleError, match=r"PermissionError: bad key, call 1\b"
    ) as raised:
        run.run(Oracle(bad_key, 4, vectorized=False, on_failure=0.0))
    assert isinstance(raised.value.__cause__, PermissionError)
    assert len(calls) <= 100
    if in_a_file:
        run = skpure.Campaign.open(run.path)
        finder = run.identifier
    assert (finder.n_pulls_, finder.done_, finder.guarantee_.kind) == (0, False, "none")

    run.run(BernoulliOracle(MEANS, random_state=0))
    assert finder.best_arm_ == 1
    assert finder.estimated_means_[1] > 0.5


def test_failures_among_successes_count_and_are_shown_by_arm(tmp_path):
    oracle = Oracle(lambda arm: 1 / arm, 4, vectorized=False, on_failure=0.0)
    finder = skpure.ActionElimination(reward_range=(0, 1))
    skpure.Campaign.create(tmp_path / "c.db", finder, X).run(oracle)
    found = skpure.Campaign.open(tmp_path / "c.db").identifier
    assert (found.best_arm_, found.guarantee_.kind) == (1, "certified")
    failures = found.summary()["n_failed"].sort_index().tolist()
    assert failures == [found.pulls_[0], 0, 0, 0]
    assert failures[0] > 0
