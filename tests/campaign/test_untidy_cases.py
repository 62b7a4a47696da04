"""Try to get a false certificate on a table of cases out of each kind of untidy work.

Arm 0 is best, and arm 1 is more than ε behind it.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skpure import Campaign, CertifiedIdentifier
from skpure.oracles import MatrixOracle, Oracle

N_CASES, EPSILON = 40, 0.1
SCORES = (
    np.random.default_rng(0).uniform(-0.2, 0.2, (3, N_CASES)) + np.c_[[8, 6, 2]] / 10
)
SLANDERED = SCORES * np.c_[[0, 1, 1]]
ALL = np.arange(N_CASES)


@pytest.fixture
def create(tmp_path):
    def create(name="c", arms=slice(None), **params):
        stated = {"epsilon": EPSILON, "reward_range": (0, 1), "n_cases": N_CASES}
        finder = CertifiedIdentifier(**stated | params, noise=0, random_state=0)
        return Campaign.create(tmp_path / name, finder, np.eye(3)[arms])

    return create


def certified(campaign):
    """The arms that are certified, if any are."""
    finder = campaign.identifier
    return finder.selected_.tolist() if finder.guarantee_.kind == "certified" else None


def pull_plate(campaign, scores, n=None, **limits):
    """Returns the ids of arm 0's pulls."""
    plate = campaign.ask_table(n, **limits)
    arms, cases = plate["arm"].to_numpy(), campaign.cases_of(plate["pull"])
    campaign.tell_table(plate.assign(reward=scores[arms, cases]))
    return plate["pull"][arms == 0].tolist()


def finish(campaign, scores):
    pulls = []
    while not campaign.identifier.done_:
        pulls += pull_plate(campaign, scores)
    return pulls


def wealth(campaign):
    return campaign.identifier._run.state.accounts[0].totals


@pytest.fixture
def tidy(create):
    return create("tidy").run(MatrixOracle(SCORES))


def test_cancelling_the_best_arms_cells_changes_no_draw(create, tidy):
    campaign = create()
    while not campaign.identifier.done_:
        plate = campaign.ask_table()
        campaign.cancel(plate)
        pull_plate(campaign, SCORES, among=[1, 2])
        campaign.cancel(campaign.ask_table())
        assert certified(campaign) is None or 0 not in plate["arm"].values
        pull_plate(campaign, SCORES)
    assert_array_equal(wealth(campaign), wealth(tidy))


def test_retrying_changes_no_draw(create, tidy, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    tried = set()

    def fails_once_if_high(arm, case):
        is_first = (arm, case) not in tried
        tried.add((arm, case))
        return np.nan if is_first and SCORES[arm, case] > 0.9 else SCORES[arm, case]

    oracle = Oracle(
        fails_once_if_high, 3, N_CASES, vectorized=False, on_failure="retry"
    )
    assert_array_equal(wealth(create().run(oracle)), wealth(tidy))


def test_a_substitute_is_the_cells_value_and_is_not_drawn_around(create):
    def fails_on_half(arms, cases):
        return np.where((arms == 0) & (cases % 2 == 0), np.nan, SCORES[arms, cases])

    campaign = create().run(Oracle(fails_on_half, 3, N_CASES, on_failure=0.0))
    assert certified(campaign) == [1]
    assert "in place of failures" in str(campaign.identifier.guarantee_)


def test_chosen_observations_carry_no_bet(create):
    campaign, order = create(), SCORES.argsort(axis=1)
    arms, cases = np.repeat([0, 1], 12), np.r_[order[0, :12], order[1, -12:]]
    campaign.observe(arms, SCORES[arms, cases], cases=cases)
    assert certified(campaign) is None
    assert not wealth(campaign).any()
    finish(campaign, SCORES)
    assert certified(campaign) == [0]


def test_observing_while_a_round_is_open_changes_none_of_its_bets(create):
    plain, busy = create("plain"), create("busy")
    pull_plate(plain, SCORES)
    cells = busy.ask_cells()
    cases = np.setdiff1d(ALL, cells.cases[cells.arms == 0])
    cases = cases[SCORES[0, cases] < 0.8]
    busy.observe(0 * cases, SCORES[0, cases], cases=cases)
    busy.tell(cells.arms, SCORES[cells], cases=cells.cases)
    assert wealth(plain).any()
    assert_array_equal(wealth(busy), wealth(plain))


def slandered_by_pulls(campaign):
    return finish(campaign, SLANDERED)


def slandered_by_observations(campaign):
    pulls = campaign.observe([0] * 15, SLANDERED[0, :15], cases=ALL[:15])
    finish(campaign, np.where(ALL < 15, SLANDERED, SCORES))
    return pulls


def slandered_before_a_restart(campaign):
    pulls = pull_plate(campaign, SLANDERED, 45)
    scores = SCORES.copy()
    scores[0, campaign.cases_of(pulls)] = 0
    campaign.exclude([2])
    finish(campaign, scores)
    return pulls


SLANDERS = [slandered_by_pulls, slandered_by_observations, slandered_before_a_restart]


@pytest.mark.slow
@pytest.mark.parametrize("slander", SLANDERS)
@pytest.mark.parametrize("remedy", ["correct", "void"])
def test_a_certificate_goes_with_the_slips_that_it_rests_on(create, slander, remedy):
    campaign = create()
    pulls = slander(campaign)
    assert certified(campaign) == [1]
    if remedy == "correct":
        campaign.correct(pulls, SCORES[0, campaign.cases_of(pulls)])
    else:
        campaign.void(pulls)
        assert not wealth(campaign).any()
    assert certified(campaign) != [1]
    finish(campaign, SCORES)
    assert certified(campaign) == [0]


@pytest.mark.parametrize("remedy", ["correct", "void"])
def test_a_slip_in_an_open_round_rules_nothing_out_for_good(create, remedy):
    campaign = create()
    campaign.cancel(campaign.ask_table(105))
    pulls = pull_plate(campaign, SLANDERED, among=[0])
    pull_plate(campaign, SCORES, among=[1])
    pull_plate(campaign, SCORES, max_repeats=25)
    case = campaign.identifier._run.unasked().cases[:1]
    campaign.observe([2], SCORES[2, case], cases=case)  # which tests the proof again
    assert certified(campaign) == [1]
    assert not campaign.identifier.done_
    if remedy == "correct":
        campaign.correct(pulls, SCORES[0, campaign.cases_of(pulls)])
    else:
        campaign.void(pulls)
    assert certified(campaign) != [1]
    finish(campaign, SCORES)
    assert certified(campaign) == [0]


def test_imported_repeats_are_averaged_into_a_finished_proof(create):
    campaign = create()
    slandered_by_observations(campaign)
    with pytest.warns(UserWarning, match="more than once"):
        campaign.observe([0] * 135, np.ones(135), cases=np.tile(ALL[:15], 9))
    assert certified(campaign) != [1]


def test_excluding_the_winner_keeps_its_cells_and_none_of_the_bets(tidy):
    tidy.exclude([0])
    assert not wealth(tidy).any()
    finish(tidy, SCORES)
    assert certified(tidy) == [1]


def test_a_new_arm_withdraws_the_certificate(create):
    campaign, scores = create(arms=slice(2)), SCORES[::-1]
    finish(campaign, scores)
    assert certified(campaign) == [1]
    campaign.add_arms(np.eye(3)[2:])
    assert certified(campaign) is None
    finish(campaign, scores)
    assert certified(campaign) == [2]


@pytest.mark.parametrize(
    ("change", "answer"),
    [({"epsilon": 0.01}, [0]), ({"n_best": 2}, [0, 1]), ({"threshold": 0.4}, [0, 1])],
)
def test_a_stricter_question_inherits_no_bet(create, change, answer):
    campaign = create(epsilon=0.15)
    finish(campaign, SCORES)
    campaign.amend(**change)
    assert not wealth(campaign).any()
    finish(campaign, SCORES)
    assert certified(campaign) == answer


def test_a_wider_range_withdraws_what_the_narrow_one_made_certain(tidy):
    tidy.amend(reward_range=(0, 100))
    assert certified(tidy) is None
