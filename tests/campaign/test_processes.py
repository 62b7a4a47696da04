"""``run``, several users of one file, and processes that die."""

import json
import multiprocessing
import os
import signal
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import campaign_crashes
import joblib
import numpy as np
import pandas as pd
import pytest
from campaign.cases import MEANS, X, estimator, make, results, simulator
from numpy.testing import assert_array_equal

from skpure import ActionElimination, Campaign
from skpure.exceptions import CampaignError
from skpure.oracles import Oracle

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")


def single(func, **options):
    return Oracle(func, len(X), vectorized=False, **options)


def seeded(func=lambda: None, **options):
    def measure(arm, rng):
        func()
        return MEANS[arm] + 0.3 * rng.normal()

    return single(measure, pass_rng=True, random_state=0, **options)


def in_processes(*targets):
    children = [multiprocessing.get_context("fork").Process(target=t) for t in targets]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
        child.kill()
    return [child.exitcode for child in children]


@pytest.fixture
def exact(path):
    """One round of one pull an arm."""
    return Campaign.create(path, ActionElimination(noise=0), X)


@pytest.mark.parametrize("name", ["adaptive", "bayesian", "certified"])
def test_run_equals_the_identifiers_own(path, name):
    found = Campaign.create(path, estimator(name), X).run(simulator()).identifier
    assert results(found) == results(estimator(name).start(X).run(simulator()))
    assert list(path.parent.iterdir()) == [path]


def test_run_saves_each_reward_before_the_next_pull_and_holds_no_lock(exact):
    saved = []

    def measure(arm):
        other = Campaign.open(exact.path)
        other.set_budget(100 + arm)
        saved.append(other.identifier.n_pulls_)
        return MEANS[arm]

    exact.run(single(measure))
    assert saved == [0, 1, 2, 3, 4, 5]
    assert (exact.identifier.best_arm_, exact.identifier.max_pulls) == (3, 105)
    assert "retrying" not in str(exact.identifier.guarantee_)


def test_a_slow_parallel_pull_holds_up_no_other_reward(exact):
    def measure(arm):
        for _ in range(6000):
            if arm or Campaign.open(exact.path).identifier.n_pulls_ == 5:
                return MEANS[arm]
            threading.Event().wait(0.01)
        raise TimeoutError

    with joblib.parallel_config(backend="threading"):
        exact.run(single(measure, n_jobs=2))
    assert_array_equal(exact.pull_table()["reward"], MEANS)


def test_run_takes_up_a_plate_that_was_asked_and_shows_progress(exact, capsys):
    exact.ask(4)
    exact.run(lambda arms: MEANS[arms], batch_size=3, verbose=1)
    assert exact.pull_table()["status"].tolist() == ["told"] * 6
    assert "6 pulls" in capsys.readouterr().err


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_run_that_raises_keeps_its_rewards_and_replays_no_noise(path, error):
    calls = iter(range(5))

    def tire():
        if next(calls, None) is None:
            raise error

    campaign = Campaign.create(path, make("ActionElimination", epsilon=1), X)
    with pytest.raises(error):
        campaign.run(seeded(tire))
    assert Campaign.open(path).identifier.n_pulls_ == 5
    pulls = Campaign.open(path).run(seeded()).pull_table()
    assert (pulls["reward"] - MEANS[pulls["arm"]]).round(12).is_unique
    assert "retrying" in str(campaign.identifier.guarantee_)


@posix
@pytest.mark.parametrize("how", ["run", "tell"])
def test_pulls_made_again_after_a_crash_count_as_retried(exact, how):
    def fatal(arm):
        return os.kill(os.getpid(), signal.SIGKILL) if arm == 3 else MEANS[arm]

    assert in_processes(lambda: exact.run(single(fatal))) == [-signal.SIGKILL]
    assert exact.pending().tolist() == [3, 4, 5]
    if how == "tell":
        exact.tell([3, 4, 5], MEANS[3:])
    exact.run(single(MEANS.item))
    assert "retrying a pull was unrelated" in str(exact.identifier.guarantee_)
    assert list(exact.path.parent.iterdir()) == [exact.path]


def test_substitutes_are_remembered_in_the_guarantee(exact):
    exact.run(single(lambda arm: 1 / arm, on_failure=0.0))
    assert "in place of failures" in str(
        Campaign.open(exact.path).identifier.guarantee_
    )


def test_work_by_hand_during_a_run_is_not_overwritten(exact):
    def measure(arm):
        if arm == 0:
            other = Campaign.open(exact.path)
            other.tell(1, 0.75)
            other.exclude(2)
        return MEANS[arm]

    pulls = exact.run(single(measure)).pull_table()
    assert pulls["reward"][1] == 0.75
    assert pulls.loc[pulls["arm"] == 2, "status"].tolist() == ["told"]  # it was running
    with closing(sqlite3.connect(exact.path)) as connection:
        query = "SELECT detail FROM events WHERE detail LIKE '%unused%'"
        (detail,) = connection.execute(query).fetchone()
    assert json.loads(detail)["unused"] == {"pulls": [2], "rewards": [MEANS[1]]}


def test_the_identifier_follows_what_others_write(proof):
    found, other = proof.identifier, Campaign.open(proof.path)
    other.run(lambda arms: arms / 2)
    assert proof.identifier is found
    assert results(found) == results(other.identifier)
    assert found.done_


@posix
@pytest.mark.parametrize("method", ["ActionElimination", "BayesianIdentifier"])
def test_two_processes_never_share_a_pull_and_lose_nothing(path, tmp_path, method):
    campaign = Campaign.create(path, make(method, epsilon=1e-3, noise=1), X)
    together = multiprocessing.get_context("fork").Barrier(2, timeout=60)

    def work(name):
        plates, rng = [], np.random.default_rng(ord(name))
        for _ in range(10):
            together.wait()
            plates.append(campaign.ask_table(2).assign(reward=rng.normal(size=2)))
            campaign.tell_table(plates[-1])
        pd.concat(plates).to_pickle(tmp_path / name)

    assert in_processes(lambda: work("a"), lambda: work("b")) == [0, 0]
    told = pd.concat(pd.read_pickle(tmp_path / name) for name in "ab")
    stored = campaign.pull_table().set_index("pull")
    assert len(stored) == told["pull"].nunique() == 40
    assert_array_equal(stored["reward"][told["pull"]], told["reward"])


@posix
def test_two_runners_share_the_work_and_pay_for_each_pull_once(path):
    campaign = Campaign.create(path, make("ActionElimination", epsilon=0.5), X)
    context = multiprocessing.get_context("fork")
    together, paid = context.Barrier(2, timeout=60), context.Array("i", 2)

    def work(runner):
        def pay():
            paid[runner] += 1
            if paid[runner] == 1:  # both hold a batch at this moment
                together.wait()

        Campaign.open(path).run(seeded(pay), batch_size=4)

    assert in_processes(lambda: work(0), lambda: work(1)) == [0, 0]
    pulls = campaign.pull_table()
    assert sum(paid) == len(pulls) == campaign.identifier.n_pulls_
    assert (pulls["reward"] - MEANS[pulls["arm"]]).round(12).is_unique
    assert campaign.identifier.guarantee_.met
    assert "retrying" not in str(campaign.identifier.guarantee_)


@posix
def test_a_write_that_the_system_cuts_short_leaves_the_file_as_it_was(screen):
    plate = screen.ask_table(2000).assign(reward=np.linspace(0, 100, 2000))
    before = screen.path.read_bytes()

    def tell_with_no_room():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before), len(before)))
        with pytest.raises(CampaignError, match=r"disk.*full"):
            screen.tell_table(plate)
        assert screen.identifier.n_pulls_ == 0

    assert in_processes(tell_with_no_room) == [0]
    assert screen.path.read_bytes() == before
    assert screen.tell_table(plate).n_new == 2000


def test_threads_may_share_one_campaign(proof):
    def work(reward):
        plate = proof.ask_table(2).assign(reward=reward)
        proof.tell_table(plate)
        return plate

    with ThreadPoolExecutor(4) as pool:
        told = pd.concat(pool.map(work, np.linspace(0, 1, 12)))
    stored = proof.pull_table().set_index("pull")
    assert len(stored) == 24
    assert_array_equal(stored["reward"][told["pull"]], told["reward"])


@posix
@pytest.mark.parametrize(
    "work", [campaign_crashes.work_through_plates, campaign_crashes.run_an_oracle]
)
def test_sigkill_loses_nothing_and_counts_nothing_twice(tmp_path, work):
    # Where a kill falls decides how long a campaign lasts, so take as many as needed.
    counts = Counter()
    for seed in range(20):
        (folder := tmp_path / str(seed)).mkdir()
        counts += campaign_crashes.crash_campaign(
            folder, "BayesianIdentifier", work, 4, seed
        )
        if counts["kills"] >= 1 and counts["acknowledged"] > 100:
            break
    else:
        pytest.fail(f"Too little happened to judge: {counts}")
    faults = ("lost", "counted_twice", "damaged", "unfinished", "ended_otherwise")
    assert [counts[fault] for fault in faults] == [0] * 5
