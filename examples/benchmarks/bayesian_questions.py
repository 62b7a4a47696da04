"""How often BayesianIdentifier answers the other questions wrongly, once it stops.

python examples/benchmarks/bayesian_questions.py --data DIR

On the awkward problems, each line is drawn just over ε from one of the better arms, so
that a small error makes the answer wrong. "lift" asks for the best arm with a middling
one as the baseline, and counts the intervals that miss the winner's true lift.
"""

import time

import awkward_problems
import certified_questions
import numpy as np
import results

from skpure import BayesianIdentifier

ASKED = ["n_best", "threshold", "baseline", "lift"]
AWKWARD = [name for name in awkward_problems.NAMED if name != "spike"] + ["random"]
RUNS = dict.fromkeys(ASKED, 40) | {"as certified": 25, "lift": 100}
JUST_OVER = 1.1
MAX_RANDOM_POOL = 60  # sorting 200 rare coins takes millions of pulls


def awkward_question(asked, means, epsilon, bounds, rng):
    ranked = np.argsort(-means)
    if asked == "n_best":
        return {"n_best": min(5, len(means) // 2)}
    baseline = int(ranked[len(means) // 2])
    if asked == "lift":
        return {"baseline": baseline}
    line = means[rng.choice(ranked[: max(2, len(means) // 10)])]
    line = np.clip(line + rng.choice([-1, 1]) * JUST_OVER * epsilon, *bounds)
    if asked == "threshold":
        return {"threshold": line}
    return {"threshold": line - means[baseline], "baseline": baseline}


def load(name, asked, seed, data):
    if asked == "as certified":
        question = certified_questions.QUESTIONS[name]
        return certified_questions.load(name, seed, data), question
    rng = np.random.default_rng(seed)
    if name == "random":
        problem = awkward_problems.random_problem(rng)[1]
        while len(problem.X) > MAX_RANDOM_POOL:
            problem = awkward_problems.random_problem(rng)[1]
    else:
        problem = awkward_problems.NAMED[name](rng)
    bounds = problem.stated.get("reward_range", (-np.inf, np.inf))
    means = problem.oracle.means
    return problem, awkward_question(asked, means, problem.epsilon, bounds, rng)


def run_once(name, asked, seed, data):
    problem, question = load(name, asked, seed, data)
    means, began = problem.oracle.means, time.process_time()
    found = BayesianIdentifier(random_state=seed, **problem.params, **question)
    found.fit(problem.X, problem.oracle)
    if asked == "lift":
        lift = means[found.best_arm_] - means[question["baseline"]]
        winner = found.summary().iloc[0]
        right = winner["lift_lower"] <= lift <= winner["lift_upper"]
    else:
        right = found.score(problem.X, means) > 0
    return found.n_pulls_, not right, time.process_time() - began


def measure(name, asked, args):
    seeds = range(args.seed, args.seed + (args.runs or RUNS[asked]))
    runs = [run_once(name, asked, seed, args.data) for seed in seeds]
    pulls, wrong, seconds = np.array(runs, dtype=float).T
    print(f"{seconds.mean():.1f} CPU s a run", end="; ")
    return {
        "Problem": name,
        "Question": asked,
        "Wrong runs": results.tally(wrong),
        "Median pulls": f"{np.median(pulls):,.0f}",
    }


def main():
    real = list(certified_questions.QUESTIONS)
    parser = results.parser(__doc__, "one problem, one run", data=True)
    parser.add_argument("--certified", nargs="*", default=real, choices=real)
    parser.add_argument("--awkward", nargs="*", default=AWKWARD, choices=AWKWARD)
    parser.add_argument("--questions", nargs="+", default=ASKED, choices=ASKED)
    parser.add_argument("--runs", type=int, help="of every question")
    parser.add_argument(
        "--seed", type=int, default=50_000, help="that of the first run"
    )
    args = parser.parse_args()
    if args.quick:
        args.certified, args.awkward, args.runs = [], ["often_zero"], 1
    jobs = [(name, "as certified") for name in args.certified]
    jobs += [(name, asked) for name in args.awkward for asked in args.questions]
    rows = (measure(name, asked, args) for name, asked in jobs)
    results.publish("bayesian_questions", rows, args.save)


if __name__ == "__main__":
    main()
