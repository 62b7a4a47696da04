import json

import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign
from skpure._views.command_line import CommandLine
from skpure._views.everyday import Everyday
from skpure._views.report import verdict
from skpure._views.standing import Effort, Stage, Standing
from skpure._views.status import next_step, status_text
from skpure._views.status_json import status_json

# Names that the library also uses are the user's own text all the same.
NAMES = ["max_pulls", "an arm", "<reward>", "`noise`", "{margin}", "noise=1"]
MEANS = np.array([10.0, 20, 30, 40, 50, 60])


@pytest.fixture
def observed(tmp_path):
    """Four results of each arm, whose average is exactly its mean."""

    def create(**parameters):
        identifier = BayesianIdentifier(epsilon=2, random_state=0, **parameters)
        campaign = Campaign.create(
            tmp_path / "c.db", identifier, pd.DataFrame({"dye": NAMES})
        )
        arms = np.tile(np.arange(6), 4)
        campaign.observe(arms, MEANS[arms] + np.repeat([-1, -0.5, 0.5, 1], 6))
        return campaign

    return create


def test_the_standing_holds_what_was_measured(observed):
    campaign = observed(n_best=2, baseline=1)
    campaign.exclude([5])
    standing = Standing(campaign)
    assert standing.selected.tolist() == [4, 3]
    assert standing.selected_means == pytest.approx([50, 40], abs=0.5)
    assert standing.effort._replace(n_in_play=0) == Effort(
        n_arms=6,
        n_excluded=1,
        n_in_play=0,
        n_arms_measured=6,
        n_measured_allowed=5,
        n_cases=None,
        n_cases_measured=0,
        n_pulls=0,
        n_observed=24,
        n_pending=0,
        budget=None,
    )
    leaders = standing.ranking.top(10)
    assert [leader.name for leader in leaders] == NAMES[4::-1]
    assert [leader.is_selected for leader in leaders] == [True] * 2 + [False] * 3
    assert leaders[0].rewards.tolist() == [49, 49.5, 50.5, 51]
    baseline, rival, baseline_leads = standing.comparison
    assert (baseline.arm, rival.arm, baseline_leads) == (1, 4, False)


@pytest.mark.parametrize(
    ("parameters", "selected", "typed", "everyday"),
    [
        ({}, [5], "Best arm: noise=1\n", "Measured in 4 experiments."),
        ({"greater_is_better": False}, [0], "Best arm: max_pulls\n", "Expected result"),
        ({"n_best": 2}, [5, 4], "best 2 arms\n  noise=1\n  {margin}\n", "best 2 dyes."),
        ({"threshold": 99}, [], "no arm seems to have a mean reward above", "No dye"),
        (
            {"threshold": -15, "baseline": 5},
            [4],
            "1 arm with a mean reward above the baseline's minus 15\n  {margin}",
            "1 dye appears to have a result above that of current",
        ),
    ],
)
def test_all_readers_give_one_answer(observed, parameters, selected, typed, everyday):
    standing = Standing(campaign := observed(**parameters))
    assert json.loads(status_json(standing, 3))["selected"] == selected
    assert typed in status_text(standing, 3)
    assert everyday in verdict.answer(standing, Everyday.of(campaign))


def test_the_next_step_names_the_options_that_help(tmp_path):
    identifier = BayesianIdentifier(max_pulls=4, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", identifier, np.eye(6))
    assert '"skpure ask"' in CommandLine().word(next_step(Standing(campaign)))
    plate = campaign.ask_table(4)
    campaign.tell_table(plate.assign(reward=range(4)))
    standing = Standing(campaign)
    assert standing.stage is Stage.OUT_OF_BUDGET
    assert next_step(standing).options() == ["max_pulls"]
