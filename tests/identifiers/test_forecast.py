import pickle

import calibration
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.exceptions import NotFittedError

from skpure import BayesianIdentifier, Campaign
from skpure._inference.decision import futures
from skpure._inference.decision.stop import Stop
from skpure.identifiers._base import run_of

RNG = np.random.default_rng(0)
MEANS = np.linspace(0, 1, 12)
SCORES = MEANS[:, None] + RNG.normal(size=40) + RNG.normal(size=(12, 40))


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(futures, "_N_FUTURES", (40, 40))


def advance(run, n, rng, sign=1):
    arms, cases = run.ask_cells(n)
    if run.n_cases:
        run.tell(arms, sign * SCORES[arms, cases], cases=cases)
    else:
        run.tell(arms, sign * (MEANS[arms] + rng.normal(size=len(arms))))
    return run


def begun(sign=1, **params):
    params = {"epsilon": 0.1, "random_state": 0, "greater_is_better": sign > 0} | params
    run = BayesianIdentifier(**params).start(np.eye(12))
    return advance(run, 72, np.random.default_rng(1), sign)


@pytest.mark.parametrize("n_cases", [None, 40])
@pytest.mark.parametrize(
    "question",
    [{}, {"n_best": 3}, {"threshold": 0.5}, {"threshold": 0.2, "baseline": 4}],
)
def test_more_pulls_buy_more_for_every_question(question, n_cases):
    run = begun(n_cases=n_cases, epsilon=0.03, **question)
    table = run.forecast([0, 5, 100_000])
    assert table.index.tolist() == [0, 5, 100_000]
    assert table.loc[0].tolist() == [run.guarantee_.epsilon, 0]
    assert table["epsilon"].is_monotonic_decreasing
    assert table.loc[5, "epsilon"] > 0.03
    assert table.loc[100_000, "epsilon"] == 0.03
    assert 0 < table.loc[100_000, "p_change"] <= 1


def test_minimising_mirrors_maximising():
    low, high = begun(-1, threshold=-0.5), begun(threshold=0.5)
    pd.testing.assert_frame_equal(low.forecast(100), high.forecast(100))


def test_one_arm_against_a_line_has_a_closed_form(monkeypatch, tmp_path):
    monkeypatch.setattr(futures, "_N_FUTURES", (800, 800))
    monkeypatch.setattr(futures, "_N_DRAWS", 20_000)  # or their error is 5%
    monkeypatch.setattr(Stop, "margins_after", lambda *_: 0.0)  # the model's part alone
    finder = BayesianIdentifier(epsilon=1e-3, noise=1, threshold=0, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", finder, np.eye(2))
    noise = np.tile([1.0, -1.0], 200)
    campaign.observe(np.repeat([0, 1], 400), np.r_[0.015 + noise, noise - 3])
    forecast = campaign.identifier.forecast(100).iloc[0]
    # The next estimate is normal about this one, with the variance that is removed.
    mean = campaign.identifier.estimated_means_[0]
    moves = (1 / 400 - 1 / 500) ** 0.5
    assert forecast["p_change"] == pytest.approx(norm.cdf(-abs(mean) / moves), abs=0.04)
    leads = np.abs(norm.ppf(np.linspace(0.01, 0.99, 99), mean, moves))
    expected = norm.ppf(1 - 0.05 / 3) / 500**0.5 - np.median(leads)
    assert forecast["epsilon"] == pytest.approx(expected, rel=0.05)


@pytest.mark.slow
def test_it_agrees_with_real_continuations():
    forecasts, reached = [], []
    for seed in range(24):  # one run's ratio is often off by a factor of two
        rng = np.random.default_rng(seed)
        run = BayesianIdentifier(epsilon=0.02, random_state=seed).start(np.eye(12))
        forecasts.append(advance(run, 120, rng).forecast(240)["epsilon"].item())
        for _ in range(3):
            advance(run, 80, rng)
        reached.append(run.guarantee_.epsilon)
    assert 0.6 < np.median(np.divide(forecasts, reached)) < 1.5


@pytest.mark.slow
def test_it_allows_for_the_checks_of_rivals():
    ratios = []
    for seed in range(10):  # by the model alone, the median is a third
        problem = calibration.load("skewed", seed, None)[1]
        run = BayesianIdentifier(**problem.params, random_state=seed).start(problem.X)
        for plate in range(6):
            if plate == 2:
                forecast = run.forecast(4 * 96)["epsilon"].item()
            run.tell(arms := run.ask(96), problem.oracle(arms))
        ratios.append(forecast / run.guarantee_.epsilon)
    assert 0.6 < np.median(ratios) < 1.7


def test_it_changes_nothing_and_repeats():
    run = begun()
    twin, before = begun(), pickle.dumps(run)
    pd.testing.assert_frame_equal(run.forecast([30, 10]), run.forecast([30, 10]))
    assert pickle.dumps(run) == before
    np.testing.assert_array_equal(run.ask(40), twin.ask(40))


def test_the_rest_of_a_table_makes_the_answer_exact():
    run = begun(n_cases=40, epsilon=1e-3)
    assert run.forecast(SCORES.size - 72)["epsilon"].item() == 1e-3


def test_cells_are_as_noisy_in_a_future_as_in_the_table():
    """Which cases suit an arm follows from its features, but is not yet learnt."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 20))
    scores = X @ rng.normal(0, 20**-0.5, (20, 30)) + 0.3 * rng.normal(size=(60, 30))
    finder = BayesianIdentifier(n_cases=30, noise=0, random_state=0).start(X)
    arms, cases = finder.ask_cells(150)
    finder.tell(arms, scores[arms, cases], cases=cases)
    run = run_of(finder)
    posterior = run.method.posterior(run.facts)
    error = posterior.error_after(np.arange(60), np.zeros(60, int))
    per_cell = error / (posterior.capacity / 30) ** 2
    assert np.median(per_cell) == pytest.approx(scores.var(axis=1).mean(), rel=0.3)


def test_a_run_that_has_its_answer_keeps_it():
    run = begun(epsilon=5)
    assert run.done_
    assert run.forecast(100).iloc[0].tolist() == [5, 0]


def test_nothing_is_promised_while_unrelated_arms_stay_unmeasured():
    run = BayesianIdentifier(epsilon=0.3, noise=0, random_state=0).start(np.eye(300))
    arms = run.ask(40)
    run.tell(arms, np.random.default_rng(0).random(40))
    assert run.forecast([100, 260])["epsilon"].tolist() == [np.inf, 0.3]


@pytest.mark.parametrize("question", [{"n_best": 5}, {"threshold": 1.0}])
def test_a_large_pool_is_followed_through_its_likeliest_arms(question, monkeypatch):
    monkeypatch.setattr(futures, "_MAX_SHORTLIST", 100)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    run = BayesianIdentifier(epsilon=0.02, random_state=0, **question).start(X)
    for _ in range(2):
        arms = run.ask(60)
        run.tell(arms, X[arms, 0] + 0.3 * rng.normal(size=60))
    table = run.forecast([0, 200])
    assert 0.02 <= table.loc[200, "epsilon"] <= table.loc[0, "epsilon"]
    assert table.loc[200, "p_change"] > 0


@pytest.mark.parametrize("n_pulls", [-1, 2.5, np.nan, 10**9, "96", None, True, [[1]]])
def test_what_is_no_number_of_pulls_is_refused(n_pulls):
    run = BayesianIdentifier().start(np.eye(3))
    with pytest.raises((TypeError, ValueError), match="n_pulls must be a whole number"):
        run.forecast(n_pulls)


def test_a_forecast_needs_rewards():
    with pytest.raises(NotFittedError):
        BayesianIdentifier().forecast(10)
    with pytest.raises(ValueError, match="needs rewards"):
        BayesianIdentifier().start(np.eye(3)).forecast(10)
