import base64
import html
import re

import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign, Outcome
from skpure._inference.decision import futures
from skpure._views.everyday import Everyday
from skpure._views.report.page import TEMPLATES, render, values_for
from skpure._views.standing import Standing

BASES = pd.DataFrame({"base": ["P2Et", "CsF", "DBU", "NaOH"]})
YIELDS = np.array([90.0, 89.0, 75, 50])
DIRT = np.array([2.0, 1.5, 0.2, 0.9])
PRICES = pd.Series([10.0, 4, 5, 1], name="price")


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(futures, "_N_FUTURES", (5, 5))


def start(tmp_path, cases=None, **asked):
    finder = BayesianIdentifier(**{"epsilon": 4, "random_state": 0} | asked)
    path = tmp_path / "c.db"
    return Campaign.create(path, finder, BASES, cases=cases, reward_name="yield")


def observed(tmp_path, **asked):
    campaign = start(tmp_path, **asked)
    arms, noise = np.arange(48) % 4, np.repeat([-0.2, 0.2], 24)
    outcomes = dict.fromkeys(asked.get("outcomes", ()), DIRT[arms] + noise / 20)
    campaign.observe(arms, YIELDS[arms] + noise, outcomes=outcomes)
    return campaign


def part(campaign, name="answer.html", **more):
    values = values_for(Standing(campaign), Everyday.of(campaign), 10, name)
    page = TEMPLATES.get_template(name).render(values | more)
    return html.unescape(" ".join(re.sub("<[^>]*>", " ", page).split()))


def test_a_preference_says_what_it_saves(tmp_path):
    text = part(observed(tmp_path, prefer=PRICES, baseline=3))
    assert "The answer base CsF Expected yield: 89.0" in text
    assert re.search(r"comes to 4, against 10 for P2Et, .* 1\.0\. That saves 60%", text)
    assert "Current practice has price 1." in text


def test_a_limit_stands_beside_its_outcome_and_orders_the_leaders(tmp_path):
    campaign = observed(tmp_path, outcomes={"dirt": Outcome(0.1, at_most=0.5)})
    text = part(campaign)
    assert "dirt, at most 0.5 0.20" in text
    assert "Its yield is within 4 of the best." in text
    leaders = part(campaign, "leaders.html")
    assert re.findall("|".join(BASES["base"]), leaders) == [
        "DBU",
        "NaOH",
        "CsF",
        "P2Et",
    ]
    assert leaders.count("over the limit") == 3


def test_the_nearest_miss_is_not_called_the_answer(tmp_path):
    text = part(observed(tmp_path, outcomes={"dirt": Outcome(0.1, at_least=3)}))
    assert text.startswith(
        "Nothing meets the limits This is the nearest miss: base P2Et"
    )
    assert "2.00, under the limit" in text
    assert "goal is reached" not in text


def test_a_front_is_listed_and_drawn_with_names_as_text(tmp_path):
    name = "<i>$\\no$"
    outcomes = {name: Outcome(0.1, at_most=1.8)}
    page = render(observed(tmp_path, trade_off=PRICES, outcomes=outcomes), 10)
    assert "<i>" not in page
    assert re.findall(r"<li><span>(\w+)", page) == ["CsF", "NaOH"]
    against_price, against_outcome, _ = (
        html.unescape(base64.b64decode(image).decode())
        for image in re.findall(r'base64,([^"]*)', page)
    )
    assert {"price", "CsF", "The answer"} <= set(
        re.findall(">(.*)</text", against_price)
    )
    assert {name, "Limit"} <= set(re.findall(">(.*)</text", against_outcome))


def test_money_and_late_outcomes_are_counted(tmp_path):
    outcomes = {"dirt": Outcome(0.1, at_most=0.5)}
    campaign = start(tmp_path, cost=PRICES, max_cost=900, outcomes=outcomes)
    assert "none yet" in render(campaign, 10)
    plate = campaign.ask_table(12)
    campaign.tell_table(plate.assign(reward=YIELDS[arms := campaign.arms_of(plate)]))
    page, spent = render(campaign, 10), PRICES[arms].sum()
    assert f"Spent {spent:g} in price so far; {900 - spent:g} is left" in page
    assert "the dirt of 12 experiments" in page
    assert "Nothing meets" not in page


def test_a_relative_margin_is_a_percentage(tmp_path):
    text = part(observed(tmp_path, epsilon=0.04, relative=True))
    assert "Expected yield: 90.0 (" in text
    assert "within 4% of the best" in text


@pytest.mark.parametrize(("baseline", "answer"), [(3, "Yes"), (0, "No")])
def test_a_gate_is_answered_with_yes_or_no(tmp_path, baseline, answer):
    campaign = observed(tmp_path, threshold=-2, epsilon=2, baseline=baseline)
    assert "no worse than current practice, to within 4?" in render(campaign, 10)
    assert (text := part(campaign)).startswith(f"The answer {answer}: ")
    assert "None that passes is more than 4 worse" in text


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"noise": 0}, "On new solvents drawn like them, the margin is estimated at"),
        ({"noise": 2}, "Repeats of an experiment differ"),
        ({"case_weights": range(1, 9)}, "as a weighted average over 8 solvents?"),
        ({"new_cases": True}, "averaged over new solvents like these 8?"),
    ],
)
def test_the_words_say_which_average_is_meant(tmp_path, asked, words):
    cases = pd.DataFrame({"solvent": list("abcdefgh")})
    campaign = start(tmp_path, cases, n_cases=8, **asked)
    arms, cases = np.divmod(np.arange(32), 8)
    campaign.observe(arms, YIELDS[arms] + np.sin(7 * arms * cases), cases=cases)
    values = values_for(Standing(campaign), Everyday.of(campaign), 10, "report.html")
    assert words in f"{values['question']} {part(campaign)}"
