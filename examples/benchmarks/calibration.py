"""How often BayesianIdentifier stops on a wrong arm, and after how many pulls.

python examples/benchmarks/calibration.py --data DIR
python examples/benchmarks/calibration.py --plate 96
"""

import time
import warnings

import numpy as np
import pandas as pd
import problems
import results
from awkward_problems import NAMED, Kind, random_problem

from skpure import BayesianIdentifier, CertifiedIdentifier
from skpure.exceptions import OutlierWarning

LISTED = ["buchwald", "suzuki", "captions", "prompts", "needle", "mnist"]
RUNS = dict.fromkeys(NAMED, 200) | dict.fromkeys(LISTED, 40) | {"random": 600}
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
    return {
        "Problem": label,
        "Wrong runs": results.tally(runs["wrong"]),
        "Median pulls": f"{runs['pulls'].median():,.0f}",
        "Covered": f"{runs['covered'].mean():.1%}",
    }


def worst_kinds(runs):
    kinds = [
        (f"{trait}: {value}", part)
        for trait in Kind._fields
        for value, part in runs.groupby(trait)
    ]
    kinds.sort(key=lambda kind: -kind[1]["wrong"].mean())
    for label, part in kinds[:2]:
        yield describe(f"random, {label}", part)
    rest = kinds[2][1]["wrong"].mean()
    yield f"Each other kind of random problem was wrong in at most {rest:.1%}."


def measure(args):
    for name in args.problems:
        seeds = range(FIRST_SEED, FIRST_SEED + (args.runs or RUNS.get(name, 40)))
        runs = pd.DataFrame(
            run_once(name, seed, args.data, args.plate, args.certified)
            for seed in seeds
        )
        yield describe(name, runs)
        print(f"  {runs['seconds'].mean():.2f} CPU s a run")
        if name == "random":
            yield from worst_kinds(runs)


def main():
    parser = results.parser(__doc__, "two problems, one run", data=True)
    parser.add_argument("--problems", nargs="+")
    parser.add_argument("--runs", type=int, help="of every problem")
    parser.add_argument("--plate", type=int, help="ask for this many pulls at a time")
    parser.add_argument("--certified", action="store_true", help="prove the answers")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["few_hits", "random"], 1
    args.problems = args.problems or list(NAMED if args.plate else RUNS)
    warnings.simplefilter("ignore", OutlierWarning)  # Here a far reward is no slip.
    name = "calibration" + "_certified" * args.certified + "_plates" * bool(args.plate)
    results.publish(name, measure(args), args.save)


if __name__ == "__main__":
    main()
