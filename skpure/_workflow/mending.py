"""The untidy parts of real work: pulls given up, and rewards mended."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._text import arm_names, count
from skpure._workflow.plates import FilledPlate
from skpure._workflow.rewards import read_typed_reward
from skpure._workflow.telling import describe_voided, warn_of_voided

if TYPE_CHECKING:
    from skpure.campaign import Campaign


class VoidedReward(NamedTuple):
    """A reward that no longer counts."""

    pull: str
    well: str  # blank if it had none
    reward: float
    arm: str


class Correction(NamedTuple):
    """A stored reward, and the one that replaces it."""

    pull: str
    old: float
    new: float


def cancel(campaign: Campaign, pulls: Sequence[str] | None = None) -> int:
    """Give up these pending pulls, or all, and return how many that was."""
    pulls = list(campaign.pending_table()["pull"] if pulls is None else pulls)
    campaign.cancel(pulls)
    return len(pulls)


def void(campaign: Campaign, pulls: Sequence[str]) -> list[VoidedReward]:
    """Stop counting the rewards of these pulls, and return those that did count."""
    record = campaign.pull_table().set_index("pull").loc[_known(campaign, pulls)]
    for pull in record.index[record["status"] == "pending"]:
        raise ValueError(f"{pull} has no reward yet. To give it up, use cancel.")
    if (told := record[record["status"] == "told"]).empty:
        return []
    campaign.void(list(told.index))
    wells = [well for well, _ in campaign.wells_of(told.index)]
    names = _names(campaign, told["arm"].tolist())
    return list(map(VoidedReward, told.index, wells, told["reward"], names))


def typed_correction(
    campaign: Campaign, pull: str, text: str, decimal: str | None = None
) -> list[Correction]:
    """What giving one pull this reward would change, if anything."""
    (pull,) = _known(campaign, [pull])
    if (reward := read_typed_reward(campaign, text, decimal)) is None:
        raise ValueError("A stored reward cannot be made blank. Give the right one.")
    old = campaign.pull_table().set_index("pull").loc[pull]
    if old["status"] == "told":
        return _differences({pull: old["reward"]}, {pull: reward})
    if not math.isnan(old["reward"]):
        raise ValueError(describe_voided(pull, old["reward"]))
    raise ValueError(
        f"{pull} is {old['status']}, and has no reward to correct. Give the result to "
        f"{'tell' if old['status'] == 'pending' else 'observe'}."
    )


def plate_corrections(campaign: Campaign, plate: FilledPlate) -> list[Correction]:
    """The stored rewards that differ from the plate's."""
    rewards, record = plate.rewards(), campaign.pull_table().set_index("pull")
    if n_new := int((record["status"][list(rewards)] == "pending").sum()):
        message = f"{plate.source} also has {count(n_new, 'new reward')}."
        warnings.warn(f"{message} Give it to tell.", stacklevel=2)
    warn_of_voided(campaign, plate)
    return _differences(record["reward"][record["status"] == "told"].to_dict(), rewards)


def correct(campaign: Campaign, corrections: Sequence[Correction]) -> None:
    """Store all the corrections, or none."""
    if corrections:
        pulls, _, rewards = zip(*corrections, strict=True)
        campaign.correct(pulls, rewards)


def _known(campaign: Campaign, pulls: Sequence[str]) -> list[str]:
    """Typed ids as the campaign writes them, once each."""
    campaign.arms_of(pulls)  # refuses an unknown id
    return list(dict.fromkeys(pull.strip().lower() for pull in pulls))


def _names(campaign: Campaign, arms: list[int]) -> list[str]:
    return arm_names(campaign.arm_table(arms))


def _differences(
    told: Mapping[str, float], given: Mapping[str, float]
) -> list[Correction]:
    return [
        Correction(pull, told[pull], new)
        for pull, new in given.items()
        # Spreadsheets keep 15 digits.
        if not math.isclose(new, told.get(pull, new), rel_tol=1e-12)
    ]
