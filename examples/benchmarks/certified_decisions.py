"""What it costs to certify a preference, a front or a limit.

python examples/benchmarks/certified_decisions.py --data DIR
"""

import decision_problems as problems
import numpy as np
import results

from skpure import CertifiedIdentifier, Outcome
from skpure.oracles import MatrixOracle

JUDGES = {"prefer": problems.is_cheapest_good, "trade_off": problems.is_price_front}
PRICED = [("hotpotqa", "prefer"), ("hotpotqa", "trade_off"), ("bfcl", "prefer")]
LIMITED = ["just_past", "selectivity"]


def at_a_price(name, question, seed, data):
    """Whether the answer is wrong, and what it cost as a share of the whole table."""
    table, prices = problems.priced_table(name, seed, data)
    params = table.params | {question: prices, "cost": prices, "random_state": seed}
    found = CertifiedIdentifier(**params).fit(table.X, MatrixOracle(table.scores))
    assert found.guarantee_.kind == "certified"
    means, whole = table.scores.mean(axis=1), prices.sum() * table.scores.shape[1]
    is_right = JUDGES[question](found.selected_, means, prices, table.epsilon)
    return not is_right, found.cost_ / whole


def within_a_limit(name, seed, data):
    """Whether the answer is wrong, and its pulls for each arm. The noise is stated."""
    problem = problems.two_outcomes(name, seed, data)
    (epsilon, margin), (noise, other) = problem.epsilons, problem.noise
    outcomes = {"second": Outcome(margin, at_least=problem.limit, noise=other)}
    found = CertifiedIdentifier(
        epsilon=epsilon, noise=noise, outcomes=outcomes, random_state=seed
    ).fit(problem.X, problem.oracle(seed))
    assert found.guarantee_.kind == "certified"
    is_right = problem.is_right("limit", found.selected_)
    return not is_right, found.n_pulls_ / len(problem.X)


def row(name, question, runs, unit):
    wrong, costs = zip(*runs, strict=True)
    return {
        "Problem": name,
        "Question": question,
        "Wrong runs": results.tally(wrong),
        "Median cost": unit.format(np.median(costs)),
    }


def rows(seeds, data):
    for name, question in PRICED if data else []:
        runs = [at_a_price(name, question, seed, data) for seed in seeds]
        yield row(name, question, runs, "{:.0%} of the table's price")
    for name in LIMITED if data else LIMITED[:1]:
        runs = [within_a_limit(name, seed, data) for seed in seeds]
        yield row(name, "a limit", runs, "{:.1f} pulls an arm")


def main():
    parser = results.parser(__doc__, "one run of each", data=True)
    parser.add_argument("--runs", type=int, default=8)
    args = parser.parse_args()
    seeds = range(1 if args.quick else args.runs)
    results.publish("certified_decisions", rows(seeds, args.data), args.save)


if __name__ == "__main__":
    main()
