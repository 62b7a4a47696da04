"""BayesianIdentifier with prices and second outcomes, beside a subset and BoTorch.

python examples/benchmarks/decisions.py STUDY --data DIR
"""

import time
import warnings

import decision_problems as problems
import numpy as np
import results

from skpure import BayesianIdentifier, Outcome
from skpure.exceptions import OutlierWarning
from skpure.oracles import MatrixOracle

JUDGES = {"prefer": problems.is_cheapest_good, "trade_off": problems.is_price_front}
N_BATCHES, BATCH = 5, 12


def least_subset(name, question, data, runs=200):
    """The least share of the cases on which trying all arms is right in 95% of runs."""
    table, prices = problems.priced_table(name, 0, data)
    rng, means = np.random.default_rng(0), table.scores.mean(axis=1)

    def is_right(share):
        cases = rng.permutation(table.scores.shape[1])
        seen = table.scores[:, cases[: max(round(share * len(cases)), 1)]].mean(axis=1)
        good = np.flatnonzero(seen >= seen.max() - 0.75 * table.epsilon)
        selected = good[[prices[good].argmin()]]
        if question == "trade_off":
            selected = problems.undominated(np.c_[seen, -prices])
        return JUDGES[question](selected, means, prices, table.epsilon)

    shares = np.arange(1, 21) / 20
    return next(
        x for x in shares if np.mean([is_right(x) for _ in range(runs)]) >= 0.95
    )


def at_a_price(name, question, seed, data):
    """Whether the answer is wrong, and what it cost as a share of the whole table."""
    table, prices = problems.priced_table(name, seed, data)
    params = table.params | {question: prices, "cost": prices, "random_state": seed}
    found = BayesianIdentifier(**params).fit(table.X, MatrixOracle(table.scores))
    means, whole = table.scores.mean(axis=1), prices.sum() * table.scores.shape[1]
    is_right = JUDGES[question](found.selected_, means, prices, table.epsilon)
    return not is_right, found.cost_ / whole


def prices(names, questions, seeds, data):
    for name in names or ["bfcl", "hotpotqa", "dear_best"]:
        for question in questions or JUDGES:
            runs = [at_a_price(name, question, seed, data) for seed in seeds]
            wrong, shares = zip(*runs, strict=True)
            yield {
                "Table": name,
                "Question": question,
                "Wrong runs": results.tally(wrong),
                "Cost": f"{np.median(shares):.0%}",
                "Subset": f"{least_subset(name, question, data):.0%}",
            }


def in_batches(problem, question, seed, n_batches, size):
    """The arms that skpure selects on a small budget."""
    params = problem.params(question) | {"max_pulls": n_batches * size}
    found = BayesianIdentifier(**params, random_state=seed).start(problem.X)
    rng = np.random.default_rng([seed, 2])
    while not found.done_:
        rewards, seconds = problem.read(arms := found.ask(size), rng).T
        found.tell(arms, rewards, outcomes={"second": seconds})
    return found.selected_


def budget(names, questions, seeds, data, search=in_batches):
    for name in names or ["selectivity", "translation"]:
        row = {"Table": name}
        for question in questions or ["limit", "front"]:
            began, scores = time.process_time(), []
            for seed in seeds:
                problem = problems.two_outcomes(name, seed, data)
                selected = search(problem, question, seed, N_BATCHES, BATCH)
                is_limit = question == "limit"
                scores.append(
                    problem.is_right(question, selected)
                    if is_limit
                    else problems.area(selected, problem.values)
                )
            seconds = (time.process_time() - began) / len(seeds)
            label = "Limit: right" if is_limit else "Front: area"
            row |= {label: f"{np.mean(scores):.1%}"}
            row |= {f"{question.title()}: CPU s": f"{seconds:.1f}"}
        yield row


def botorch(*arguments):
    import botorch_peer

    return budget(*arguments, search=botorch_peer.search)


def own_stop(name, question, seed, data):
    """Whether the answer is wrong, and the pulls that it took."""
    problem = problems.two_outcomes(name, seed, data)
    found = BayesianIdentifier(**problem.params(question), random_state=seed)
    found.fit(problem.X, problem.oracle(seed))
    return not problem.is_right(question, found.selected_), found.n_pulls_


def stop(names, questions, seeds, data):
    for name in names or ["selectivity", "translation", *problems.MADE_UP]:
        for question in questions or ["limit", "front"]:
            runs = [own_stop(name, question, seed, data) for seed in seeds]
            wrong, pulls = zip(*runs, strict=True)
            yield {
                "Problem": name,
                "Question": question,
                "Wrong runs": results.tally(wrong),
                "Pulls": f"{np.median(pulls):,.0f}",
            }


def speed(names, questions, seeds, data):
    """Ten batches among 300 made-up arms, with more and more limits."""
    X = np.random.default_rng(0).normal(size=(300, 6))
    for n_outcomes in 0, 1, 2, 3:
        limits = dict.fromkeys("abc"[:n_outcomes], Outcome(0.1, at_most=1))
        params = {"epsilon": 0.01, "outcomes": limits, "max_pulls": 480}
        began = time.process_time()
        for seed in seeds:
            found = BayesianIdentifier(**params, random_state=seed).start(X)
            rng = np.random.default_rng(seed)
            while not found.done_:
                rewards, *others = rng.normal(X[arms := found.ask(48)]).T
                readings = dict(zip(limits, others, strict=False))
                found.tell(arms, rewards, outcomes=readings)
        seconds = (time.process_time() - began) / len(seeds)
        yield {"Outcomes with a limit": n_outcomes, "CPU s": f"{seconds:.2f}"}


STUDIES = {study.__name__: study for study in (prices, budget, botorch, stop, speed)}


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("study", nargs="?", choices=STUDIES, default="prices")
    parser.add_argument("--problems", nargs="+")
    parser.add_argument("--questions", nargs="+")
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", OutlierWarning)
    if args.quick:
        for study, name in (prices, "dear_best"), (budget, "opposed"), (speed, ""):
            results.publish("", study([name], None, [0], None), save=False)
        return
    seeds = range(args.first_seed, args.first_seed + args.runs)
    lines = STUDIES[args.study](args.problems, args.questions, seeds, args.data)
    results.publish(f"decisions_{args.study}", lines, args.save, args.runs)


if __name__ == "__main__":
    main()
