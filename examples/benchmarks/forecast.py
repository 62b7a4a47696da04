"""Forecast four more plates after the first two, run them, and compare.

python examples/benchmarks/forecast.py --data DIR

A well's substrate is drawn at random and ignored, or else it is a case that the
identifier chooses. "Error" is the median of |forecast / reached - 1|.
"""

import argparse
import time

import numpy as np
import pandas as pd
import tables

from skpure import BayesianIdentifier

WELLS, N_BEFORE, N_AHEAD = 96, 2, 4
SUBSTRATES = ("random", "cases")
N_BINS = 3


def run_plates(finder, scores, n_plates, rng):
    for _ in range(n_plates):
        if finder.done_:
            return
        if finder.n_cases:
            arms, cases = finder.ask_cells(WELLS)
            finder.tell(arms, scores[arms, cases], cases=cases)
        else:
            arms = finder.ask(WELLS)
            finder.tell(arms, scores[arms, rng.integers(scores.shape[1], size=WELLS)])


def one_run(name, substrates, seed, data):
    """Return the forecast, and what happened."""
    table, rng = tables.load(name, seed, data), np.random.default_rng([seed, 2])
    finder = BayesianIdentifier(random_state=seed, **table.params)
    if substrates == "random":
        finder.set_params(n_cases=None)
    run_plates(finder.start(table.X), table.scores, N_BEFORE, rng)
    answer, today = finder.best_arm_, finder.guarantee_.epsilon
    start = time.process_time()
    forecast = finder.forecast(N_AHEAD * WELLS).iloc[0]
    seconds = time.process_time() - start
    run_plates(finder, table.scores, N_AHEAD, rng)
    return forecast.to_dict() | {
        "today": today,
        "reached": finder.guarantee_.epsilon,
        "met": finder.guarantee_.met,
        "changed": finder.best_arm_ != answer,
        "seconds": seconds,
    }


def describe(runs):
    ratio = runs["epsilon"] / runs["reached"]
    return (
        f"{len(runs)} runs; median ε today {runs['today'].median():.3f}, forecast "
        f"{runs['epsilon'].median():.3f}, reached {runs['reached'].median():.3f}; "
        f"median ratio {ratio.median():.2f}, and error {(ratio - 1).abs().median():.0%}"
        f"; p_met {runs['p_met'].mean():.0%}, met {runs['met'].mean():.0%}; p_change "
        f"{runs['p_change'].mean():.0%}, changed {runs['changed'].mean():.0%}; CPU "
        f"{runs['seconds'].median():.2f} s, at most {runs['seconds'].max():.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    parser.add_argument("--tables", nargs="+", default=["buchwald", "suzuki"])
    parser.add_argument(
        "--substrates", nargs="+", choices=SUBSTRATES, default=SUBSTRATES
    )
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--quick", action="store_true", help="made-up data, one run")
    args = parser.parse_args()
    if args.quick:
        args.tables, args.runs = ["close_race"], 1

    seeds, parts = range(args.first_seed, args.first_seed + args.runs), []
    for name in args.tables:
        for substrates in args.substrates:
            runs = [one_run(name, substrates, seed, args.data) for seed in seeds]
            parts.append(pd.DataFrame(runs))
            print(f"{name}, {substrates}: {describe(parts[-1])}", flush=True)
    ranked = pd.concat(parts).sort_values("p_change")
    for _, runs in ranked.groupby(np.arange(len(ranked)) * N_BINS // len(ranked)):
        chances = runs["p_change"]
        print(
            f"p_change from {chances.min():.0%} to {chances.max():.0%}: {len(runs)} "
            f"runs, mean {chances.mean():.0%}, changed {runs['changed'].mean():.0%}"
        )


if __name__ == "__main__":
    main()
