"""BayesianIdentifier on tables of arms by cases, beside published methods.

python examples/benchmarks/cases.py STUDY --data DIR
"""

import math
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import results
import table_peers
import tables
from intervals import effects_covered
from memory import peak_megabytes

from skpure import BayesianIdentifier
from skpure.exceptions import OutlierWarning
from skpure.oracles import MatrixOracle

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
    finder, slowest = BayesianIdentifier(noise=0, **params).start(table.X), 0.0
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


def stop(name, table, seed, planted=False):
    """How often the answer at the method's own stop is wrong, and what it took."""
    began = time.process_time()
    table = tables.planted(table, seed) if planted else table
    finder = BayesianIdentifier(**table.params, random_state=seed)
    finder.fit(table.X, MatrixOracle(table.scores))
    means = table.scores.mean(axis=1)
    best = np.argsort(-means)[:5]
    lower, upper = finder.summary().loc[best, ["lower", "upper"]].to_numpy().T
    effects = effects_covered(finder, table.X, means) if name in tables.GRIDS else None
    return {
        "wrong": not table.is_good(finder.best_arm_),
        "cells": finder.n_pulls_,
        "table": table.scores.size,
        "best five": np.mean(np.isclose(means[best].clip(lower, upper), means[best])),
        "effects": effects,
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


def scale(sizes=(200, 2000, 20_000), n_cases=100):
    """Spend five cells an arm in four batches, on made-up passes and failures."""
    for n_arms in sizes:
        rng, row = np.random.default_rng(0), {"Arms": f"{n_arms:,}"}
        X = rng.normal(size=(n_arms, 6))
        ability = rng.normal(0.3 * X.sum(axis=1), 0.3)[:, None]
        scores = 1.0 * (
            rng.logistic(rng.normal(0, 1.5, n_cases), 1, (n_arms, n_cases)) < ability
        )
        for label, features in ("No features", 0 * X), ("Features", X):
            began = time.process_time()
            in_batches(tables.Table(features, scores, 0.01), 0, 5 * n_arms, 4)
            row[f"{label}, CPU s"] = f"{time.process_time() - began:.2f}"
        yield row | {"Peak MB": f"{peak_megabytes():,.0f}"}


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
        } | {
            f"Covered: {key}": f"{runs[key].mean():.0%}"
            for key in ("best five", "effects")
            if runs[key].notna().any()
        }
        print(f"  {runs['run_s'].mean():.2f} CPU s a run")


HOSTILE = [name for name in tables.MADE_UP if name != "screen"]
STUDIES = {
    "reactions": (reactions, success_rates, list(REACTION_BUDGETS)),
    "large": (large, success_rates, list(tables.LARGE)),
    "stop": (stop, error_rates, tables.NAMES),
    "planted": (partial(stop, planted=True), error_rates, tables.NAMES),
    "hostile": (stop, error_rates, HOSTILE),
    "solvents": (solvents, success_rates, ["suzuki"]),
}


def measure(study, names, seeds, data, **options):
    run, summarise, usual = STUDIES[study]

    def runs_of(name):
        # To a stop, the tables with hundreds of cases get a quarter of the runs.
        is_slow = summarise is error_rates and name in tables.LARGE | tables.AGENTS
        chosen = seeds[:: 4 if is_slow else 1]
        loaded = ((tables.load(name, seed, data), seed) for seed in chosen)
        return name, pd.DataFrame(run(name, *pair, **options) for pair in loaded)

    return summarise(map(runs_of, names or usual))


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("study", nargs="?", choices=[*STUDIES, "scale"], default="stop")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--percent", type=int, help="of a large table (default: 4)")
    args = parser.parse_args()
    warnings.simplefilter("ignore", OutlierWarning)
    if args.quick:
        for study in "reactions", "large", "stop", "planted", "solvents":
            results.publish(study, measure(study, ["screen"], [0], None), save=False)
        results.publish("scale", scale([20], 10), save=False)
    elif args.study == "scale":
        results.publish("cases_scale", scale(), args.save, 1)
    else:
        seeds = range(args.first_seed, args.first_seed + args.runs)
        options = {"percent": args.percent} if args.percent else {}
        lines = measure(args.study, args.tables, seeds, args.data, **options)
        name = "_".join(["cases", args.study, *options])
        rows_say = STUDIES[args.study][1] is error_rates
        results.publish(name, lines, args.save, None if rows_say else args.runs)


if __name__ == "__main__":
    main()
