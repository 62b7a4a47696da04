"""Count the cells that CertifiedIdentifier takes to prove its answer on a table.

python examples/benchmarks/certified_cases.py STUDY --data DIR
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from memory import peak_megabytes

from skpure import Campaign, CertifiedIdentifier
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
    print(certify(tables.passes_and_failures(n_arms, n_cases), 0))
    print(f"{peak_megabytes():.0f} MB")


def file(n_arms=500, n_cases=50_000, n_rounds=12):
    """The size of a campaign's file after each of its first rounds."""
    table = tables.passes_and_failures(n_arms, n_cases)
    finder = CertifiedIdentifier(**table.params, random_state=0)
    cases = pd.DataFrame({"example": range(n_cases)})
    with tempfile.TemporaryDirectory() as folder:
        path, n_cells = Path(folder, "campaign.db"), 0
        campaign = Campaign.create(path, finder, table.X, cases=cases)
        for _ in range(n_rounds + 1):
            print(f"{n_cells:7,} cells {path.stat().st_size / 1e6:6.2f} MB")
            plate = campaign.ask_table()
            rewards = 1.0 * table.scores[plate["arm"], plate["example"]]
            campaign.tell_table(plate.assign(reward=rewards))
            n_cells += len(plate)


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
    studies = ["best", "questions", "scale", "file"]
    parser.add_argument("study", nargs="?", choices=studies, default="best")
    parser.add_argument("--data")
    parser.add_argument("--tables", nargs="+", default=NAMES)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--quick", action="store_true", help="made-up data, one run")
    args = parser.parse_args()
    if args.quick:
        report(questions, ["screen"], 1, None)
        scale(5, 200)
        file(5, 200, 2)
    elif args.study == "scale":
        scale()
    elif args.study == "file":
        file()
    else:
        study = {"best": best, "questions": questions}[args.study]
        report(study, args.tables, args.runs, args.data)
