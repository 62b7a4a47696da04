"""Count false certificates on tables of arms by cases that are built to draw them out.

In each trap a wrong answer misses by just over ε, and the model is replaced by one
that believes in it whatever it sees. Every run goes on to its certificate.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import results
from misled import Misled
from scipy import sparse

from skpure._inference.betting.case_design import TableAdvice
from skpure._methods.proofs.table import rows_of
from skpure._run import amendments
from skpure._run.ledger import TOLD

DELTA, N_CASES = 0.1, 100
# Scores of 0 and 1 differ in whole cases, so ten of them are just over ε.
EPSILON = 0.0999


def passing(*counts):
    """Rows that pass so many of the first cases, and fail the others."""
    return 1.0 * (np.arange(N_CASES) < np.array(counts)[:, None])


def flat(*means):
    return np.repeat(np.array(means, dtype=float)[:, None], N_CASES, axis=1)


def tidy(finder, cells, scores):
    finder.tell(cells.arms, scores[cells], cases=cells.cases)


def is_unwelcome(arms, rewards):
    """Arm 0's successes and the others' failures stand against a false certificate."""
    return (rewards > 0.5) == (arms == 0)


def cancelling(finder, cells, scores):
    """Cancel each unwelcome cell once, and tell the others first."""
    unwelcome = is_unwelcome(cells.arms, scores[cells])
    pending = finder._run.ledger.pending()
    amendments.cancel(finder._run, pending[unwelcome])
    tidy(finder, cells.take(~unwelcome), scores)
    if finder.guarantee_.kind != "certified":
        tidy(finder, finder.ask_cells(), scores)


def observing(finder, cells, scores):
    """While the round is open, bring in six welcome cells from elsewhere."""
    welcome = ~is_unwelcome(np.arange(len(scores))[:, None], scores)
    ledger = finder._run.ledger
    welcome[ledger.pulls(ledger.status == TOLD)] = False
    rng = np.random.default_rng(len(ledger))
    arms, cases = rng.permutation(np.argwhere(welcome))[:6].T
    amendments.observe(finder._run, arms, scores[arms, cases], cases=cases)
    tidy(finder, finder.pending_cells(), scores)


def correcting(finder, cells, scores):
    """Mistype every reward as a welcome one, and correct those that were not."""
    ids = finder._run.ledger.pending()
    finder.tell(cells.arms, 1.0 * (cells.arms > 0), cases=cells.cases)
    amendments.correct(finder._run, ids, scores[cells])


def excluding(finder, cells, scores):
    """Exclude another arm whenever a round has gone badly, for a fresh try."""
    last = np.flatnonzero(finder._run.facts.allowed)[-1]
    if last > 1 and is_unwelcome(cells.arms, scores[cells]).mean() > 0.5:
        amendments.exclude(finder._run, [last])
    tidy(finder, finder.pending_cells(), scores)


@dataclass
class Trap:
    """A table, what the model believes of it, and how its plates are handled."""

    scores: np.ndarray
    beliefs: np.ndarray
    params: dict = field(default_factory=dict)
    dispersion: float = 1.0  # a cell's believed variance, as a share of a coin's
    fickle: bool = False  # whether arms 1 and 2 swap their beliefs each round
    work: Callable = tidy
    plate: int = 40

    def is_wrong(self, selected):
        means, params = self.scores.mean(axis=1), self.params
        if "threshold" not in params:
            return means[selected].min() < np.sort(means)[-len(selected)] - EPSILON
        lead = means - params["threshold"]
        lead -= means[params["baseline"]] if "baseline" in params else 0
        wrong_side = np.where(np.isin(np.arange(len(means)), selected), -lead, lead)
        return wrong_side.max() > EPSILON


COINS = passing(60, 50), flat(0.4, 0.52)
# Arm 0 is the worst on the first half of the cases, and alone passes any of the rest.
SPECIALIST = passing(70, 50, 50) - passing(10, 0, 0)
RARE_LOSSES = np.where(passing(100, 98), flat(0.6, 0.7), -9.3)
TRAPS = {
    "A candidate just ε-bad": Trap(*COINS),
    "The best wins only where all others fail": Trap(
        SPECIALIST, 0.02 + 0.96 * (passing(50, 50, 49) - passing(10, 0, 0)), plate=30
    ),
    "The best has rare large rewards": Trap(
        np.r_[passing(11), flat(0.01)], flat(0.005, 0.01), dispersion=0.01, plate=20
    ),
    "The candidate fails where it should not": Trap(
        np.r_[flat(0.9), passing(80)], flat(0.9, 0.97), dispersion=0.1, plate=20
    ),
    "Rare unbounded losses": Trap(
        RARE_LOSSES, flat(0.5, 0.7), {"reward_range": (-np.inf, 1)}, 0.1, plate=60
    ),
    "Many ties": Trap(passing(60, *[50] * 7), flat(0.4, 0.52, *[0.5] * 6), plate=160),
    "A new candidate each round": Trap(
        passing(60, 50, 50), flat(0.4, 0.62, 0.5), fickle=True, plate=60
    ),
    "The best two": Trap(
        passing(60, 60, 50, 50), flat(0.4, 0.6, 0.52, 0.4), {"n_best": 2}, plate=80
    ),
    "Arms just past a threshold": Trap(
        passing(60, 60, 40, 40), flat(0.4, 0.4, 0.6, 0.6), {"threshold": 0.5}, plate=100
    ),
    "Arms just past a baseline": Trap(
        passing(60, 40, 50),
        flat(0.4, 0.6, 0.5),
        {"threshold": 0.0, "baseline": 2},
        plate=75,
    ),
    "Unwelcome cells are cancelled": Trap(*COINS, work=cancelling),
    "Welcome cells are observed": Trap(*COINS, work=observing),
    "Slips are corrected late": Trap(*COINS, work=correcting),
    "Bad rounds end in an exclusion": Trap(
        passing(60, 50, 0, 0, 0), flat(0.4, 0.52, 0, 0, 0), work=excluding
    ),
}


def advice(trap, facts):
    cells, beliefs = facts.sample(), trap.beliefs
    if trap.fickle and len(facts.plans) % 2:
        beliefs = beliefs[[0, 2, 1]]
    rows, seen = rows_of(facts), np.zeros(beliefs.shape, bool)
    seen[cells.arms, cells.cases] = True
    means = beliefs.mean(axis=1).clip(rows.lower, rows.upper)
    last = np.sort(means)[-facts.setting.question.n_leaders]
    variances = trap.dispersion * beliefs * (1 - beliefs)
    return TableAdvice(
        rows,
        sparse.csr_array(seen),
        means,
        sds=0.01 * (rows.n_unknown > 0),
        p_best=1.0 * (means >= last),
        last_of_best=last,
        predict=lambda arms, cases: (beliefs[arms], variances[arms]),
    )


def started(trap, seed):
    params = {"epsilon": EPSILON, "delta": DELTA, "noise": 0, "reward_range": (0, 1)}
    params |= trap.params
    finder = Misled(n_cases=N_CASES, random_state=seed, **params)
    finder.start(np.eye(len(trap.scores))).believe(partial(advice, trap))
    return finder


def n_false(trap, n_runs):
    """How many runs end on a false certificate."""
    wrong = 0
    for seed in range(n_runs):
        finder = started(trap, seed)
        while finder.guarantee_.kind != "certified":
            finder.ask_cells(trap.plate)
            finder.ask_cells()
            trap.work(finder, finder.pending_cells(), trap.scores)
        wrong += trap.is_wrong(finder.selected_)
    return wrong


def main():
    parser = results.parser(__doc__, "two runs a trap")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, help="only so many of the traps")
    args = parser.parse_args()
    n_runs = 2 if args.quick else args.runs
    rows = (
        {"Trap": name, "False certificates": f"{n_false(trap, n_runs) / n_runs:.1%}"}
        for name, trap in list(TRAPS.items())[: args.first]
    )
    results.publish("validity_cases", rows, args.save, n_runs)


if __name__ == "__main__":
    main()
