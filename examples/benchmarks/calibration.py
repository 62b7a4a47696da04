"""How often BayesianIdentifier stops on a wrong arm, and after how many pulls.

python examples/benchmarks/calibration.py
python examples/benchmarks/calibration.py --family real --data DIR

"Covered" is how often the intervals of the five truly best arms hold their means,
and "Effects" the same of the levels of a reaction's factors.
"""

import time
import warnings

import numpy as np
import pandas as pd
import problems
import results
from awkward_problems import KINDS, NAMED, Kind, planted, random_problem
from intervals import effects_covered, means_covered
from sklearn.base import clone

from skpure import BayesianIdentifier, CertifiedIdentifier
from skpure.exceptions import OutlierWarning

REAL = ["buchwald", "suzuki", "captions", "prompts", "needle", "mnist"]
FAMILIES = {
    "awkward": list(NAMED),
    "random": [f"random {noise}" for noise in KINDS.noise],
    "real": REAL,
    "planted": [f"planted {name}" for name in REAL],
}
FIRST_SEED = 50_000  # Development used the low seeds.


def load(name, seed, data):
    """The problem's kind, if it is a random one, and the problem."""
    rng, (first, _, rest) = np.random.default_rng([seed, 1]), name.partition(" ")
    if first == "random":
        rng = np.random.default_rng([seed, KINDS.noise.index(rest), 3])
        return random_problem(rng, noise=rest)
    if first == "planted":
        return None, planted(
            load(rest, seed, data)[1], np.random.default_rng([seed, 2])
        )
    return None, NAMED[name](rng) if name in NAMED else problems.load(name, seed, data)


def run_once(name, seed, data=None, plate=None, finder=None):
    (kind, problem), began = load(name, seed, data), time.process_time()
    finder = clone(finder or BayesianIdentifier())
    finder.set_params(random_state=seed, **problem.params).start(problem.X)
    while not finder.done_:
        arms = finder.ask(plate)
        finder.tell(arms, problem.oracle(arms))
    seconds, best = time.process_time() - began, np.argsort(problem.oracle.means)[-5:]
    means, has_factors = problem.oracle.means, name in problems.REACTIONS
    return {
        **(kind._asdict() if kind else {}),
        "wrong": not problem.is_good(finder.best_arm_),
        "pulls": finder.n_pulls_,
        "covered": means_covered(finder, means, best),
        "effects": effects_covered(finder, problem.X, means) if has_factors else np.nan,
        "seconds": seconds,
    }


def describe(label, runs):
    return {
        "Problem": label,
        "Wrong runs": results.tally(runs["wrong"]),
        "Median pulls": f"{runs['pulls'].median():,.0f}",
        "Covered": f"{runs['covered'].mean():.0%}",
    } | ({"Effects": f"{runs['effects'].mean():.0%}"} if runs["effects"].any() else {})


def measure(args):
    finder, parts = BayesianIdentifier(trust_features=args.trust or "auto"), []
    if args.certified:
        finder = CertifiedIdentifier()
    for job in args.problems or FAMILIES[args.family]:
        name, _, n_runs = job.partition(":")
        seeds = range(args.seed, args.seed + int(n_runs or args.runs))
        runs = (run_once(name, seed, args.data, args.plate, finder) for seed in seeds)
        parts.append(pd.DataFrame(runs))
        print(f"{parts[-1]['seconds'].mean():.2f} CPU s a run", end="; ")
        yield describe(name, parts[-1])
    if args.family == "random":
        runs = pd.concat(parts)
        for trait in Kind._fields[:-1]:
            for value, part in runs.groupby(trait):
                yield describe(f"{trait}: {value}", part)


def main():
    parser = results.parser(__doc__, "two problems, one run", data=True)
    parser.add_argument("--family", choices=FAMILIES, default="awkward")
    parser.add_argument("--problems", nargs="+", help="each as NAME or NAME:RUNS")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="the first one")
    parser.add_argument("--plate", type=int, help="ask for this many pulls at a time")
    parser.add_argument("--trust", action="store_true", help="trust the features")
    parser.add_argument("--certified", action="store_true", help="prove the answers")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["planted few_hits", "random normal"], 1
    warnings.simplefilter("ignore", OutlierWarning)  # Here a far reward is no slip.
    options = {"plates": args.plate, "trust": args.trust, "certified": args.certified}
    name = "_".join(["calibration", args.family, *filter(options.get, options)])
    results.publish(name, measure(args), args.save)


if __name__ == "__main__":
    main()
