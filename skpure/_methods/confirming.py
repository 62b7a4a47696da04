"""Hold a model's decision against the readings that it hangs on."""

from collections.abc import Mapping
from dataclasses import replace

from skpure._inference.decision.confirmation import (
    Tails,
    confirm_limit,
    confirm_rewards,
)
from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.stop import Assessment
from skpure._inference.model.posterior import Posterior
from skpure._methods.estimates import reach
from skpure._outcome import limits_of
from skpure._run.facts import Facts


def outcome_facts(facts: Facts, name: str) -> Facts:
    """An outcome as a model takes it. All 0 or all 1 may be a rare event's readings."""
    own, outcome = facts.of_outcome(name), facts.setting.outcomes[name]
    values = own.setting.sign * own.readings().rewards
    is_flat = values.size and values[0] in (0, 1) and (values == values[0]).all()
    if not is_flat or outcome.reward_range or outcome.noise is not None:
        return own
    outcome = replace(outcome, at_least=None, at_most=None, reward_range=(0, 1))
    setting = replace(facts.setting, outcomes={name: outcome}).of_outcome(name)
    return replace(own, setting=replace(setting, epsilon=own.setting.epsilon))


def confirmed(
    assessment: Assessment,
    answer: Selection,
    outcomes: Mapping[str, Posterior],
    facts: Facts,
) -> Assessment:
    """What is left of an assessment, once the selected arms must show their worth."""
    if answer.has_one_line:
        return assessment
    delta = facts.setting.delta
    for limit in limits_of(facts.setting.outcomes):
        outcome, tails = outcomes[limit.name], _tails(outcome_facts(facts, limit.name))
        assessment = confirm_limit(
            assessment, answer.selected, outcome, tails, limit, delta
        )
    return confirm_rewards(assessment, answer, _tails(facts), delta)


def _tails(facts: Facts) -> Tails:
    is_unknown = facts.setting.stated_noise is None and facts.n_rewards
    return Tails(facts.readings() if is_unknown else None, reach(facts))
