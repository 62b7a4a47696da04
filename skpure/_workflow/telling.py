"""Store the rewards of a plate that has been read."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

from skpure._messages import Message
from skpure._workflow.plates import FilledPlate

if TYPE_CHECKING:
    from skpure.campaign import Campaign, Receipt


def tell(campaign: Campaign, plate: FilledPlate) -> Receipt:
    """Store what is new, or nothing if one row is wrong."""
    block = "block" if plate.has_blocks else None
    receipt = campaign.tell_table(plate.results, block=block)
    if receipt.n_cancelled:
        warn_of_voided(campaign, plate)
    if not block and receipt.n_new:
        _warn_of_missing_blocks(campaign, plate)
    return receipt


def warn_of_voided(campaign: Campaign, plate: FilledPlate) -> None:
    """Say so if the plate has a new reward for a pull that no longer counts."""
    record = (
        campaign.pull_table().query("status == 'cancelled'").dropna(subset="reward")
    )
    recorded = dict(zip(record["pull"], record["reward"], strict=True))
    for pull, reward in plate.rewards().items():
        if not math.isclose(reward, recorded.get(pull, reward), rel_tol=1e-12):
            warnings.warn(describe_voided(pull, recorded[pull]), stacklevel=2)
            return


def describe_voided(pull: str, recorded: float) -> Message:
    """Why a pull that no longer counts takes no other reward."""
    return Message(
        "{} does not count, and its <reward> stays as it was recorded: {:.12g}. Give "
        "the result to observe, if it should count.",
        pull,
        recorded,
    )


def _warn_of_missing_blocks(campaign: Campaign, plate: FilledPlate) -> None:
    record = campaign.pull_table().query("status == 'told' and round > 0")
    has_block = record["block"].notna()
    if has_block.any() and not has_block[record["pull"].isin(plate.rewards())].all():
        doubt = Message(
            "Earlier <rewards> were stored with a block, and these without. To give "
            "them one, `tell()` them again with `block`."
        )
        warnings.warn(doubt, stacklevel=2)
