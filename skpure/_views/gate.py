"""The gate's answer, in the same words for a campaign and for finished logs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skpure._guarantee import Guarantee, describe_margin
from skpure._messages import Message, join
from skpure._views.standing import Standing
from skpure._workflow.gate import GateAnswer, gate_margin, verdict_on_all

WORDS = {
    GateAnswer.YES: "yes",
    GateAnswer.NO: "no",
    GateAnswer.TOO_CLOSE: "too close to tell",
}
_MOST_NAMED = 3


class Gate(NamedTuple):
    """Whether each arm is no worse than the baseline by more than `margin`."""

    margin: float
    baseline: str
    arms: Mapping[GateAnswer, list[str]]

    @property
    def verdict(self) -> GateAnswer:
        """The answer for all arms together."""
        each = [verdict for verdict, names in self.arms.items() if names]
        return verdict_on_all(each) if each else GateAnswer.TOO_CLOSE


def gate_of(standing: Standing) -> Gate | None:
    """None if the campaign asks another question."""
    if (margin := gate_margin(standing.parameters)) is None:
        return None
    campaign, baseline = standing.campaign, standing.parameters["baseline"]
    rivals = np.setdiff1d(np.arange(campaign.n_arms), [baseline, *campaign.excluded])
    arms, guarantee = {GateAnswer.TOO_CLOSE: rivals}, standing.guarantee
    # Until a proof is complete, the claim is a model's, and has passed no stop.
    is_due = guarantee.kind == "certified" or not standing.can_certify
    if guarantee.met and guarantee.calibrated and is_due:
        passes = np.isin(rivals, standing.selected)
        arms = {GateAnswer.YES: rivals[passes], GateAnswer.NO: rivals[~passes]}
    named = {verdict: standing.names(each) for verdict, each in arms.items()}
    return Gate(margin, standing.names(np.array([baseline]))[0], named)


def worded_guarantee(standing: Standing) -> Guarantee:
    """A gate's speaks of its margin, and not of the line halfway that stands for it."""
    guarantee, margin = standing.guarantee, gate_margin(standing.parameters)
    if margin is None or guarantee.kind == "none":
        return guarantee
    if guarantee.met:
        template = (
            "<an arm> that passes is no worse than the baseline by more than {}, and "
            "one that fails is worse than it"
        )
    else:
        template = (
            "<an arm> that seems to pass is no worse than the baseline by over {}"
        )
        margin = margin / 2 + guarantee.epsilon_measured
    reach = describe_margin(margin, relative=False, exactly=guarantee.met)
    return replace(guarantee, statement=Message(template, reach))


def describe_gate(gate: Gate) -> Message:
    """One sentence that begins with the answer."""
    if not (names := gate.arms.get(gate.verdict, [])):
        return Message("No answer: no <arm> is left to hold against {}.", gate.baseline)
    subject = join(", ", names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        subject = Message("{} and {:,} more", subject, len(names) - _MOST_NAMED)
    template = {
        GateAnswer.YES: "Yes: {arms} {verb} no worse than {baseline}, to within "
        "{margin:g}.",
        GateAnswer.TOO_CLOSE: "Too close to tell whether {arms} {verb} no worse than "
        "{baseline}, to within {margin:g}.",
        GateAnswer.NO: "No: {arms} {verb} worse than {baseline}, and cannot pass with "
        "a margin of {margin:g}.",
    }[gate.verdict]
    verb = "are" if len(names) > 1 else "is"
    return Message(
        template, arms=subject, verb=verb, baseline=gate.baseline, margin=gate.margin
    )
