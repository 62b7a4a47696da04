"""Runs whose cells are noisy, whose cases are a sample, or whose margin is a share.

python examples/benchmarks/samples.py STUDY --data DIR
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import results
import tables
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning

from skpure import BayesianIdentifier, CertifiedIdentifier
from skpure.oracles import MatrixOracle, Oracle


def noisy_oracle(scores, noise, seed, ends=(-np.inf, np.inf)):
    rng = np.random.default_rng([seed, 5])

    def read(arms, cases=None):
        cases = (
            rng.integers(scores.shape[1], size=len(arms)) if cases is None else cases
        )
        return rng.normal(scores[arms, cases], noise).clip(*ends)

    return read


def clipped_means(scores, noise):
    """The rows' expected values, if normal noise is clipped to [0, 1]."""

    def excess(over):
        z = (scores - over) / noise
        return noise * (z * norm.cdf(z) + norm.pdf(z))

    return (excess(0) - excess(1)).mean(axis=1)


def judged(finder, means, margin=None):
    """Whether the winner is within the margin claimed, and inside its interval."""
    arm, claim = finder.best_arm_, finder.guarantee_
    lower, upper = finder.summary().loc[arm, ["lower", "upper"]]
    margin = claim.epsilon if margin is None else margin
    best = means.max() if finder.greater_is_better else means.min()
    return {
        "wrong": abs(best - means[arm])
        > margin * (best if claim.relative else 1) + 1e-9,
        "covered": lower - 1e-9 <= means[arm] <= upper + 1e-9,
        "pulls": finder.n_pulls_,
        "margin": margin,
    }


def noisy_cells(seed, data, name="amidation"):
    table = tables.load(name, seed, data)
    finder = BayesianIdentifier(
        epsilon=0.05, n_cases=table.scores.shape[1], random_state=seed
    )
    finder.fit(table.X, noisy_oracle(table.scores, 0.1, seed))
    return judged(finder, table.scores.mean(axis=1))


def twins(seed, data, method):
    """Two equal prompts on 240 questions, 72 of which are coin flips."""
    rng = np.random.default_rng(seed)
    chances = rng.permutation(np.repeat([1, 0.5, 0], [120, 72, 48]))
    finder = method(
        **{"epsilon": 0.005, "threshold": -0.015, "baseline": 0},
        **{"reward_range": (0, 1), "n_cases": 240, "random_state": seed},
    )
    finder.fit(
        np.eye(2), lambda _, cases: 1.0 * (rng.random(len(cases)) < chances[cases])
    )
    assert finder.guarantee_.met
    return {"wrong": not finder.selected_.size, "pulls": finder.n_pulls_}


def drawn(seed, data, name, n_arms, n_cases):
    """The best arms of a table on cases drawn from its own, and their true means."""
    scores = tables.load(name, seed, data).scores
    scores = scores[np.sort(np.argsort(-scores.mean(axis=1))[:n_arms])]
    cases = np.random.default_rng([seed, 7]).integers(scores.shape[1], size=n_cases)
    return scores[:, cases], scores.mean(axis=1)


def top_ten(seed, data, name="swebench", **params):
    scores, means = drawn(seed, data, name, 10, 200)
    finder = BayesianIdentifier(epsilon=0.02, random_state=seed, **params)
    finder.fit(np.eye(10), MatrixOracle(scores, (0, 1)))
    run = judged(finder, means, finder.guarantee_.epsilon_new_cases)
    return run if finder.new_cases else run | {"covered": None}


def near_copies(seed, data):
    """Six arms on 30 passages, each of which has ten questions that go alike."""
    rng, means = np.random.default_rng(seed), np.linspace(0.5, 0.75, 6)
    passages = np.arange(300) // 10
    scores = (rng.random((6, 30)) < means[:, None])[:, passages]
    finder = BayesianIdentifier(
        epsilon=0.05, new_cases=True, case_groups=passages, random_state=seed
    )
    return judged(finder.fit(np.eye(6), MatrixOracle(scores, (0, 1))), means)


def heavy_cases(seed, data, name="buchwald"):
    """Three cases have two thirds of the weight."""
    table = tables.load(name, seed, data)
    weights = np.ones(table.scores.shape[1])
    weights[:3] = 2 * (len(weights) - 3) / 3
    finder = BayesianIdentifier(epsilon=0.05, case_weights=weights, random_state=seed)
    finder.fit(table.X, MatrixOracle(table.scores, (0, 1)))
    return judged(finder, np.average(table.scores, axis=1, weights=weights))


def timings(seed, data, n_cases=None):
    """Twelve programs, the slowest thrice as slow. Times scatter by a tenth."""
    rng = np.random.default_rng(seed)
    means = 40 * rng.permutation(np.r_[1, 1.025, 1.03, np.geomspace(1.05, 3, 9)])
    sizes = rng.lognormal(0, 0.5, n_cases or 1)

    def time(arms, cases=0):
        return (means[arms] * sizes[cases]) * rng.gamma(100, 0.01, len(arms))

    finder = BayesianIdentifier(
        **{"epsilon": 0.02, "relative": True, "greater_is_better": False},
        **{"n_cases": n_cases, "random_state": seed},
    )
    return judged(finder.fit(np.eye(12), time), means * sizes.mean())


def certified_on_new_cases(seed, data, name="swebench"):
    scores, means = drawn(seed, data, name, None, 5000)
    finder = CertifiedIdentifier(epsilon=0.04, new_cases=True, random_state=seed)
    finder.fit(np.eye(len(means)), MatrixOracle(scores, (0, 1)))
    assert (finder.guarantee_.kind, finder.guarantee_.met) == ("certified", True)
    return judged(finder, means)


def certified_with_noise(seed, data, name, with_cases=True):
    table = tables.load(name, seed, data)
    params = table.params if with_cases else table.params | {"n_cases": None}
    read = noisy_oracle(table.scores, 0.05, seed, (0, 1))
    finder = CertifiedIdentifier(**params | {"noise": None}, random_state=seed)
    finder.fit(table.X, Oracle(read, n_arms=len(table.X), n_cases=params["n_cases"]))
    assert (finder.guarantee_.kind, finder.guarantee_.met) == ("certified", True)
    return judged(finder, clipped_means(table.scores, 0.05))


STUDIES = {
    "estimated": {
        "amidation, noise of 0.1": noisy_cells,
        "Twins": partial(twins, method=BayesianIdentifier),
        "swebench's top ten on 200 tasks": top_ten,
        "The same, with new_cases": partial(top_ten, new_cases=True),
        "Groups of near-copies": near_copies,
        "buchwald, three heavy cases": heavy_cases,
        "Run times, within 2%": timings,
        "The same, on 20 inputs": partial(timings, n_cases=20),
    },
    "certified": {
        "Twins": partial(twins, method=CertifiedIdentifier),
        "swebench on 5,000 tasks, for new ones": certified_on_new_cases,
    }
    | {
        f"{name}, noise of 0.05{'' if with_cases else ', without cases'}": partial(
            certified_with_noise, name=name, with_cases=with_cases
        )
        for name in ("buchwald", "suzuki")
        for with_cases in (True, False)
    },
}
MADE_UP = {"Noisy cells": partial(noisy_cells, name="screen"), "Groups": near_copies}


def tabulate(problems, n_runs, data):
    warnings.simplefilter("ignore", ConvergenceWarning)
    for (name, problem), count in zip(problems.items(), n_runs, strict=False):
        runs = pd.DataFrame(problem(seed, data) for seed in range(count))
        if not count:
            continue
        row = {
            "Problem": name,
            "Wrong runs": results.tally(runs["wrong"]),
            "Pulls": f"{runs['pulls'].median():,.0f}",
        }
        if "margin" in runs:
            row["Margin claimed"] = f"{runs['margin'].median():.3f}"
        if "covered" in runs and runs["covered"].notna().all():
            row["Winner's interval holds"] = results.tally(runs["covered"])
        yield row


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("study", nargs="?", choices=STUDIES, default="estimated")
    parser.add_argument("--runs", type=int, nargs="+", default=[50], help="of each row")
    args = parser.parse_args()
    problems = MADE_UP if args.quick else STUDIES[args.study]
    n_runs = np.resize([1] if args.quick else args.runs, len(problems))
    lines = tabulate(problems, n_runs, args.data)
    results.publish(f"samples_{args.study}", lines, args.save)


if __name__ == "__main__":
    main()
