"""Count the cells that CertifiedIdentifier takes to prove its answer on a table.

python examples/benchmarks/certified_cases.py {best,questions,scale} --data DIR
"""

import argparse
import time

import numpy as np
import pandas as pd
import tables
from memory import peak_megabytes

from skpure import CertifiedIdentifier
from skpure._inference.question import Question

NAMES = ["buchwald", "suzuki", "imidazole", "swebench", "sat20", "oboe"]


def certify(table, seed, **question):
    """One run to its certificate. A batch's time is that of its ask and its tell."""
    finder = CertifiedIdentifier(**table.params, **question, random_state=seed)
    finder.start(table.X)
    times = [time.process_time()]
    while not finder.done_:
        arms, cases = finder.ask_cells()
        finder.tell(arms, 1.0 * table.scores[arms, cases], cases=cases)
        times.append(time.process_time())
    assert finder.guarantee_.kind == "certified"
    means = table.scores.mean(axis=1)
    regret = Question(**question).regret(finder.selected_, means, np.isfinite(means))
    return {
        "cells": finder.n_pulls_,
        "rounds": len(times) - 1,
        "wrong": regret > table.epsilon + 1e-9,
        "batch_s": np.diff(times).max(),
        "run_s": times[-1] - times[0],
    }


def best(table, seed):
    return {"best": certify(table, seed)}


def questions(table, seed):
    """The threshold, and the baseline, have a quarter of the arms above them."""
    means = table.scores.mean(axis=1)
    control = int(means.argsort()[3 * len(means) // 4])
    return {
        "best five": certify(table, seed, n_best=5),
        "threshold": certify(table, seed, threshold=means[control]),
        "baseline": certify(table, seed, threshold=0.0, baseline=control),
    }


def scale(n_arms=500, n_cases=50_000):
    """A made-up table of passes and failures."""
    rng = np.random.default_rng(0)
    ability, difficulty = rng.normal(0, 0.7, n_arms), rng.normal(0, 1.5, n_cases)
    scores = np.array([rng.logistic(difficulty) < a for a in ability])
    print(certify(tables.Table(np.eye(n_arms), scores, 0.01), 0))
    print(f"{peak_megabytes():.0f} MB")


def report(study, names, n_runs, data):
    runs = pd.DataFrame(
        {"table": name, "question": question, **run}
        for name in names
        for seed in range(n_runs)
        for question, run in study(tables.load(name, seed, data), seed).items()
    )
    summary = runs.groupby(["table", "question"], sort=False).agg(
        median_cells=("cells", "median"),
        most_cells=("cells", "max"),
        most_rounds=("rounds", "max"),
        wrong=("wrong", "sum"),
        slowest_batch_s=("batch_s", "max"),
        median_run_s=("run_s", "median"),
    )
    print(f"{n_runs} runs each", summary.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["best", "questions", "scale"])
    parser.add_argument("--data")
    parser.add_argument("--tables", nargs="+", default=NAMES)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    if args.study == "scale":
        scale()
    else:
        study = {"best": best, "questions": questions}[args.study]
        report(study, args.tables, args.runs, args.data)
