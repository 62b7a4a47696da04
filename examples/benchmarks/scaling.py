"""Time and peak memory against the number of arms. Needs Linux or macOS.

python examples/benchmarks/scaling.py --plot scaling.png
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
import problems
import results
from memory import peak_megabytes

import skpure

JOBS = {
    "Bayesian": skpure.BayesianIdentifier(max_pulls=1000, random_state=0),
    "Certified": skpure.CertifiedIdentifier(C=1, random_state=0),
    "Adaptive": skpure.AdaptiveElimination(C=1, random_state=0),
    "Mercer": skpure.MercerEmbedding(n_components=100, random_state=0),
}


def measure(label, name):
    """Run in a process of its own, whose peak memory then belongs to this job."""
    problem, job = problems.load(name), JOBS[label]
    began = time.perf_counter()
    job.fit(problem.X, problem.oracle)
    row = {"job": label, "arms": len(problem.X), "seconds": time.perf_counter() - began}
    row["peak_mb"] = round(peak_megabytes())
    if hasattr(job, "guarantee_"):
        row["pulls"], row["kind"] = job.n_pulls_, job.guarantee_.kind
        row["regret"] = problem.regret(job.best_arm_)
    print(row, file=sys.stderr)  # progress, as the largest jobs take minutes
    return row


def describe(table):
    for job, runs in table.groupby("job", sort=False):
        yield {"Job": job} | {
            f"{run.arms:,} arms": f"{run.seconds:.1f} s, {run.peak_mb:,} MB"
            for run in runs.itertuples()
        }
    if "kind" in table:
        proofs = table[table["kind"] == "certified"]
        yield f"False certificates: {(proofs['regret'] > 0.1).sum()}."
        for run in proofs[proofs["arms"] == 100_000].itertuples():
            yield f"On 100,000 arms, {run.job} took {run.pulls:,.0f} pulls."


def plot(table, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    labels = {"seconds": "Seconds", "peak_mb": "Peak memory with imports (MB)"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        for job, rows in table.groupby("job", sort=False):
            ax.loglog(rows["arms"], rows[column], marker="o", label=job)
        ax.set(xlabel="Arms", ylabel=label)
        ax.grid(alpha=0.3, which="both")
    axes[1].legend()
    figure.savefig(path, dpi=100)


def main():
    parser = results.parser(__doc__, "one small job")
    parser.add_argument(
        "--arms", nargs="+", type=int, default=[10**k for k in range(3, 7)]
    )
    parser.add_argument("--jobs", nargs="+", default=list(JOBS), choices=JOBS)
    parser.add_argument(
        "--mnist", action="store_true", help="time a run on MNIST instead"
    )
    parser.add_argument("--plot", metavar="PNG")
    args = parser.parse_args()
    if args.quick:
        args.arms, args.jobs = [1000], ["Adaptive"]
    tasks = [(job, f"sphere-{n}-10") for n in args.arms for job in args.jobs]
    if args.mnist:
        tasks = [("Adaptive", "mnist")] * 3
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, *zip(*tasks, strict=True)))
    if args.mnist:
        line = f"Adaptive took {table['seconds'].median():.1f} s on mnist."
        results.publish("scaling_mnist", [line], args.save)
    else:
        results.publish("scaling", describe(table), args.save, 1)
    if args.plot:
        plot(table, args.plot)


if __name__ == "__main__":
    main()
