"""Keep what is slow to work out, for as long as its campaign is the same."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from skpure._workflow.turns import stamp_of
from skpure.campaign import Campaign

T = TypeVar("T")


def until_changed(work_out: Callable[[Campaign], T]) -> Callable[[Campaign], T]:
    """Only the latest result is kept for each file."""
    kept: dict[Path, tuple[str, T]] = {}

    @functools.wraps(work_out)
    def remembered(campaign: Campaign) -> T:
        stamp, latest = stamp_of(campaign), kept.get(campaign.path)
        if latest is None or latest[0] != stamp:
            latest = kept[campaign.path] = stamp, work_out(campaign)
        return latest[1]

    return remembered
