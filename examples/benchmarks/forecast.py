"""Forecast four more plates after the first two, run them, and compare.

python examples/benchmarks/forecast.py --data DIR

A well's substrate is drawn at random and ignored, or else it is a case that the
identifier chooses. "Error" is the median of |forecast / reached - 1|.
"""

import time

import numpy as np
import pandas as pd
import results
import tables

from skpure import BayesianIdentifier

WELLS, N_BEFORE, N_AHEAD = 96, 2, 4
SUBSTRATES = ("random", "cases")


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
    answer = finder.best_arm_
    start = time.process_time()
    forecast = finder.forecast(N_AHEAD * WELLS).iloc[0]
    seconds = time.process_time() - start
    run_plates(finder, table.scores, N_AHEAD, rng)
    return forecast.to_dict() | {
        "reached": finder.guarantee_.epsilon,
        "changed": finder.best_arm_ != answer,
        "seconds": seconds,
    }


def describe(runs):
    ratio = runs["epsilon"] / runs["reached"]
    return {
        "Forecast ε": f"{runs['epsilon'].median():.2f}",
        "Reached ε": f"{runs['reached'].median():.2f}",
        "Ratio": f"{ratio.median():.2f}",
        "Error": f"{(ratio - 1).abs().median():.0%}",
    } | {column: f"{runs[column].mean():.0%}" for column in ("p_change", "changed")}


def measure(args):
    seeds, parts = range(args.first_seed, args.first_seed + args.runs), []
    for name in args.tables:
        for substrates in args.substrates:
            runs = [one_run(name, substrates, seed, args.data) for seed in seeds]
            parts.append(pd.DataFrame(runs))
            yield {"Table": name, "Substrates": substrates, **describe(parts[-1])}
    ranked = pd.concat(parts).sort_values("p_change")
    thirds = ranked.groupby(np.arange(len(ranked)) * 3 // len(ranked))
    said, seen = (
        ", ".join(f"{share:.0%}" for share in thirds[column].mean())
        for column in ("p_change", "changed")
    )
    yield f"In thirds with a mean p_change of {said}, the answer changed in {seen}."
    medians = [part["seconds"].median() for part in parts]
    yield (
        f"A forecast took {min(medians):.1f} to {max(medians):.1f} s of CPU in the "
        f"median, and at most {ranked['seconds'].max():.1f}."
    )


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("--tables", nargs="+", default=["buchwald", "suzuki"])
    parser.add_argument(
        "--substrates", nargs="+", choices=SUBSTRATES, default=SUBSTRATES
    )
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=50_000)
    args = parser.parse_args()
    if args.quick:
        args.tables, args.runs = ["close_race"], 1
    results.publish("forecast", measure(args), args.save, args.runs)


if __name__ == "__main__":
    main()
