"""Count false certificates of limits, preferences and fronts, in traps built for them.

In each trap a wrong answer is wrong by a hair, and the model is replaced by one that
believes in it whatever it sees. The pulls are scripted too, so that only the bound that
the trap aims at is loose. A pull's two outcomes come from one random number, so they
move together as closely as they can.
"""

import warnings
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import results
import validity
import validity_cases
from misled import Misled

from skpure import Outcome
from skpure._methods.proofs import decisions, table_decisions
from skpure._run import amendments

DELTA, LIMIT, N_CASES = 0.1, 0.5, validity_cases.N_CASES
EPSILON = 0.1999  # means differ in steps of 0.01, so 0.2 is just over it


def is_right(selected, means, question, prices, epsilon=EPSILON):
    """By the manual's definitions. The second row of `means` is to reach the limit."""
    rewards, slack = means[0], (means[1] - LIMIT) / epsilon
    meets, rivals = slack >= -1, np.flatnonzero(slack >= 1)
    if not meets[selected].all():
        return False
    leads = rewards[rivals, None] > rewards[selected] + epsilon
    dearer = prices[rivals, None] - prices[selected]
    if question == "trade_off":
        is_matched = (~leads & (dearer >= 0)).any(axis=1)
        return bool(is_matched.all() and not (leads & (dearer <= 0)).any())
    if not len(selected):
        return not rivals.size
    is_near = rewards[rivals] >= rewards[meets].max() - epsilon / 2
    return not (leads.any() or (is_near & (dearer[:, 0] < 0)).any())


@dataclass
class Trap:
    """True means and beliefs, with a row for the reward and perhaps the outcome."""

    means: list
    beliefs: list
    counts: list  # of each arm's pulls in a round
    question: str = "limit"
    readings: str = "coins"  # or "normal", or "cells" of a table
    lacking: str = ""  # which readings of the outcome come "late", or "never"
    epsilon: float = EPSILON  # of the reward
    prices: np.ndarray = field(init=False)

    def __post_init__(self):
        self.means, self.beliefs = np.array(self.means), np.array(self.beliefs)
        self.prices = np.arange(self.means.shape[1]) * (self.question != "limit")

    def read(self, cells, rng):
        means = self.means[:, cells.arms]
        if self.readings == "normal":
            return means + 0.3 * rng.standard_normal(len(cells.arms))
        if self.readings == "cells":
            return 1.0 * ((cells.cases + 0.5) / N_CASES < means)
        return 1.0 * (rng.random(len(cells.arms)) < means)

    def advice(self, facts):
        beliefs = self.beliefs[0 if facts.setting.outcomes else -1]
        if self.readings != "cells":
            return validity.advice(beliefs, facts)
        cells = validity_cases.flat(*beliefs)
        model = SimpleNamespace(beliefs=cells, fickle=False, dispersion=1.0)
        return validity_cases.advice(model, facts)

    def allot(self, needs, made, n_left, *_):
        return np.minimum(self.counts, n_left).astype(int)

    def is_wrong(self, selected):
        means = np.r_[self.means, np.ones_like(self.means)][:2]
        return not is_right(selected, means, self.question, self.prices)


PAST = [[0.9] * 12, [0.3] * 12], [[0.9] * 12, [0.95] * 12]
SPARE = [[0.9, 0.7], [0.7, 1.0]], [[0.6, 0.7], [0.4, 1.0]]
INSIDE = [[0.91, 1.0]], [[0.65, 1.0]]
STAIRS = [[0.0, 0.2, 1.0]], [[0.0, 0.0, 1.0]]
ALONE = {"epsilon": 1.0}  # so that the limit alone decides
TRAPS = {
    "Many arms just past a limit": Trap(*PAST, [6] * 12, **ALONE),
    "Outcomes move together": Trap(*SPARE, [10, 600]),
    "One arm has just ε to spare": Trap([[0.5], [0.7]], [[0.5], [0.35]], [7]),
    "A cheap arm just inside the margin": Trap(*INSIDE, [8, 3000], "prefer", "normal"),
    "The same, with a limit": Trap(
        [[0.91, 1.0], [0.7, 1.0]], [[0.65, 1.0], [0.4, 1.0]], [10, 600], "prefer"
    ),
    "An arm just above a front": Trap(*STAIRS, [20, 19, 40], "trade_off"),
    "Readings come late, in any order": Trap(*PAST, [8] * 12, lacking="late", **ALONE),
    "Cases: many arms just past a limit": Trap(
        *PAST, [6] * 12, readings="cells", **ALONE
    ),
    "Cases: outcomes move together": Trap(*SPARE, [12, 100], readings="cells"),
    "Cases: a cheap arm just inside": Trap(*INSIDE, [12, 100], "prefer", "cells"),
    "Cases: an arm just above a front": Trap(
        *STAIRS, [30, 17, 40], "trade_off", "cells"
    ),
    "Cases: bad readings never come": Trap(
        *PAST, [6] * 12, readings="cells", lacking="never", **ALONE
    ),
}


def started(trap, seed):
    stated = {"noise": 0.3} if trap.readings == "normal" else {"reward_range": (0, 1)}
    params = stated | {"epsilon": trap.epsilon, "delta": DELTA, "random_state": seed}
    if len(trap.means) > 1:
        params["outcomes"] = {"second": Outcome(EPSILON, at_least=LIMIT, **stated)}
    if trap.question != "limit":
        params[trap.question] = trap.prices
    if trap.readings == "cells":
        params |= {"n_cases": N_CASES, "noise": 0}
    finder = Misled(**params).start(np.eye(len(trap.prices)))
    finder.believe(trap.advice)
    method, believed = (
        finder._run.method,
        (trap.beliefs[[-1] * 3],) * (len(trap.means) - 1),
    )
    method.proof.first_look = lambda *_: None
    method.bayesian.estimate = lambda state, _: replace(state, outcomes=believed)
    return finder


def is_misled(trap, seed):
    """Whether a run ends on a false certificate, within its first few rounds."""
    run, rng = started(trap, seed)._run, np.random.default_rng(seed)
    seconds = np.empty(0)
    for _ in range(2 if trap.readings == "cells" else 3):
        if run.done or run.state.abandoned:  # by a false alarm of the noise's test
            break
        ids = run.ask()
        readings = trap.read(run.ledger.pulls(ids), rng)
        seconds = np.r_[seconds, readings[-1]]
        lacks = {"late": rng.random(len(ids)) < 0.5, "never": readings[-1] == 0}
        given = np.where(lacks.get(trap.lacking, False), np.nan, readings[-1])
        outcomes = dict.fromkeys(run.setting.outcomes, given)
        run.record(ids, readings[0], outcomes=outcomes)
        run.conclude()
        if trap.lacking == "late" and not run.done:
            ids = np.flatnonzero(rng.random(len(seconds)) < 0.5)
            amendments.complete(run, ids, {"second": seconds[ids]})
    return run.state.finished and trap.is_wrong(run.selected)


def n_false(trap, n_runs):
    with (
        warnings.catch_warnings(action="ignore"),
        patch.object(decisions, "allot", trap.allot),
        patch.object(table_decisions, "allot", trap.allot),
    ):
        return sum(is_misled(trap, seed) for seed in range(n_runs))


def main():
    parser = results.parser(__doc__, "two runs a trap")
    parser.add_argument("--runs", type=int, default=1000)
    args = parser.parse_args()
    n_runs = 2 if args.quick else args.runs
    rows = (
        {"Trap": name, "False certificates": f"{n_false(trap, n_runs) / n_runs:.1%}"}
        for name, trap in TRAPS.items()
    )
    results.publish("validity_decisions", rows, args.save, n_runs)


if __name__ == "__main__":
    main()
