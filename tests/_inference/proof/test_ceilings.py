from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from skpure._inference.proof import case_draws
from skpure._inference.proof.betting import BoundedGame, SubGaussianGame
from skpure._inference.proof.ceilings import (
    Ceilings,
    Wagers,
    bounds_of,
    lines_of_draws,
    lines_of_pulls,
    mirrored_draws,
)
from skpure._inference.proof.rows import Rows
from skpure._inference.tally import Sample
from skpure._inference.target import Target

ARM = np.array([0])


def evidence(lines, height):
    return (lines.growths + lines.slopes * (height - lines.pivots)).sum()


def pulled(game, stake, pivot, *readings):
    arms = np.zeros(len(readings), int)
    wagers = Wagers(np.array([stake]), np.array([pivot]))
    return lines_of_pulls(game, ARM, wagers, Sample(arms, np.array(readings), arms))


@pytest.mark.parametrize("pivot", [-0.5, 0.1, 0.3, 0.99, 1.0, 2.0])
@pytest.mark.parametrize("stake", [0, 200, 224, 255])
def test_a_bet_on_a_coin_is_fair_wherever_its_pivot_is(stake, pivot):
    lost, won = (pulled(BoundedGame(0, 1), stake, pivot, r) for r in (0.0, 1.0))
    mean = 0.7 * np.exp(evidence(lost, 0.3)) + 0.3 * np.exp(evidence(won, 0.3))
    assert mean == pytest.approx(1) if pivot == 0.3 else mean <= 1


def test_a_ceiling_under_normal_noise_has_its_closed_form_and_never_rises():
    lines = pulled(SubGaussianGame(2.0), 224, 7.0, 1.0, np.nan, 2.0, 6.0)  # β is 1/2
    first = Ceilings.blank(2).after(lines, 3.0)
    assert first.lowest == pytest.approx([3 + 0.5 * 4 / 2 + 3 / (3 * 0.5), np.inf])
    later = first.after(pulled(SubGaussianGame(2.0), 224, 7.0, 99.0), 3.0)
    assert later.lowest[0] == first.lowest[0]


ROW, WEIGHTS = np.array([0.9, 0.0, 1.0, 0.3, 0.6]), np.array([0, 1.0, 2, 3, 0.5])
KNOWN = Sample(ARM, ROW[:1], ARM, ARM)


def drawn(monkeypatch, order, row, sign=1):
    monkeypatch.setattr(case_draws, "_smallest_first", lambda *_: np.array([order]))
    blank, controls = (
        Rows.blank(1, Target(5), 0, 1),
        np.array([[0, 0.2, 0.7, 0.5, 0.4]]),
    )
    draws = case_draws.draw_cases(
        blank.with_cells(ARM, ARM, ROW[:1]),
        *(ARM, np.array([3]), WEIGHTS[None], controls, np.random.default_rng(0)),
    )
    return lines_of_draws(
        blank if sign > 0 else blank.mirrored(),
        KNOWN._replace(rewards=sign * row[:1]),
        draws if sign > 0 else mirrored_draws(draws),
        Wagers(np.array([220]), np.array([sign * 0.38])),
        sign * row[list(order)],
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_bets_on_draws_are_fair_over_all_their_orders(monkeypatch, sign):
    wealth = np.zeros(2)
    for order in permutations(range(1, 5), 3):
        weights = WEIGHTS[list(order)]
        chance = np.prod(weights / (WEIGHTS.sum() - weights.cumsum() + weights))
        lines = drawn(monkeypatch, order, ROW, sign)
        heights = sign * ROW.mean() + np.array([0, 0.2])
        wealth += chance * np.exp([evidence(lines, height) for height in heights])
    assert 0.9 < wealth[0] <= 1 < wealth[1]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("case", [0, 3, 4])
def test_a_lacking_cell_lowers_the_evidence_at_every_height(monkeypatch, case, sign):
    lacking = np.where(np.arange(5) == case, np.nan, ROW)
    whole, part = (drawn(monkeypatch, (3, 4, 1), row, sign) for row in (ROW, lacking))
    assert all(evidence(part, s) < evidence(whole, s) for s in (-9, 0, 0.5, 9))


def test_bounds_yield_to_certainty_and_leave_room_for_a_mean():
    by_bets = [[0.7, 0.1, 0.4], [-0.3, -0.3, -0.6]]
    accounts = [replace(Ceilings.blank(3), lowest=np.array(row)) for row in by_bets]
    bounds = bounds_of(accounts, np.array([[0.6, 0.9, 0.9], [-0.2, -0.2, -0.2]]))
    assert bounds.tolist() == [[0.6, 0.9, 0.6], [-0.3, -0.3, -0.4]]
