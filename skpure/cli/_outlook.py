"""What one more batch would buy, in the words that status and the report share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from skpure._text import count

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_USUAL_PLATE = 96
_OUTSIDE_CHANCE = 0.1  # below this, a hopeful forecast misleads nobody


def describe_next_batch(campaign: Campaign) -> str | None:
    """Forecast a batch of the last one's size. None if there is nothing to forecast.

    That is so without a model, with too few rewards, and once the answer is reached.
    """
    import numpy as np

    from skpure._methods.outlook import can_look_ahead, look_ahead
    from skpure.identifiers._base import run_of

    identifier = campaign.identifier
    run, now = run_of(identifier), identifier.guarantee_
    if not can_look_ahead(run) or run.state.finished or run.facts.is_trivial:
        return None
    size = int(run.plans[-1].counts.sum()) if run.plans else _USUAL_PLATE
    epsilon, p_met, p_change = np.ravel(look_ahead(run, np.array([size])))
    batch, goal = f"The next {count(size, 'experiment')}", run.setting.epsilon
    # A run that claims nothing yet states no percentage.
    chance = _in_words if now.kind == "none" else roughly
    change = f"The chance that the answer changes is {chance(p_change)}."
    if now.met:
        return f"{batch} would go towards the proof. {change}"
    margin = _two_digits(epsilon)
    if epsilon >= (run.setting.width or math.inf):
        effect = "would probably not be enough to say how good the answer is"
    elif now.kind == "none":
        effect = f"would probably give a margin of about {margin}"
    elif margin == _two_digits(now.epsilon):
        effect = f"would probably leave the margin at about {margin}"
    else:
        effect = (
            f"would probably narrow the margin from about {_two_digits(now.epsilon)} "
            f"to {margin}"
        )
    estimated = ", as an estimate and not yet a proof," * run.method.can_certify
    is_promising = now.kind != "none" and p_met >= _OUTSIDE_CHANCE
    caution = ", which may be hopeful" if is_promising else ""
    return (
        f"{batch} {effect}. The chance of reaching the goal of {goal:g} by "
        f"then{estimated} is {chance(p_met)}{caution}. {change}"
    )


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.12g}"


def roughly(chance: float) -> str:
    """To the nearest 5%, since a forecast is no finer."""
    percent = 5 * round(20 * chance)
    return {0: "under 5%", 100: "over 95%"}.get(percent, f"about {percent}%")


def _in_words(chance: float) -> str:
    return "low" if chance < 1 / 3 else "moderate" if chance < 2 / 3 else "high"
