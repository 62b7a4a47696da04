"""Count false certificates for expected values, weighted means and new cases.

In each trap a wrong answer misses by just over ε. A model that believes in it, whatever
it sees, takes the place of the real one; the proof for new cases has none.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import results
from misled import Misled
from sklearn.exceptions import ConvergenceWarning
from validity_cases import Trap, advice

from skpure._run import amendments

DELTA, EPSILON, N_CASES, PLATE = 0.05, 0.1999, 60, 120
# Three cases have half of the weight.
HEAVY = np.where(np.arange(N_CASES) < 3, 19.0, 1.0)
# Ten passages have eight near-copies of a question, and thirty have two.
PASSAGES = np.repeat(np.arange(40), np.repeat([8, 2], [10, 30]))
STRADDLING = np.array([0.7, 0.7, 0.3, 0.3])


def coins(*means):
    return lambda rng: np.repeat(np.c_[list(means)], N_CASES, axis=1)


def winning_where_heavy(rng):
    """Arm 0 loses on every light case, and leads by 0.2 in the weighted mean."""
    return np.where(HEAVY > 1, np.c_[[0.9, 0.3]], np.c_[[0.3, 0.5]])


def passes_where_heavy(rng):
    """The same lead, with exact cells."""
    scores = 1.0 * (np.arange(N_CASES) < np.c_[[3, 3 + 19]])
    scores[1, :3] = 0.8 / 3
    return scores


def drawn(means, groups=None):
    """Passes and failures on cases that are drawn anew for each run."""
    groups = np.arange(N_CASES) if groups is None else groups
    return lambda rng: (
        1.0 * (rng.random((len(means), N_CASES)) < np.c_[means])[:, groups]
    )


@dataclass
class SampleTrap:
    """How a table is made, and what is stated of it. Noisy cells are coins."""

    table: Callable
    params: dict = field(default_factory=dict)
    means: np.ndarray | None = None  # on new cases, if the claim is about those
    observes: bool = False  # cells that flatter the wrong answer come from elsewhere

    def regret(self, finder, table):
        means, weights = self.means, self.params.get("case_weights")
        means = np.average(table, 1, weights) if means is None else means
        question = finder._run.setting.question
        return question.regret(finder.selected_, means, np.isfinite(means))


NOISY, LINE = {"noise": 0.5}, {"threshold": 0.5}
TIES = np.r_[0.6, np.full(7, 0.4)]
TRAPS = {
    "Noisy cells: a candidate just ε-bad": SampleTrap(coins(0.6, 0.4), NOISY),
    "Noisy cells: heavy weights, and flattering readings from elsewhere": SampleTrap(
        winning_where_heavy, NOISY | {"case_weights": HEAVY}, observes=True
    ),
    "Exact cells: the best wins only on three heavy cases": SampleTrap(
        passes_where_heavy, {"case_weights": HEAVY}
    ),
    "New cases: many ties, and flattering cells from elsewhere": SampleTrap(
        drawn(TIES), means=TIES, observes=True
    ),
    "New cases: groups of near-copies": SampleTrap(
        drawn(STRADDLING, PASSAGES), LINE | {"case_groups": PASSAGES}, STRADDLING
    ),
    "New cases: heavy weights": SampleTrap(
        drawn(STRADDLING), LINE | {"case_weights": HEAVY**0.5}, STRADDLING
    ),
}


def is_false(trap, seed):
    """Whether a run ends on a false certificate, at the margin that it states."""
    rng = np.random.default_rng([seed, 1])
    table, is_noisy = trap.table(rng), "noise" in trap.params
    params = {"epsilon": EPSILON, "delta": DELTA, "noise": 0, "reward_range": (0, 1)}
    params |= {"n_cases": table.shape[1], "new_cases": trap.means is not None}
    finder = Misled(**params | trap.params, random_state=seed).start(np.eye(len(table)))
    run, beliefs = finder._run, Trap(table, coins(0.3, 0.45)(rng))
    finder.believe(partial(advice, beliefs))
    if trap.observes:
        flattering = np.zeros_like(table) + (np.arange(len(table)) > 0)[:, None]
        arms, cases = np.nonzero(is_noisy | (table == flattering))
        amendments.observe(run, arms, flattering[arms, cases], cases=cases)
    # Noisy cells never run out, so a model that backs the wrong arm would not end.
    while not (finder.done_ or (is_noisy and finder.n_pulls_ >= 3 * PLATE)):
        ids = np.r_[run.ask(PLATE), run.ask()]
        scores = table[run.ledger.pulls(ids)]
        run.record(ids, 1.0 * (rng.random(len(ids)) < scores) if is_noisy else scores)
        run.conclude()
    claim = finder.guarantee_
    assert is_noisy or claim.kind == "certified"
    return claim.kind == "certified" and trap.regret(finder, table) > claim.epsilon


def n_false(trap, n_runs):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return sum(is_false(trap, seed) for seed in range(n_runs))


def main():
    parser = results.parser(__doc__, "two runs a trap")
    parser.add_argument("--runs", type=int, default=1000)
    args = parser.parse_args()
    n_runs = 2 if args.quick else args.runs
    rows = (
        {"Trap": name, "False certificates": f"{n_false(trap, n_runs) / n_runs:.1%}"}
        for name, trap in TRAPS.items()
    )
    results.publish("validity_samples", rows, args.save, n_runs)


if __name__ == "__main__":
    main()
