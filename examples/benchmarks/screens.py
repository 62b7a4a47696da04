"""BayesianIdentifier on two screening libraries, with a budget of 1,000 pulls.

python examples/benchmarks/screens.py --data DIR
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import problems
from memory import peak_megabytes

from skpure import BayesianIdentifier, MercerEmbedding

EMBEDDINGS = {"gb1": None, "enamine": MercerEmbedding(kernel="tanimoto")}


def run_once(name, seed, args):
    problem = problems.load(name, seed, args.data)
    finder = BayesianIdentifier(
        max_pulls=args.budget,
        n_best=args.n_best,
        embedding=EMBEDDINGS.get(name),
        random_state=seed,
        **problem.params,
    )
    began = time.process_time()
    finder.fit(problem.X, problem.oracle)
    fitted = time.process_time()
    top = finder.summary().index[:20]
    summarised = time.process_time()
    means = problem.oracle.means
    regret = np.sort(means)[-args.n_best] - means[finder.selected_].min()
    return (
        problem.is_good(finder.best_arm_),
        regret <= finder.guarantee_.epsilon,
        sum(map(problem.is_good, top)),
        finder.n_pulls_,
        fitted - began,
        summarised - fitted,
    )


def measure(name, args):
    # Development used the low seeds.
    runs = [run_once(name, 50_000 + i, args) for i in range(args.runs)]
    good, covered, hits, pulls, seconds, summary = np.array(runs, dtype=float).T
    return (
        f"{name}: good in {good.sum():.0f} and covered in {covered.sum():.0f} of "
        f"{args.runs} runs; medians: {np.median(hits):g} hits in the top 20, "
        f"{np.median(pulls):.0f} pulls, {np.median(seconds):.1f} s a run, "
        f"{np.median(summary):.2f} s for summary(); peak {peak_megabytes():.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    parser.add_argument(
        "--problems", nargs="+", default=list(EMBEDDINGS), help="also sphere-K-d"
    )
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--n-best", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="made-up data, one run")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs, args.budget = ["sphere-3000-5"], 1, 8
    for name in args.problems:
        # A process of its own, so that the peak memory is this problem's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            job = pool.submit(measure, name, args)
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()
