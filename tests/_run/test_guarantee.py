"""The words of a guarantee say no more than is true."""

import numpy as np
import pytest

import skpure
from skpure.exceptions import AssumptionWarning
from skpure.oracles import GaussianOracle

X = np.random.default_rng(0).normal(size=(40, 3))
LINEAR = X @ [0.1, -0.1, 0.05]


@pytest.mark.parametrize("excluded", [[2], [0, 1, 2]])
def test_an_exclusion_is_named(tmp_path, excluded):
    finder = skpure.ActionElimination(noise=0)
    campaign = skpure.Campaign.create(tmp_path / "c.db", finder, np.eye(4))
    campaign.exclude(excluded)
    words = str(campaign.run([0.1, 0.2, 0.9, 0.3]).identifier.guarantee_)
    assert f"only of the arms that remain, with {len(excluded)} excluded" in words


@pytest.mark.parametrize(
    ("finder", "has_percentage"),
    [
        (skpure.AnytimeElimination(), False),
        (skpure.AdaptiveElimination(), False),
        (skpure.FixedElimination(), False),
        (skpure.AdaptiveElimination(C=1, audit=False), True),
    ],
    ids=repr,
)
def test_only_a_known_error_rate_is_a_percentage(finder, has_percentage):
    found = finder.fit(X, GaussianOracle(LINEAR, 0.1, 0))
    words = str(found.guarantee_)
    assert ("%" in words) == found.guarantee_.calibrated == has_percentage
    assert f"{np.sum(found.pulls_ == 0)} arms were never measured" in words


@pytest.mark.parametrize("noise", [0.3, None])
@pytest.mark.parametrize("seed", range(3))
def test_a_guessed_norm_is_withdrawn_if_the_rewards_so_far_do_not_fit(noise, seed):
    useless = np.random.default_rng(seed).normal(0, 0.5, 40)
    finder = skpure.AdaptiveElimination(noise=noise, random_state=seed)
    with pytest.warns(AssumptionWarning, match="No linear function"):
        finder.fit(X, GaussianOracle(useless, 0.3, seed).__call__)
    assert finder.guarantee_.kind == "none"
    finder.fit(X, GaussianOracle(LINEAR, 0.3, seed).__call__)
    assert finder.guarantee_.kind == "estimated"
