"""BayesianIdentifier on tables of arms by cases, beside published methods.

python examples/benchmarks/cases.py STUDY --data DIR
"""

import math
import time
import warnings

import numpy as np
import pandas as pd
import results
import table_peers
import tables
from memory import peak_megabytes

from skpure import BayesianIdentifier
from skpure.exceptions import OutlierWarning
from skpure.oracles import MatrixOracle, Oracle

PEERS = {
    "Paired halving": table_peers.paired_halving,
    "SySRs": table_peers.sysrs,
    "UCB-E": table_peers.ucb_e,
}
REACTION_BUDGETS = {
    "amidation": 96,
    "imidazole": 96,
    "borylation": 96,
    "buchwald": 192,
    "suzuki": 192,
}


def in_batches(table, seed, budget, n_batches, limits=lambda batch: {}, **params):
    """Spend a budget. Return the answer, and the most CPU time that a batch took."""
    params = table.params | params | {"max_pulls": budget, "random_state": seed}
    finder, slowest = BayesianIdentifier(**params).start(table.X), 0.0
    for batch in range(n_batches):
        began = time.process_time()
        size = math.ceil(budget / n_batches)
        arms, cases = finder.ask_cells(size, **limits(batch))
        if len(arms):
            finder.tell(arms, table.scores[arms, cases], cases=cases)
        slowest = max(slowest, time.process_time() - began)
    return finder.best_arm_, slowest


def peers(table, seed, budget, is_right):
    rng = np.random.default_rng([seed, 2])
    return {name: is_right(f(table.scores, budget, rng)) for name, f in PEERS.items()}


def reactions(name, table, seed):
    """The share of runs that end on an ε-good arm after four batches."""
    budget = REACTION_BUDGETS.get(name, 96)
    arm, seconds = in_batches(table, seed, budget, 4)
    ours = {"skpure": table.is_good(arm), "regret": table.regret(arm)}
    return ours | peers(table, seed, budget, table.is_good) | {"batch_s": seconds}


def large(name, table, seed, percent=4):
    """The share of runs that name the very best arm from a few percent of the cells."""
    budget = table.scores.size * percent // 100
    arm, seconds = in_batches(table, seed, budget, 20, epsilon=0.002)
    shares = {"skpure": table.is_best(arm), "regret": table.regret(arm)}
    shares |= peers(table, seed, budget, table.is_best)
    double = peers(table, seed, table.scores.size * 8 // 100, table.is_best)
    return shares | {"SySRs at 8%": double["SySRs"], "batch_s": seconds}


def stop(name, table, seed, **params):
    """How often the answer at the method's own stop is wrong, and what it took."""
    began = time.process_time()
    finder = BayesianIdentifier(**table.params, **params, random_state=seed)
    finder.fit(table.X, MatrixOracle(table.scores))
    return {
        "wrong": not table.is_good(finder.best_arm_),
        "cells": finder.n_pulls_,
        "table": table.scores.size,
        "rounds": len(finder.history_["round"]),
        "run_s": time.process_time() - began,
    }


def solvents(name, table, seed, wells=48):
    """The share of runs that end on an ε-good arm after five plates."""
    solvent = table.X[:, -4:].argmax(axis=1)
    turns = np.random.default_rng([seed, 2]).permutation(4)
    rules = {
        "chosen": lambda plate: {"same": solvent},
        "in turn": lambda plate: {"among": np.flatnonzero(solvent == turns[plate % 4])},
        "no limit": lambda plate: {},
    }
    return {
        rule: table.is_good(in_batches(table, seed, 5 * wells, 5, limits)[0])
        for rule, limits in rules.items()
    }


def scale(n_arms=500, n_cases=50_000):
    """Run to the stop on a made-up table of passes and failures."""
    scores = tables.passes_and_failures(n_arms, n_cases).scores
    oracle = Oracle(lambda arms, cases: 1.0 * scores[arms, cases], n_arms, n_cases)
    finder = BayesianIdentifier(epsilon=0.01, reward_range=(0, 1), random_state=0)
    began = time.process_time()
    finder.fit(np.eye(n_arms), oracle)
    means = scores.mean(axis=1)
    print(
        f"{finder.n_pulls_:,} cells in {len(finder.history_['round'])} rounds, "
        f"regret {means.max() - means[finder.best_arm_]:.4f}, "
        f"{time.process_time() - began:.1f} s of CPU, "
        f"{peak_megabytes():.0f} MB"
    )


def success_rates(runs_of):
    """A row for each table with every method's share of right answers, and the mean."""
    shares, slowest = {}, 0.0

    def row(name, values):
        return {"Table": name} | {key: f"{x:.0%}" for key, x in values.items()}

    for name, runs in runs_of:
        shares[name] = runs.select_dtypes(bool).mean()
        yield row(name, shares[name])
        if "regret" in runs:
            print(f"  mean regret {runs['regret'].mean():.4f}")
            slowest = max(slowest, runs["batch_s"].max())
    if len(shares) > 1:
        yield row("Mean", pd.DataFrame(shares).mean(axis=1))
    if slowest:
        yield f"No batch took over {slowest:.1f} s of CPU."


def error_rates(runs_of):
    for name, runs in runs_of:
        yield {
            "Table": name,
            "Wrong runs": results.tally(runs["wrong"]),
            "Cells": f"{runs['cells'].median():,.0f}",
            "Whole table": f"{runs['table'].max():,}",
            "Rounds": f"{runs['rounds'].median():.0f}",
        }
        print(f"  {runs['run_s'].mean():.2f} CPU s a run")


HOSTILE = [name for name in tables.MADE_UP if name != "screen"]
STUDIES = {
    "reactions": (reactions, success_rates, list(REACTION_BUDGETS)),
    "large": (large, success_rates, list(tables.LARGE)),
    "stop": (stop, error_rates, tables.NAMES),
    "hostile": (stop, error_rates, HOSTILE),
    "solvents": (solvents, success_rates, ["suzuki"]),
}


def measure(study, names, seeds, data, **options):
    run, summarise, usual = STUDIES[study]

    def runs_of(name):
        loaded = ((tables.load(name, seed, data), seed) for seed in seeds)
        return name, pd.DataFrame(run(name, *pair, **options) for pair in loaded)

    return summarise(map(runs_of, names or usual))


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("study", nargs="?", choices=[*STUDIES, "scale"], default="stop")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--percent", type=int, help="of a large table (default: 4)")
    parser.add_argument("--distrust-features", action="store_true", help="at the stop")
    args = parser.parse_args()
    warnings.simplefilter("ignore", OutlierWarning)
    if args.quick:
        for study in "reactions", "large", "stop", "solvents":
            results.publish(study, measure(study, ["screen"], [0], None), save=False)
        scale(5, 200)
    elif args.study == "scale":
        scale()
    else:
        seeds = range(args.first_seed, args.first_seed + args.runs)
        options = {"percent": args.percent} if args.percent else {}
        options |= {"trust_features": False} if args.distrust_features else {}
        lines = measure(args.study, args.tables, seeds, args.data, **options)
        name = "_".join(["cases", args.study, *options])
        results.publish(name, lines, args.save, args.runs)


if __name__ == "__main__":
    main()
