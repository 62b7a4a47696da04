"""Count the cells that CertifiedIdentifier takes to prove its answer on a table.

python examples/benchmarks/certified_cases.py STUDY --data DIR
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import results
import tables
from memory import peak_megabytes

from skpure import Campaign, CertifiedIdentifier
from skpure._inference.question import question_of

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
    regret = question_of(**question).regret(finder.selected_, means, np.isfinite(means))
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
    run = certify(tables.passes_and_failures(n_arms, n_cases), 0)
    yield (
        f"{n_arms} arms on {n_cases:,} cases took {run['cells']:,} cells in "
        f"{run['rounds']} rounds, {run['run_s']:.0f} s of CPU and "
        f"{peak_megabytes():.0f} MB."
    )


def file(n_arms=500, n_cases=50_000, n_rounds=12):
    """The size of a campaign's file before and after its first rounds."""
    table = tables.passes_and_failures(n_arms, n_cases)
    finder = CertifiedIdentifier(**table.params, random_state=0)
    cases = pd.DataFrame({"example": range(n_cases)})
    with tempfile.TemporaryDirectory() as folder:
        path, n_cells = Path(folder, "campaign.db"), 0
        campaign = Campaign.create(path, finder, table.X, cases=cases)
        empty = path.stat().st_size
        for _ in range(n_rounds):
            plate = campaign.ask_table()
            rewards = 1.0 * table.scores[plate["arm"], plate["example"]]
            campaign.tell_table(plate.assign(reward=rewards))
            n_cells += len(plate)
        yield (
            f"A campaign on that table starts at {empty / 1e6:.1f} MB, and has "
            f"{path.stat().st_size / 1e6:.1f} MB after {n_cells:,} cells."
        )


def compare(study, names, n_runs, data):
    for name in names:
        runs = pd.DataFrame(
            {"question": question, **run}
            for seed in range(n_runs)
            for question, run in study(tables.load(name, seed, data), seed).items()
        )
        size = tables.load(name, data=data).scores.size
        for question, part in runs.groupby("question", sort=False):
            yield {
                "Table": name if study is best else f"{name}, {question}",
                "Wrong runs": results.tally(part["wrong"]),
                "Cells": f"{part['cells'].median():,.0f}",
                "Share of the table": f"{part['cells'].median() / size:.0%}",
                "Most rounds": part["rounds"].max(),
                "Slowest round, CPU s": f"{part['batch_s'].max():.2f}",
            }


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    studies = ["best", "questions", "scale", "file"]
    parser.add_argument("study", nargs="?", choices=studies, default="best")
    parser.add_argument("--tables", nargs="+", default=NAMES)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    if args.quick:
        lines = [*compare(questions, ["screen"], 1, None), *scale(5, 200)]
        lines, n_runs = [*lines, *file(5, 200, 2)], 1
    elif args.study in ("scale", "file"):
        lines, n_runs = scale() if args.study == "scale" else file(), 1
    else:
        study, n_runs = best if args.study == "best" else questions, args.runs
        lines = compare(study, args.tables, n_runs, args.data)
    results.publish(f"certified_cases_{args.study}", lines, args.save, n_runs)


if __name__ == "__main__":
    main()
