"""BayesianIdentifier on two screening libraries, with a budget of 1,000 pulls.

python examples/benchmarks/screens.py --data DIR
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import problems
import results
from intervals import means_covered
from memory import peak_megabytes

from skpure import BayesianIdentifier, MercerEmbedding

EMBEDDINGS = {"gb1": None, "enamine": MercerEmbedding(kernel="tanimoto")}


def run_once(name, n_best, seed, args):
    problem = problems.load(name, seed, args.data)
    finder = BayesianIdentifier(
        max_pulls=args.budget,
        n_best=n_best,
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
    regret = np.sort(means)[-n_best] - means[finder.selected_].min()
    return (
        problem.is_good(finder.best_arm_),
        regret <= finder.guarantee_.epsilon,
        means_covered(finder, means, top[:5]),
        sum(map(problem.is_good, top)),
        finder.n_pulls_,
        fitted - began,
        summarised - fitted,
    )


def measure(name, n_best, args):
    # Development used the low seeds.
    runs = [run_once(name, n_best, 50_000 + i, args) for i in range(args.runs)]
    good, covered, held, hits, pulls, seconds, summary = np.array(runs, dtype=float).T
    print(
        f"The stated ε held in {results.tally(covered)}; "
        f"{np.median(summary):.2f} s for summary()"
    )
    return {
        "Problem": name,
        "n_best": n_best,
        "Best guess ε-good": results.tally(good),
        "ε-good in the top 20": f"{np.median(hits):g}",
        "Five leaders covered": f"{held.mean():.0%}",
        "Pulls": f"{np.median(pulls):,.0f}",
        "CPU s": f"{np.median(seconds):.0f}",
        "Peak MB": f"{peak_megabytes():,.0f}",
    }


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument(
        "--problems", nargs="+", default=list(EMBEDDINGS), help="also sphere-K-d"
    )
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--n-best", type=int, nargs="+", default=[1, 20])
    args = parser.parse_args()
    if args.quick:
        args.problems, args.n_best, args.runs, args.budget = (
            ["sphere-3000-5"],
            [1],
            1,
            8,
        )
    # A process for each row, so that the peak memory is that row's.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = (
            pool.submit(measure, name, n_best, args).result()
            for name in args.problems
            for n_best in args.n_best
        )
        results.publish("screens", rows, args.save, args.runs)


if __name__ == "__main__":
    main()
