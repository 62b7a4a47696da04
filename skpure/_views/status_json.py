"""A campaign's standing as JSON, for a program."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from skpure._views.decision import Candidate, DecisionFacts
from skpure._views.gate import WORDS, gate_of, worded_guarantee
from skpure._views.leaders import Leader
from skpure._views.standing import Stage, Standing


def status_json(standing: Standing, top: int) -> str:
    """What the status says, as plain values."""
    guarantee, effort = worded_guarantee(standing), standing.effort
    leaders, baseline = standing.ranking.top(top), standing.ranking.baseline()
    batch, spending = standing.next_batch, standing.decision.spending
    facts = {
        "best_arm": standing.best_arm,
        "best_name": leaders[0].name,
        "selected": standing.selected.tolist(),
        "n_best": standing.parameters.get("n_best", 1),
        "threshold": standing.parameters.get("threshold"),
        "baseline": baseline and _records(standing, [baseline])[0],
        "verdict": (gate := gate_of(standing)) and WORDS[gate.verdict],
        "reward_name": standing.reward_name,
        "n_pulls": effort.n_pulls,
        "n_observed": effort.n_observed,
        "n_pending": effort.n_pending,
        "done": standing.stage is not Stage.MEASURING,
        "guarantee": asdict(guarantee) | {"text": str(guarantee)},
        "method": standing.method,
        "epsilon": standing.parameters["epsilon"],
        "minimize": standing.sign < 0,
        "budget": effort.budget,
        "n_arms": effort.n_arms,
        "n_cases": effort.n_cases,
        "n_in_play": effort.n_in_play,
        "n_excluded": effort.n_excluded,
        **_decision(standing.decision),
        "forecast": batch
        and {
            "n_pulls": batch.size,
            "epsilon": batch.margin,
            "cost": spending and spending.usual_price * batch.size,
        },
        "leaders": _records(standing, leaders) if standing.has_estimates else [],
    }
    return as_json(facts)


def as_json(facts: dict[str, Any]) -> str:
    """JSON has no NaN or infinity, so they become null."""
    return json.dumps(_finite(facts), indent=2, allow_nan=False)


def _decision(facts: DecisionFacts) -> dict[str, Any]:
    spending, saving, miss = facts.spending, facts.saving, facts.nearest_miss
    return {
        "outcomes": {
            name: asdict(outcome) | {"n_missing": facts.lacking.get(name, 0)}
            for name, outcome in facts.outcomes.items()
        },
        "cost": spending
        and {
            "name": spending.cost.name,
            "spent": spending.spent,
            "pending": spending.pending,
            "max_cost": spending.limit,
            "left": spending.left,
        },
        "prefer": facts.prefer and facts.prefer.name,
        "trade_off": [quantity.name for quantity in facts.trade_off] or None,
        "saving": saving
        and {
            "against": _candidate(saving.best),
            "amount": saving.gain,
            "share": saving.share,
            "reward_given_up": saving.reward_given_up,
        },
        "front": list(map(_candidate, facts.front)) if facts.trade_off else None,
        "nearest_miss": miss and _candidate(miss),
    }


def _candidate(candidate: Candidate) -> dict[str, Any]:
    return {
        "arm": candidate.arm,
        "name": candidate.name,
        **candidate.reward._asdict(),
        "outcomes": {name: own._asdict() for name, own in candidate.outcomes.items()},
        "prices": candidate.known,
        "misses": [miss.outcome for miss in candidate.misses],
    }


def _records(standing: Standing, leaders: list[Leader]) -> list[dict[str, Any]]:
    facts, records = standing.decision, []
    nested = {name + end for name in facts.outcomes for end in ("", "_lower", "_upper")}
    for leader in leaders:
        own = {"arm": leader.arm, "name": leader.name, "columns": leader.columns}
        own |= {k: value for k, value in leader.estimates.items() if k not in nested}
        records.append(own | {"n_observed": leader.n_observed})
    if facts:
        candidates = facts.candidates(np.array([leader.arm for leader in leaders]))
        records = [r | _candidate(c) for r, c in zip(records, candidates, strict=True)]
    return records


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
