"""What does not count: results that were voided, and arms that were excluded."""

from typing import NamedTuple

import numpy as np

from skpure._text import one_line
from skpure._views.everyday import Everyday
from skpure._views.standing import Standing

_MOST_VOIDED, _MOST_NAMED, _LONGEST_NAME = 30, 10, 120


class Voided(NamedTuple):
    """A result by its well, or else its pull's id."""

    place: str
    name: str
    result: str


class Omissions(NamedTuple):
    """`voided` lists the first of `n_voided` results. `excluded` has a line a rule."""

    voided: list[Voided]
    n_voided: int
    n_cancelled: int
    excluded: list[str]


def list_omissions(standing: Standing, words: Everyday) -> Omissions | None:
    """None if everything counts."""
    campaign = standing.campaign
    pulls = campaign.pull_table().query("status == 'cancelled'")
    if pulls.empty and not standing.effort.n_excluded:
        return None
    voided = pulls.dropna(subset="reward")
    listed = voided.head(_MOST_VOIDED)
    places = {
        well.pull: f"Plate {plate.number}, well {well.name}"
        for plate in standing.plates
        for well in plate.wells
    }
    names = words.names(campaign, listed["arm"].to_numpy())
    if "case" in listed:
        cases = words.names(campaign, listed["case"].to_numpy(), "case")
        names = [f"{arm}, on {case}" for arm, case in zip(names, cases, strict=True)]
    rows = [
        Voided(places.get(pull, pull), one_line(name, _LONGEST_NAME), words.number(y))
        for pull, name, y in zip(listed["pull"], names, listed["reward"], strict=True)
    ]
    n_cancelled = len(pulls) - len(voided)
    return Omissions(rows, len(voided), n_cancelled, _exclusions(standing, words))


def _exclusions(standing: Standing, words: Everyday) -> list[str]:
    campaign, lines = standing.campaign, []
    unexplained = campaign.excluded
    for rule in campaign.rules:
        if rule.conditions:
            number = words.count(len(rule.arms), "arm")
            lines.append(f"{' and '.join(rule.conditions)} ({number})")
            unexplained = np.setdiff1d(unexplained, rule.arms)
    lines += words.names(campaign, unexplained[:_MOST_NAMED])
    if len(unexplained) > _MOST_NAMED:
        lines.append(f"and {len(unexplained) - _MOST_NAMED:,} more")
    return [one_line(line, 2 * _LONGEST_NAME) for line in lines]
