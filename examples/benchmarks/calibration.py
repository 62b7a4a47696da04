"""BayesianIdentifier's stated confidence against what is observed.

python examples/benchmarks/calibration.py --data DIR --plot doc/images/calibration.png
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import problems

from skpure import BayesianIdentifier
from skpure.oracles import BernoulliOracle, GaussianOracle, ResampleOracle

PLATE, BUDGET = 96, 480


def spike(seed):
    """A smooth curve, and on its slope one arm that is far better than its peak."""
    x = np.linspace(0, 1, 100)
    means = np.sin(3 * x)
    means[np.random.default_rng(seed).integers(10, 25)] = 1.5
    return problems.Problem(
        x[:, None], GaussianOracle(means, 0.5, seed), 0.1, {"noise": 0.5}
    )


def jackpot(seed):
    """Ten steady arms. The best owes its lead to one huge reward in fifty."""
    rng = np.random.default_rng(seed)
    samples = [rng.normal(mean, 0.2, 50) for mean in np.linspace(0, 1, 10)]
    samples[2][0] = 75
    return problems.Problem(
        rng.normal(size=(10, 2)), ResampleOracle(samples, random_state=seed), 0.1
    )


def rare(seed):
    """Forty arms that succeed once in a hundred pulls, and one that does four times."""
    X = np.random.default_rng(seed).normal(size=(41, 2))
    oracle = BernoulliOracle(np.r_[0.04, np.full(40, 0.01)], seed)
    return problems.Problem(X, oracle, 0.02, problems.UNIT)


LISTED = ["buchwald", "suzuki", "captions", "prompts", "needle", "mnist"]
HOSTILE = {"rare": rare, "spike": spike, "jackpot": jackpot}


def trace(name, seed, data, budget):
    """One row for each round of a run in which something was claimed."""
    problem = (
        HOSTILE[name](seed) if name in HOSTILE else problems.load(name, seed, data)
    )
    finder = BayesianIdentifier(max_pulls=budget, random_state=seed, **problem.params)
    finder.start(problem.X)
    while not finder.done_:
        arms = finder.ask(PLATE if budget else None)
        finder.tell(arms, problem.oracle(arms))
        yield {
            "problem": name,
            "budget": bool(budget),
            "last": finder.done_,
            "pulls": finder.n_pulls_,
            "round": len(finder.history_["round"]),
            "stated": finder.summary()["p_good"].iloc[0],
            "good": problem.is_good(finder.best_arm_),
            "covered": problem.regret(finder.best_arm_) <= finder.guarantee_.epsilon,
            "epsilon": finder.guarantee_.epsilon,
        }


def tabulate(rounds):
    ends = rounds[rounds["last"]]
    own = ends[~ends["budget"]].groupby("problem", sort=False)
    budgeted = ends[ends["budget"]].groupby("problem", sort=False)
    return pd.DataFrame(
        {
            "median pulls": own["pulls"].median(),
            "mean pulls": own["pulls"].mean(),
            "median rounds": own["round"].median(),
            "p90 pulls": own["pulls"].quantile(0.9),
            "right at own stop": own["good"].mean(),
            f"median ε at {BUDGET}": budgeted["epsilon"].median(),
            f"covered at {BUDGET}": budgeted["covered"].mean(),
        }
    ).round(3)


def plot(rounds, path):
    figure, axes = plt.subplots(
        1, 2, figsize=(8, 4.6), sharey=True, layout="constrained"
    )
    edges = [0, 0.2, 0.4, 0.6, 0.8, 0.9, 1]
    for name, part in rounds[~rounds["budget"]].groupby("problem", sort=False):
        bins = part.groupby(pd.cut(part["stated"], edges), observed=True)
        points = bins[["stated", "good"]].mean()[bins.size() >= 15]
        axes[int(name in HOSTILE)].plot(
            points["stated"], points["good"], "o-", label=name, clip_on=False
        )
    for ax, title in zip(
        axes, ["Benchmark problems", "Built to break it"], strict=True
    ):
        ax.plot([0, 1], [0, 1], ":", color="grey", label="exact")
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Stated chance of being ε-good")
        ax.set_title(title, pad=10)
        ax.legend(
            frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3
        )
    axes[0].set_ylabel("Observed share")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the folder of real data")
    parser.add_argument("--problems", nargs="+", default=[*LISTED, *HOSTILE])
    parser.add_argument("--runs", type=int, default=41)
    parser.add_argument("--plot", metavar="FILE", help="where to save the picture")
    parser.add_argument("--quick", action="store_true", help="two problems, one run")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs = ["needle", "jackpot"], 1
    rounds = pd.DataFrame(
        row
        for name in args.problems
        for budget in (None, BUDGET)
        # Development used the low seeds.
        for seed in range(50_000, 50_000 + args.runs)
        for row in trace(name, seed, args.data, budget)
    )
    print(tabulate(rounds).to_string())
    if args.plot:
        plot(rounds, args.plot)


if __name__ == "__main__":
    main()
