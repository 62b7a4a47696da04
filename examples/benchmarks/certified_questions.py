"""Pulls to a certificate for the best five arms, and for all arms above a line.

python examples/benchmarks/certified_questions.py --data DIR

The best five are compared with LUCB++. A line is compared with its floor: what tests
that knew every arm's mean would need, as δ goes to zero.
"""

import math

import numpy as np
import problems
import results
from own_stop import DELTA, SinglePulls
from scipy.special import rel_entr

from skpure import CertifiedIdentifier
from skpure.oracles import BernoulliOracle

QUESTIONS = {
    "buchwald": {"n_best": 5},
    "captions": {"n_best": 5},
    "prompts": {"threshold": 0.8},
    "conversions": {"threshold": 0.0, "baseline": 0},
}


def load(name, seed, data):
    if name != "conversions":
        return problems.load(name, seed, data)
    rates = np.r_[0.02, np.random.default_rng([seed, 1]).uniform(0.01, 0.04, 40)]
    oracle = BernoulliOracle(rates, seed)
    return problems.Problem(np.eye(41), oracle, 0.005, problems.UNIT)


def lucb(pull, n_arms, n_best, epsilon, noise=0.5):
    """LUCB++ for the top k (Simchowitz et al., 2017), with the bounds of peers.py.

    It is the LUCB of Kalyanakrishnan et al. (2012), with a thriftier split of δ.
    """

    def radii(count):
        risks = DELTA / 2 / np.array([n_arms - n_best, n_best])
        thresholds = math.log(math.log(2 * count)) + 0.72 * np.log(5.2 / risks)
        return 1.7 * noise * np.sqrt(thresholds / count) * [-1, 1]

    counts = np.ones(n_arms)
    means = np.array([pull(arm) for arm in range(n_arms)])
    lower, upper = means + radii(1)[:, None]
    while True:
        order = np.argpartition(-means, n_best)
        top, rest = order[:n_best], order[n_best:]
        weakest, rival = top[lower[top].argmin()], rest[upper[rest].argmax()]
        if upper[rival] - lower[weakest] <= epsilon:
            return top
        for arm in (weakest, rival):
            counts[arm] += 1
            means[arm] += (pull(arm) - means[arm]) / counts[arm]
            lower[arm], upper[arm] = means[arm] + radii(counts[arm])


def floor(means, epsilon, threshold, baseline=None):
    """For coins. It takes the baseline's mean as known."""
    if baseline is not None:
        threshold, means = threshold + means[baseline], np.delete(means, baseline)
    other = np.where(means > threshold, threshold - epsilon, threshold + epsilon)
    divergences = rel_entr(means, other) + rel_entr(1 - means, 1 - other)
    return math.log(len(means) / DELTA) * (1 / divergences).sum()


def is_right(selected, means, epsilon, n_best=None, threshold=None, baseline=None):
    if n_best:
        return means[selected].min() >= np.sort(means)[-n_best] - epsilon
    leads = means - threshold - (0 if baseline is None else means[baseline])
    left_out = np.delete(leads, selected)
    return (leads[selected] >= -epsilon).all() and (left_out <= epsilon).all()


def run_once(method, name, seed, data):
    problem, question = load(name, seed, data), QUESTIONS[name]
    means, epsilon = problem.oracle.means, problem.epsilon
    if method == "LUCB++":
        pull = SinglePulls(problem.oracle)
        selected = lucb(pull, len(means), question["n_best"], epsilon)
        pulls, rounds = pull.n_pulls, (pull.n_pulls - len(means)) / 2 + 1
    else:
        found = CertifiedIdentifier(random_state=seed, **problem.params, **question)
        found.fit(problem.X, problem.oracle)
        assert found.guarantee_.kind == "certified"
        selected, pulls = found.selected_, found.n_pulls_
        rounds = len(found.history_["round"])
    least = np.nan if "n_best" in question else floor(means, epsilon, **question)
    right = is_right(selected, means, epsilon, **question)
    return pulls, pulls / least, rounds, right


def measure(method, name, n_runs, data):
    seeds = range(50_000, 50_000 + n_runs)  # development used the low ones
    runs = [run_once(method, name, seed, data) for seed in seeds]
    pulls, floors, rounds, right = np.array(runs, dtype=float).T
    return {
        "Problem": name,
        "Question": ", ".join(f"{k}={v:g}" for k, v in QUESTIONS[name].items()),
        "Method": method,
        "Wrong runs": results.tally(right == 0),
        "Median pulls": f"{np.median(pulls):,.0f}",
        "90th percentile": f"{np.quantile(pulls, 0.9):,.0f}",
        "Rounds": f"{np.median(rounds):,.0f}",
        "Times the floor": "" if np.isnan(floors[0]) else f"{np.median(floors):.2f}",
    }


def compare(args):
    for name in args.problems:
        yield measure("Certified", name, args.runs, args.data)
        if "n_best" in QUESTIONS[name] and args.peer_runs:
            yield measure("LUCB++", name, args.peer_runs, args.data)


def main():
    parser = results.parser(__doc__, "one problem, one run", data=True)
    parser.add_argument("--problems", nargs="+", default=QUESTIONS, choices=QUESTIONS)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--peer-runs", type=int, default=3)
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["conversions"], 1
    results.publish("certified_questions", compare(args), args.save)


if __name__ == "__main__":
    main()
