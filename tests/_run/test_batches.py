"""Batches that a laboratory can run: among, same and max_repeats."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skpure import (
    ActionElimination,
    BayesianIdentifier,
    Campaign,
    CertifiedIdentifier,
)
from skpure.oracles import BernoulliOracle

MEANS = np.array([0.1, 0.2, 0.9, 0.3, 0.4, 0.5])
SOLVENT = np.array(["DMF", "THF", None] * 2, dtype=object)
OPTIONS = {"epsilon": 0.25, "reward_range": (0, 1), "random_state": 0}
METHODS = [ActionElimination, BayesianIdentifier, CertifiedIdentifier]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    among=st.none() | st.lists(st.integers(0, 5), min_size=1),
    same=st.sampled_from([None, SOLVENT]),
    max_repeats=st.none() | st.integers(1, 4),
    n=st.none() | st.integers(1, 30),
)
def test_a_batch_keeps_to_its_limits(method, among, same, max_repeats, n):
    finder = method(**OPTIONS).start(np.eye(6))
    arms = finder.ask(n, among=among, same=same, max_repeats=max_repeats)
    assert 0 < len(arms) <= (n or np.inf)
    assert set(arms) <= set(among or range(6))
    assert same is None or len(set(same[arms])) == 1
    assert np.bincount(arms).max() <= (max_repeats or np.inf)
    assert finder.pending().tolist() == arms.tolist()


def test_a_round_in_parts_is_the_same_round():
    whole, parts = (CertifiedIdentifier(**OPTIONS).start(np.eye(6)) for _ in range(2))
    asked = []
    while len(arms := parts.ask(same=SOLVENT, max_repeats=2)):
        asked += arms.tolist()
    assert sorted(asked) == sorted(whole.ask())


@pytest.mark.parametrize("method", [ActionElimination, CertifiedIdentifier])
def test_leaving_the_best_arm_out_of_every_batch_proves_nothing(method):
    finder, oracle = method(**OPTIONS).start(np.eye(6)), BernoulliOracle(MEANS, 0)
    while len(arms := finder.ask(among=[0, 1, 3, 4, 5])):
        finder.tell(arms, oracle(arms))
    assert (finder.guarantee_.kind, finder.done_) == ("none", False)
    assert finder.run(oracle).best_arm_ == 2
    assert finder.guarantee_.kind == "certified"


def test_a_round_of_which_nothing_fits_is_not_opened():
    finder = CertifiedIdentifier(**OPTIONS).start(np.eye(60))
    unused = np.setdiff1d(np.arange(60), finder.ask())
    assert not len(finder.start(np.eye(60)).ask(among=unused))
    assert not finder._run.plans


def test_an_arm_has_no_room_beyond_its_cases():
    finder = BayesianIdentifier(n_cases=3, **OPTIONS).start(np.eye(6))
    assert sorted(finder.ask_cells(10, among=[4]).cases) == [0, 1, 2]
    assert not len(finder.ask_cells(10, among=[4]).arms)


def test_a_plate_shares_several_columns(tmp_path):
    arms = pd.DataFrame({"heat": [20, 20, 80, 80] * 2, "base": list("abababab")})
    arms["dose"] = np.arange(8) // 4
    campaign = Campaign.create(tmp_path / "c.db", BayesianIdentifier(), arms)
    plate = campaign.ask_table(6, same=arms[["heat", "base"]])
    assert len(plate[["heat", "base"]].drop_duplicates()) == 1


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"among": []}, "holds no arm"),
        ({"among": [6]}, "no arm 6"),
        ({"same": "solvent"}, "a label for each of the 6 arms"),
        ({"same": [1, 2]}, "got 2"),
        ({"max_repeats": 0}, "max_repeats"),
    ],
)
def test_limits_that_make_no_sense_are_refused(limits, cause):
    finder = BayesianIdentifier().start(np.eye(6))
    with pytest.raises(ValueError, match=cause):
        finder.ask(4, **limits)
    assert not len(finder.pending())
