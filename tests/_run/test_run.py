"""Ask and tell, seen through the simplest method."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skpure import ActionElimination
from skpure._inference.tally import Pulls
from skpure._methods.elimination.action import ActionMethod
from skpure._run import run as run_module
from skpure._run.assumptions import find_violation
from skpure.exceptions import OracleError
from skpure.oracles import GaussianOracle

X, MEANS = np.eye(4), np.array([0.0, 0.5, 0.45, 0.1])


def started():
    return ActionElimination(noise=0.2).start(X)


@given(st.integers(0, 1000), st.integers(1, 30))
def test_how_a_round_is_cut_up_and_told_changes_nothing(seed, batch):
    rng = np.random.default_rng(seed)
    whole, pieces = started(), started()
    arms = whole.ask()
    rewards = MEANS[arms] + 0.1 * rng.standard_normal(len(arms))
    whole.tell(arms, rewards)

    asked = [pieces.ask(batch) for _ in range(len(arms) // batch + 2)]
    assert_array_equal(np.concatenate(asked), arms)
    for part in np.array_split(rng.permutation(len(arms)), 3):
        assert pieces.guarantee_.kind == "none"
        assert pieces.ask().size == 0
        pieces.tell(arms[part], rewards[part])
    assert pieces.history_ == whole.history_
    assert_allclose(pieces.estimated_means_, whole.estimated_means_)


def test_nan_from_the_oracle_keeps_the_valid_rewards():
    run = started()
    with pytest.raises(OracleError, match="NaN for arm 2"):
        run.run(lambda arms: np.where(arms == 2, np.nan, MEANS[arms]))
    assert set(run.pending()) == {2}
    assert run.n_pulls_ + len(run.pending()) == len(started().ask())
    assert run.run(lambda arms: MEANS[arms]).best_arm_ == 1


@pytest.mark.parametrize("result", [0.5, [0.5], np.zeros((20, 1)), "high"])
def test_a_malformed_result_is_named(result):
    with pytest.raises(OracleError, match=r"shape|numbers"):
        started().run(lambda arms: result)


def test_an_interrupt_while_closing_a_round_loses_nothing(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    run, source = started(), GaussianOracle(MEANS, 0.2, 0)
    with monkeypatch.context() as patch:
        patch.setattr(ActionMethod, "estimate", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run.run(source)
    assert run.n_pulls_ > 0
    undisturbed = started().run(GaussianOracle(MEANS, 0.2, 0))
    assert run.run(source).history_ == undisturbed.history_


def test_a_resumed_run_never_replays_noise():
    run = ActionElimination(epsilon=0.01, max_pulls=40).start(X, GaussianOracle(MEANS))
    for budget in (40, 80):
        run.set_params(max_pulls=budget).run(GaussianOracle(np.zeros(4), 1, 0))
    assert len(np.unique(run._run.ledger.reward)) == 80


def test_a_run_without_a_budget_gives_up_with_a_warning(monkeypatch):
    monkeypatch.setattr(run_module, "GIVE_UP_AT", 1000)
    with pytest.warns(ConvergenceWarning, match="1,000 pulls"):
        run = ActionElimination(epsilon=0.01).fit(X, GaussianOracle(MEANS, 1, 0))
    assert (run.n_pulls_, run.done_, run.guarantee_.met) == (1000, True, False)


def test_blocks_are_refused():
    run = started()
    with pytest.raises(ValueError, match="only BayesianIdentifier"):
        run.tell(run.ask(1), [0.0], blocks=["plate 1"])


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_bar(capsys, verbose):
    run = ActionElimination(verbose=verbose).fit(X, GaussianOracle(MEANS, 0.2, 0))
    assert (f"{run.n_pulls_} pulls" in capsys.readouterr().err) == bool(verbose)


def test_pulling_lucky_arms_again_raises_no_false_alarm():
    flat = GaussianOracle(np.zeros(1000), 1, random_state=0)
    run = ActionElimination(noise=1).start(np.zeros((1000, 1)))
    ledger, arms = run._run.ledger, np.arange(1000)
    first = flat(arms)
    ledger.record(ledger.append(1, Pulls(arms, -1)), first)
    lucky = arms[first > 1.2]
    ledger.record(ledger.append(2, Pulls(lucky, -1)), flat(lucky))
    assert find_violation(run._run.facts) is None


def test_later_rounds_cannot_dilute_a_failed_noise_test():
    run = ActionElimination(noise=1).start(X)
    ledger = run._run.ledger
    for number, n_pulls, noise in [(1, 30, 3), (2, 30_000, 0.9)]:
        arms = np.zeros(n_pulls, dtype=int)
        ledger.record(
            ledger.append(number, Pulls(arms, -1)),
            GaussianOracle(MEANS, noise, 0)(arms),
        )
    assert "scatter" in find_violation(run._run.facts)
