"""What one more batch would buy, and the words for it that all readers share."""

import math
from typing import NamedTuple

import numpy as np

from skpure._guarantee import Guarantee, describe_margin
from skpure._methods.outlook import can_look_ahead, look_ahead
from skpure._run.run import Run
from skpure._text import count

_USUAL_PLATE = 96


class NextBatch(NamedTuple):
    """The forecast for `size` more pulls. An infinite `margin` says nothing."""

    size: int
    margin: float
    p_change: float
    goal: float
    needs_proof: bool


def forecast_next_batch(run: Run, now: Guarantee) -> NextBatch | None:
    """Forecast a batch of the last one's size.

    There is none without a model, with too few rewards, and once the answer is reached.
    """
    if not can_look_ahead(run) or run.state.finished or run.facts.is_trivial:
        return None
    size = int(run.plans[-1].counts.sum()) if run.plans else _USUAL_PLATE
    margin, p_change = np.ravel(look_ahead(run, np.array([size]))).tolist()
    if not now.relative and margin >= (run.setting.width or math.inf):
        margin = math.inf
    goal = run.setting.epsilon
    return NextBatch(size, margin, p_change, goal, run.method.can_certify)


def describe_next_batch(batch: NextBatch | None, now: Guarantee) -> str:
    """The forecast, beside what is claimed `now`. Empty if there is none."""
    if batch is None:
        return ""
    subject = f"The next {count(batch.size, 'experiment')}"
    # No percentage covers arms of which the run itself claims nothing.
    is_partial = now.epsilon_measured < now.epsilon
    chance = _in_words if now.kind == "none" or is_partial else roughly
    change = f"The chance that the answer changes is {chance(batch.p_change)}."
    if is_partial:
        return (
            f"{subject} would have a {chance(batch.p_change)} chance of changing the "
            "answer, as far as the results so far can predict."
        )
    if now.met:
        return f"{subject} would go towards the proof. {change}"
    margin, before = (_two_digits(x, now) for x in (batch.margin, now.epsilon))
    goal = describe_margin(batch.goal, now.relative, exactly=True)
    if math.isinf(batch.margin):
        effect = "not be enough to say how good the answer is"
    elif math.isinf(now.epsilon):
        effect = f"give a margin of about {margin}"
    elif margin == before:
        effect = f"leave the margin at about {margin}"
    else:
        effect = f"narrow the margin from about {before} to {margin}"
    if batch.margin > batch.goal:
        return f"{subject} would probably {effect}. The goal is {goal}. {change}"
    estimated = ", as an estimate and not yet a proof" * batch.needs_proof
    return f"{subject} might reach the goal of {goal}{estimated}. {change}"


def roughly(chance: float) -> str:
    """To the nearest 5%, since a forecast is no finer."""
    percent = 5 * round(20 * chance)
    return {0: "under 5%", 100: "over 95%"}.get(percent, f"about {percent}%")


def _two_digits(margin: float, now: Guarantee) -> str:
    value = 100 * margin if now.relative else margin
    return f"{float(f'{value:.2g}'):,.12g}" + "%" * now.relative


def _in_words(chance: float) -> str:
    return "low" if chance < 1 / 3 else "moderate" if chance < 2 / 3 else "high"
