"""Pulls to each method's own stop, on the real and the linear problems.

python examples/benchmarks/own_stop.py --data DIR
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import pandas as pd
import peers
import problems
from joblib import Parallel, delayed
from sklearn.base import clone

import skpure

DELTA = 0.05
REAL = ["buchwald", "suzuki", "captions", "prompts", "needle", "mnist"]
LINEAR = ["sphere-100-10", "sphere-100-20", "sphere-500-10", "sphere-500-20"]
METHODS = {
    "Bayesian": (skpure.BayesianIdentifier(), REAL + LINEAR),
    "Certified": (skpure.CertifiedIdentifier(), REAL),
    "Certified-C": (skpure.CertifiedIdentifier(C=1, audit=False), LINEAR),
    "ActionElim": (skpure.ActionElimination(), REAL),
    "RAGE": (skpure.RAGE(audit=False), LINEAR),
    "LUCB++": (peers.lucb_plus_plus, REAL),
    "KN": (peers.kim_nelson, REAL),
    "Top-two": (peers.top_two, REAL),
    "LinGapE": (peers.lin_gap_e, LINEAR),
}


class SinglePulls:
    """One reward a call, drawn ahead in batches because that is quicker."""

    def __init__(self, oracle):
        self.oracle, self.drawn, self.n_pulls = oracle, defaultdict(list), 0

    def __call__(self, arm):
        if not self.drawn[arm]:
            self.drawn[arm] = self.oracle(np.full(256, arm)).tolist()
        self.n_pulls += 1
        return self.drawn[arm].pop()


def run_once(method, name, seed, data):
    problem = problems.load(name, seed, data)
    began = time.process_time()
    if callable(method):
        pull, noise = SinglePulls(problem.oracle), problem.stated.get("noise", 0.5)
        arm, rounds = method(pull, problem.X, problem.epsilon, DELTA, noise)
        pulls = pull.n_pulls
    else:
        found = clone(method).set_params(random_state=seed, **problem.params)
        found.fit(problem.X, problem.oracle)
        arm, pulls = found.best_arm_, found.n_pulls_
        rounds = len(found.history_["round"])
    return pulls, rounds, problem.is_good(arm), time.process_time() - began


def measure(label, name, args):
    method = METHODS[label][0]
    n_runs = args.peer_runs if callable(method) else args.runs
    # Development used the low seeds.
    seeds = range(50_000, 50_000 + n_runs)
    runs = Parallel(args.jobs)(
        delayed(run_once)(method, name, seed, args.data) for seed in seeds
    )
    pulls, rounds, right, seconds = np.array(runs, dtype=float).T
    return {
        "problem": name,
        "method": label,
        "median": round(np.median(pulls)),
        "mean": round(pulls.mean()),
        "p90": round(np.quantile(pulls, 0.9)),
        "rounds": round(np.median(rounds)),
        "right": f"{right.sum():.0f}/{n_runs}",
        "cpu_s": round(np.median(seconds), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    parser.add_argument(
        "--problems", nargs="+", default=REAL + LINEAR, choices=REAL + LINEAR
    )
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--runs", type=int, default=31)
    parser.add_argument("--peer-runs", type=int, default=21)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="two problems, one run")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs, args.peer_runs = ["needle", "sphere-100-10"], 1, 1
    rows = [
        measure(label, name, args)
        for name in args.problems
        for label in args.methods
        if name in METHODS[label][1]
    ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
