import numpy as np
import pandas as pd
import pytest

from skpure._workflow.comparing import compare
from skpure._workflow.gate import GateAnswer
from skpure._workflow.logs import Logs

N_RUNS = 200
MOST_PASSES = 17  # a rate of 5% gives more once in a hundred


def logs_of(table, is_paired=True, groups=None):
    arms, cases = np.indices(np.shape(table)).reshape(2, -1)
    rows = {"arm": arms.astype(str), "case": cases, "reward": np.ravel(table)}
    rows |= {"weight": 1.0, "group": None if groups is None else groups[cases]}
    return Logs(pd.DataFrame(rows), "arm", "reward", ["case"], is_paired, {}, 0, [])


def rare_failures(rng, n, margin):
    return np.ones(n), 1.0 * (rng.random(n) > margin)


def rare_failures_among_close_scores(rng, n, margin):
    old = rng.normal(0.9, 0.01, n)
    return old, (old + rng.normal(0, 0.002, n)) * (rng.random(n) > margin / 0.9)


def small_gains_and_large_losses(rng, n, margin):
    old = rng.uniform(0.8, 0.9, n)
    return old, np.where(rng.random(n) < (margin + 0.02) / 0.87, 0, old + 0.02)


def coins(rng, n, margin):
    return 1.0 * (rng.random((2, n)) < [[0.7], [0.7 - margin]])


def skewed_losses(rng, n, margin):
    scales = np.array([[1], [1 + margin]]) / np.exp(1.5**2 / 2)
    return -scales * rng.lognormal(0, 1.5, (2, n))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "n", "margin", "is_paired"),
    [
        (rare_failures, 10, 0.05, True),
        (rare_failures, 150, 0.02, True),
        (rare_failures, 150, 0.02, False),
        (rare_failures_among_close_scores, 30, 0.02, True),
        (small_gains_and_large_losses, 100, 0.02, True),
        (coins, 8, 0.3, True),
        (coins, 1000, 0.05, True),
        (skewed_losses, 15, 1.0, True),
        (skewed_losses, 300, 0.5, False),
    ],
)
def test_an_arm_that_is_worse_by_the_margin_seldom_passes(draw, n, margin, is_paired):
    rng = np.random.default_rng(0)
    runs = (logs_of(draw(rng, n, margin), is_paired) for _ in range(N_RUNS))
    verdicts = [compare(logs, no_worse_than=margin).verdict for logs in runs]
    assert verdicts.count(GateAnswer.YES) <= MOST_PASSES


@pytest.mark.slow
def test_copies_of_a_case_count_once_at_the_gate():
    rng, groups = np.random.default_rng(0), np.arange(400) // 20
    tables = (coins(rng, 20, 0.1)[:, groups] for _ in range(N_RUNS))
    results = [compare(logs_of(t, True, groups), no_worse_than=0.1) for t in tables]
    assert [r.verdict for r in results].count(GateAnswer.YES) <= MOST_PASSES


@pytest.mark.parametrize("is_paired", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_enough_cases_give_a_yes_or_a_no(sign, is_paired):
    rng, options = np.random.default_rng(0), {"minimize": sign < 0}
    for loss, verdict in [(0, GateAnswer.YES), (0.12, GateAnswer.NO)]:
        logs = logs_of(sign * coins(rng, 3000, loss), is_paired)
        assert compare(logs, no_worse_than=0.06, **options).verdict is verdict


@pytest.mark.parametrize("is_paired", [True, False])
def test_intervals_on_many_cases_are_students(is_paired):
    from scipy import stats

    rng = np.random.default_rng(0)
    table = rng.normal(size=2000) + rng.normal([[0], [0.2]], 0.5, (2, 2000))
    test = (stats.ttest_rel if is_paired else stats.ttest_ind)(*table)
    _, lower, upper = compare(logs_of(table, is_paired)).entrants[1].difference
    assert (lower, upper) == pytest.approx(test.confidence_interval(), abs=0.002)
