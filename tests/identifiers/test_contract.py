"""What every identifier promises, whatever its method."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import skpure
import skpure.exceptions
from skpure.oracles import BernoulliOracle, GaussianOracle

X = np.random.default_rng(0).uniform(-1, 1, (12, 2))
MEANS = 0.5 + X @ [0.3, -0.15]

CERTIFYING = [
    skpure.AdaptiveElimination(C=1),
    skpure.FixedElimination(C=1),
    skpure.RAGE(),
    skpure.ActionElimination(),
    skpure.CertifiedIdentifier(),
    skpure.CertifiedIdentifier(C=1),
]
ALL = [*CERTIFYING, skpure.AnytimeElimination(), skpure.BayesianIdentifier()]


@pytest.fixture(params=ALL, ids=repr)
def identifier(request):
    return clone(request.param).set_params(random_state=0)


@pytest.fixture(params=CERTIFYING, ids=repr)
def certifier(request):
    return clone(request.param).set_params(random_state=0)


def oracle(noise=0.1):
    return GaussianOracle(MEANS, noise, random_state=1)


def regret(found, means=MEANS):
    return means.max() - means[found.best_arm_]


def assert_same_run(a, b):
    assert a.history_ == b.history_
    assert a.guarantee_ == b.guarantee_
    assert a.done_ == b.done_
    pd.testing.assert_frame_equal(a.summary(), b.summary())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
# Some checks set n_components=1, which puts epsilon out of reach.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
# Their rewards are labels, which no linear function fits.
@pytest.mark.filterwarnings("ignore:The guarantee is withdrawn. No linear function")
@parametrize_with_checks(
    [cls(max_pulls=300) for cls in dict.fromkeys(map(type, ALL))]
    + [skpure.AdaptiveElimination(embedding=skpure.MercerEmbedding(), max_pulls=300)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_results_agree_with_each_other(identifier):
    found = identifier.fit(X, oracle())
    assert found.done_
    assert found.guarantee_.met
    assert regret(found) <= 0.1
    assert found.ask().size == found.pending().size == 0
    assert found.pulls_.sum() == found.n_pulls_ == found.history_["n_pulls"][-1]
    history = pd.DataFrame(found.history_)
    assert history["round"].tolist() == list(range(1, len(history) + 1))
    assert history["best_arm"].iloc[-1] == found.best_arm_
    table = found.summary()
    assert table.index[0] == found.best_arm_
    assert table["mean"].iloc[1:].is_monotonic_decreasing
    assert sorted(table.index[table["in_play"]]) == found.candidates_.tolist()
    assert found.best_arm_ in found.candidates_
    assert_allclose(found.estimated_means_, MEANS, atol=0.25)
    assert_allclose(found.predict(X), MEANS, atol=0.25)


def test_fit_is_the_ask_and_tell_loop(identifier):
    source = oracle()
    by_hand = clone(identifier).start(X, source)
    assert by_hand.guarantee_.kind == "none"
    while not by_hand.done_:
        arms = by_hand.ask()
        by_hand.tell(arms, source(arms))
    assert_same_run(by_hand, identifier.fit(X, oracle()))


@pytest.mark.slow
def test_reopening_a_campaign_after_every_step_changes_nothing(identifier, tmp_path):
    def drive(run, after_step):
        source = oracle()
        while len(arms := run.ask(17)):
            rewards = source(arms)
            for part in (slice(5, None), slice(5)):
                run = after_step(run)
                run.tell(arms[part], rewards[part])
            run = after_step(run)
        return run

    identifier.set_params(noise=oracle().noise, max_pulls=170)
    campaign = skpure.Campaign.create(tmp_path / "run.db", identifier, X)
    reopened = drive(campaign, lambda campaign: skpure.Campaign.open(campaign.path))
    assert_same_run(reopened.identifier, drive(identifier.start(X), lambda run: run))


def test_a_pickled_run_goes_on(identifier):
    identifier.start(X, oracle()).ask(3)
    twin = pickle.loads(pickle.dumps(identifier))
    assert_same_run(twin.run(oracle()), identifier.run(oracle()))


def test_minimising_mirrors_maximising(identifier):
    source, mirror = oracle(), oracle()
    identifier.set_params(noise=0.1, reward_range=(-1, 2))
    low = clone(identifier).set_params(greater_is_better=False, reward_range=(-2, 1))
    low.fit(X, lambda arms: -mirror(arms))
    high = identifier.fit(X, lambda arms: source(arms))
    assert low.history_ == high.history_
    assert_allclose(low.estimated_means_, -high.estimated_means_)
    assert_allclose(low.predict(X), -high.predict(X))
    if "lower" in high.summary():
        assert_allclose(low.summary()["lower"], -high.summary()["upper"])


def test_units_change_nothing(identifier):
    scaled = clone(identifier).set_params(epsilon=0.1 * 1024)
    if isinstance(getattr(scaled, "C", None), int):
        scaled.set_params(C=1024)
    scaled.fit(X, GaussianOracle(1024 * MEANS, 0.1 * 1024, random_state=1))
    assert scaled.history_ == identifier.fit(X, oracle()).history_


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A certificate for")
@pytest.mark.parametrize("budget", [1, 3, 7, 40, 200])
def test_a_budget_is_a_normal_ending(identifier, budget):
    found = identifier.set_params(max_pulls=budget, epsilon=0.01).fit(X, oracle(1))
    assert found.done_
    assert 0 < found.n_pulls_ <= budget
    assert not found.guarantee_.met
    assert regret(found) <= found.guarantee_.epsilon or budget < 40


@pytest.mark.filterwarnings("ignore:A certificate for")
def test_raising_the_budget_goes_on(identifier):
    source = oracle(0.3)
    found = identifier.set_params(max_pulls=20).fit(X, source)
    assert not found.guarantee_.met
    assert not found.set_params(max_pulls=100_000).done_
    assert found.run(source).guarantee_.met


def test_an_inner_embedding_equals_a_pipeline_step(identifier):
    if "embedding" not in identifier.get_params():
        pytest.skip("uses no features")
    step = make_pipeline(skpure.SVDEmbedding(), clone(identifier)).fit(X, oracle())
    inner = identifier.set_params(embedding=skpure.SVDEmbedding()).fit(X, oracle())
    assert_same_run(inner, step[-1])
    assert_allclose(inner.predict(X / 2), step.predict(X / 2))


def test_sparse_input_and_data_frames(identifier):
    for table in (sparse.csr_array(X), pd.DataFrame(X, columns=["a", "b"])):
        found = identifier.fit(table, oracle())
        assert regret(found) <= 0.1
        assert found.predict(table).shape == (12,)


def test_one_arm_needs_no_pull(identifier):
    found = identifier.fit(X[:1], GaussianOracle([3.0]))
    assert (found.best_arm_, found.n_pulls_, found.done_) == (0, 0, True)
    assert found.guarantee_.met


def test_zero_noise(identifier):
    found = identifier.fit(X, oracle(0))
    assert regret(found) <= 0.1
    assert found.n_pulls_ <= 60
    assert found.guarantee_.met


def test_equal_rows(identifier):
    means = np.tile(MEANS, 3)
    found = identifier.fit(np.tile(X, (3, 1)), GaussianOracle(means, 0.1, 0))
    assert regret(found, means) <= 0.1


def test_constant_features_never_certify_a_wrong_arm(identifier):
    means = np.array([0.1, 0.1, 0.9])
    if isinstance(identifier, skpure.CertifiedIdentifier) and identifier.C:
        means[:] = 0.5  # C states as much
    found = identifier.fit(np.ones((3, 2)), BernoulliOracle(means, 0))
    assert found.done_
    assert found.guarantee_.kind != "certified" or regret(found, means) == 0


def test_only_stated_noise_certifies(certifier):
    source = oracle()
    assert certifier.fit(X, oracle()).guarantee_.kind == "certified"
    guessed = certifier.fit(X, lambda arms: source(arms)).guarantee_
    assert guessed.kind == "estimated"
    assert "reward_range" in str(guessed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stated", "kind"),
    [
        ({}, "estimated"),
        ({"noise": 0.1}, "estimated"),
        ({"reward_range": (0, 1)}, "estimated"),
        ({"noise": 0}, "certified"),
    ],
)
def test_a_table_certifies_only_without_noise(certifier, stated, kind):
    assert certifier.set_params(**stated).fit(X, MEANS).guarantee_.kind == kind
    assert certifier.start(X).run(MEANS).guarantee_.kind == kind


def test_understated_noise_withdraws_the_guarantee(certifier):
    with pytest.warns(skpure.exceptions.AssumptionWarning, match="noise"):
        certifier.set_params(noise=0.2).fit(X, oracle(0.6))
    assert certifier.guarantee_.kind == "none"
    assert not certifier.guarantee_.met


def test_a_reward_out_of_range_withdraws_the_guarantee(identifier):
    with pytest.warns(skpure.exceptions.AssumptionWarning, match="reward_range"):
        identifier.set_params(reward_range=(0, 0.5)).fit(X, oracle())
    assert identifier.guarantee_.kind == "none"


def test_changing_parameters_does_not_change_a_claim(identifier):
    claim = identifier.fit(X, oracle()).guarantee_
    identifier.set_params(epsilon=1e-6, delta=1e-6, noise=9)
    assert identifier.guarantee_ == claim


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_error_keeps_every_reward(identifier, error):
    calls = []

    def measure(arm, rng):
        calls.append(arm)
        if len(calls) == 6:
            raise error
        return MEANS[arm] + 0.1 * rng.standard_normal()

    source = skpure.oracles.Oracle(
        measure, 12, vectorized=False, pass_rng=True, random_state=0
    )
    with pytest.raises(error):
        identifier.set_params(noise=0.1).fit(X, source)
    assert identifier.n_pulls_ == 5
    assert identifier.run(source).done_
    assert_array_equal(
        identifier.pulls_, np.bincount(np.delete(calls, 5), minlength=12)
    )
    assert "retrying" in str(identifier.guarantee_)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": np.nan}, "epsilon"),
        ({"delta": 0}, "delta"),
        ({"delta": 1}, "delta"),
        ({"noise": -1}, "noise"),
        ({"reward_range": (1, 0)}, "reward_range"),
        ({"reward_range": 1}, "reward_range"),
        ({"max_pulls": 0}, "max_pulls"),
    ],
)
def test_bad_parameters_are_named(identifier, params, message):
    with pytest.raises(ValueError, match=message):
        identifier.set_params(**params).fit(X, oracle())
    with pytest.raises(NotFittedError):
        identifier.ask()


def test_bad_data_is_named_and_costs_no_earlier_run(identifier):
    n_pulls = identifier.fit(X, oracle()).n_pulls_
    with pytest.raises(ValueError, match="NaN"):
        identifier.fit(np.where(X > 0.5, np.nan, X), oracle())
    with pytest.raises(ValueError, match="12 arms, but X has 5 rows"):
        identifier.fit(X[:5, :1], oracle())
    assert (identifier.n_pulls_, identifier.n_features_in_) == (n_pulls, 2)


def test_a_refused_tell_changes_nothing(identifier):
    arms = identifier.start(X, oracle()).ask(4)
    for bad_arms, rewards, message in [
        (arms, [0, 0, 0, np.nan], "NaN"),
        (arms, [0, 0, 0], "shape"),
        (arms, ["a", 0, 0, 0], "numbers"),
        (arms + 0.5, [0] * 4, "integer"),
        ([*arms, arms[0]], [0] * 5, "pending"),
        ([arms[0], 12], [0, 0], "no arm 12"),
    ]:
        with pytest.raises(ValueError, match=message):
            identifier.tell(bad_arms, rewards)
        assert_array_equal(identifier.pending(), arms)


def test_global_random_state_is_left_alone(identifier):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    identifier.set_params(random_state=None).fit(X, GaussianOracle(MEANS, 0))
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_noise_is_tested_even_if_single_pulls_would_do(certifier):
    rows = np.linspace(0, 1, 100)[:, None]
    with pytest.warns(skpure.exceptions.AssumptionWarning):
        certifier.set_params(noise=0.003).fit(
            rows, GaussianOracle(rows[:, 0], 0.009, 0)
        )
    assert certifier.guarantee_.kind == "none"


def test_a_reward_out_of_range_counts_before_its_round_closes(identifier):
    arms = identifier.set_params(reward_range=(0, 1)).start(X).ask(5)
    with pytest.warns(skpure.exceptions.AssumptionWarning, match="reward of 50"):
        identifier.tell(arms[:1], [50])


def test_history_has_running_totals_by_plate():
    run, source = skpure.BayesianIdentifier(epsilon=0.001).start(X), oracle(1)
    first, second = run.ask(10), run.ask(7)
    for arms in (first[:9], second, first[9:], run.ask(4)):
        run.tell(arms, source(arms))
    assert run.history_["n_pulls"] == [10, 17, 21]


def test_one_block_label_applies_to_a_whole_plate():
    runs = [skpure.BayesianIdentifier(random_state=0).start(X) for _ in range(2)]
    for run, blocks in zip(runs, ["monday", ["monday"] * 30], strict=True):
        arms = run.ask(30)
        run.tell(arms, oracle()(arms), blocks)
    assert_same_run(*runs)


def test_an_open_round_is_why_there_is_no_claim(certifier):
    certifier.set_params(noise=0.1).start(X)
    arms = certifier.ask(4)[:3]
    certifier.tell(arms, MEANS[arms])
    assert "is complete yet" in certifier.guarantee_.reason


def test_the_model_says_how_many_rewards_a_claim_needs():
    finder = skpure.BayesianIdentifier(max_pulls=5).start(X)
    assert "no rewards yet" in finder.guarantee_.reason
    assert "5, where the model needs 20." in finder.run(oracle()).guarantee_.reason


def test_equal_rewards_of_unknown_noise_are_said_to_need_more():
    with pytest.warns(UserWarning, match="Every one of the 24 rewards"):
        found = skpure.BayesianIdentifier(max_pulls=24).fit(X, lambda arms: 0.0 * arms)
    assert "24, where the model needs 1,000 (or fewer" in found.guarantee_.reason


def test_a_warning_points_at_the_caller_through_a_pipeline():
    finder = skpure.ActionElimination(reward_range=(5, 6), max_pulls=24)
    with pytest.warns(skpure.exceptions.AssumptionWarning) as caught:
        make_pipeline(skpure.SVDEmbedding(), finder).fit(X, oracle())
    assert [warning.filename for warning in caught] == [__file__]


def test_the_other_kind_of_unknown_C_names_the_right_one():
    with pytest.raises(ValueError, match='number or "auto"; got None'):
        skpure.AdaptiveElimination(C=None).start(X)
