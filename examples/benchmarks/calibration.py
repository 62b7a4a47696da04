"""How often BayesianIdentifier stops on a wrong arm, and after how many pulls.

python examples/benchmarks/calibration.py --data DIR
python examples/benchmarks/calibration.py --problems random --runs 600
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import problems
from awkward_problems import NAMED, Kind, random_problem

from skpure import BayesianIdentifier, CertifiedIdentifier
from skpure.exceptions import OutlierWarning

LISTED = ["buchwald", "suzuki", "captions", "prompts", "needle", "mnist"]
FIRST_SEED = 50_000  # Development used the low seeds.


def run_once(name, seed, data=None, plate=None, certified=False):
    rng, kind = np.random.default_rng([seed, 1]), None
    if name == "random":
        kind, problem = random_problem(rng)
    else:
        problem = NAMED[name](rng) if name in NAMED else problems.load(name, seed, data)
    if certified:
        finder = CertifiedIdentifier()
    else:
        finder = BayesianIdentifier(trust_features=name != "spike")
    began = time.process_time()
    finder.set_params(random_state=seed, **problem.params).start(problem.X)
    while not finder.done_:
        arms = finder.ask(plate)
        finder.tell(arms, problem.oracle(arms))
    seconds, table = time.process_time() - began, finder.summary().sort_index()
    means = problem.oracle.means
    return {
        **(kind._asdict() if kind else {}),
        "wrong": not problem.is_good(finder.best_arm_),
        "pulls": finder.n_pulls_,
        "covered": np.mean((table["lower"] <= means) & (means <= table["upper"])),
        "seconds": seconds,
    }


def describe(label, runs):
    return (
        f"{label:22} wrong in {runs['wrong'].sum():3} of {len(runs):3} runs; "
        f"median {runs['pulls'].median():7,.0f} pulls; intervals cover "
        f"{runs['covered'].mean():.1%}; {runs['seconds'].mean():.2f} CPU s a run"
    )


def report(name, runs):
    print(describe(name, runs), flush=True)
    for trait in Kind._fields if name == "random" else ():
        for value, part in runs.groupby(trait):
            print(describe(f"  {trait}: {value}", part))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    parser.add_argument(
        "--problems", nargs="+", default=[*NAMED, *LISTED], help="also: random"
    )
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--plate", type=int, help="ask for this many pulls at a time")
    parser.add_argument("--certified", action="store_true", help="prove the answers")
    parser.add_argument("--quick", action="store_true", help="two problems, one run")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["few_hits", "random"], 1
    warnings.simplefilter("ignore", OutlierWarning)  # Here a far reward is no slip.
    for name in args.problems:
        runs = [
            run_once(name, FIRST_SEED + i, args.data, args.plate, args.certified)
            for i in range(args.runs)
        ]
        report(name, pd.DataFrame(runs))


if __name__ == "__main__":
    main()
