"""Pulls to each method's own stop, on the real and the linear problems.

python examples/benchmarks/own_stop.py --data DIR
"""

import time
from collections import defaultdict

import numpy as np
import pandas as pd
import peers
import problems
import results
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
    "Top-two": (peers.top_two, REAL),
    "KN": (peers.kim_nelson, REAL),
    "LUCB++": (peers.lucb_plus_plus, REAL),
    "ActionElim": (skpure.ActionElimination(), REAL),
    "RAGE": (skpure.RAGE(audit=False), LINEAR),
    "LinGapE": (peers.lin_gap_e, LINEAR),
}
# calibration.py measures the Bayesian method, with more runs.
RUNS = dict.fromkeys(list(METHODS)[1:], 21) | {"ActionElim": 31, "RAGE": 31}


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
    # Development used the low seeds.
    seeds = range(50_000, 50_000 + (args.runs or RUNS.get(label, 21)))
    runs = Parallel(args.jobs)(
        delayed(run_once)(METHODS[label][0], name, seed, args.data) for seed in seeds
    )
    return pd.DataFrame(runs, columns=["pulls", "rounds", "right", "seconds"])


def compare(names, args):
    proofs, n_wrong = {}, 0
    for name in names:
        labels = [label for label in args.methods if name in METHODS[label][1]]
        runs = {label: measure(label, name, args) for label in labels}
        n_wrong += sum((~part["right"]).sum() for part in runs.values())
        if "Certified" in runs:
            proofs[name] = runs["Certified"]
        yield {"Problem": name} | {
            label: f"{part['pulls'].median():,.0f}" for label, part in runs.items()
        }
    yield {"Problem": "Runs"} | {label: len(part) for label, part in runs.items()}
    yield f"Wrong runs: {n_wrong}."
    if proofs:
        rounds = [part["rounds"].median() for part in proofs.values()]
        spread = max(
            part["pulls"].quantile(0.9) / part["pulls"].median()
            for part in proofs.values()
        )
        yield (
            f"A certificate took {min(rounds):.0f} to {max(rounds):.0f} rounds in the "
            f"median, and nine in ten at most {spread:.1f} times the median pulls."
        )
    if "suzuki" in proofs:
        yield f"On suzuki it took {proofs['suzuki']['seconds'].median():.1f} s of CPU."


def main():
    parser = results.parser(__doc__, "two problems, one run", data=True)
    parser.add_argument(
        "--problems", nargs="+", default=REAL + LINEAR, choices=REAL + LINEAR
    )
    parser.add_argument("--methods", nargs="+", default=list(RUNS), choices=METHODS)
    parser.add_argument("--runs", type=int, help="of every method")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["needle", "sphere-100-10"], 1
    for table, family in ("own_stop", REAL), ("own_stop_linear", LINEAR):
        if names := [name for name in args.problems if name in family]:
            results.publish(table, compare(names, args), args.save)


if __name__ == "__main__":
    main()
