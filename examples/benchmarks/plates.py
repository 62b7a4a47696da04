"""How often a few 96-well plates end on an ε-good arm, on the reaction data.

python examples/benchmarks/plates.py --data DIR
"""

from functools import partial

import numpy as np
import optuna
import pandas as pd
import problems
import results
from sklearn.linear_model import Ridge

from skpure import BayesianIdentifier
from skpure.oracles import ResampleOracle

WELLS = 96


def bayesian(problem, n_plates, rng, blocks=False):
    finder = BayesianIdentifier(
        max_pulls=n_plates * WELLS, random_state=rng, **problem.params
    )
    finder.start(problem.X)
    while not finder.done_:
        arms = finder.ask(WELLS)
        rewards, labels = problem.pull_with_blocks(arms, rng)
        finder.tell(arms, rewards, labels if blocks else None)
    return finder.best_arm_, finder.guarantee_.epsilon


def uniform(problem, n_plates, rng):
    arms = np.resize(rng.permutation(len(problem.X)), n_plates * WELLS)
    return pd.Series(problem.oracle(arms)).groupby(arms).mean().idxmax(), None


def successive_halving(problem, n_plates, rng):
    """Karnin, Koren and Somekh (2013), on the largest random subset that fits."""
    budget, size = n_plates * WELLS, 2
    while (
        size < problem.X.shape[0] and (size + 1) * np.ceil(np.log2(size + 1)) <= budget
    ):
        size += 1
    field = rng.choice(problem.X.shape[0], size, replace=False)
    n_rounds = int(np.ceil(np.log2(size)))
    totals = np.zeros(problem.X.shape[0])
    for _ in range(n_rounds):
        arms = np.repeat(field, budget // (n_rounds * len(field)))
        np.add.at(totals, arms, problem.oracle(arms))
        field = field[np.argsort(-totals[field])[: (len(field) + 1) // 2]]
    return field[0], None


def ridge_halving(problem, n_plates, rng, blocks=False):
    """Shrink the field geometrically to 4, by a ridge fit plus shrunk residuals."""
    n_arms = len(problem.X)
    ranking, arms, rewards, labels = rng.permutation(n_arms), [], [], []
    for size in np.geomspace(n_arms, 4, n_plates).round().astype(int):
        plate = np.resize(rng.permutation(ranking[:size]), WELLS)
        plate_rewards, plate_labels = problem.pull_with_blocks(plate, rng)
        arms += list(plate)
        rewards += list(plate_rewards)
        labels += list(plate_labels)
        # The arms' own columns are small, so their coefficients shrink the most.
        features = np.hstack([problem.X, 0.6 * np.eye(n_arms)])
        design = features[arms]
        if blocks:
            design = np.hstack([design, 2 * pd.get_dummies(labels).to_numpy()])
        fit = Ridge(alpha=5).fit(design, rewards)
        ranking = np.argsort(-features @ fit.coef_[: features.shape[1]])
    return ranking[0], None


def optuna_tpe(problem, n_plates, rng):
    """Optuna's default sampler, asked for a plate at a time; its `best_trial`."""
    # One-hot columns come factor by factor, so a row's ones name its levels.
    levels = np.nonzero(problem.X)[1].reshape(len(problem.X), -1)
    arm_of = {tuple(row): arm for arm, row in enumerate(levels.tolist())}
    space = {
        str(factor): optuna.distributions.CategoricalDistribution(
            np.unique(column).tolist()
        )
        for factor, column in enumerate(levels.T)
    }

    def arm(trial):
        return arm_of[tuple(trial.params[factor] for factor in space)]

    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(n_plates):
        trials = [study.ask(space) for _ in range(WELLS)]
        rewards = problem.oracle(np.array([arm(trial) for trial in trials]))
        for trial, reward in zip(trials, rewards, strict=True):
            study.tell(trial, reward)
    return arm(study.best_trial), None


METHODS = {
    "uniform": uniform,
    "optuna": optuna_tpe,
    "halving": successive_halving,
    "ridge": ridge_halving,
    "ridge+blocks": partial(ridge_halving, blocks=True),
    "bayesian": bayesian,
    "bayesian+blocks": partial(bayesian, blocks=True),
}


RUNS = {"optuna": 30, "bayesian": 300, "bayesian+blocks": 300}


def made_up_reactions(seed):
    """A 6 by 4 by 3 grid of conditions on 5 substrates, for a run without data."""
    rng = np.random.default_rng(seed)
    grid = np.indices((6, 4, 3)).reshape(3, -1).T
    X = pd.get_dummies(pd.DataFrame(grid).astype(str)).to_numpy(float)
    logits = (X @ rng.normal(0, 0.5, X.shape[1]))[:, None] + rng.normal(size=5)
    samples = list(1 / (1 + np.exp(-logits)))
    oracle = ResampleOracle(samples, (0, 1), random_state=seed)
    return problems.Problem(
        X, oracle, 0.05, problems.UNIT, samples, [np.arange(5)] * len(X)
    )


def run_once(method, name, seed, args):
    """Whether the arm is ε-good, and whether the ε that was stated, if any, holds."""
    made_up = name == "made-up"
    problem = (
        made_up_reactions(seed) if made_up else problems.load(name, seed, args.data)
    )
    rng = np.random.default_rng([seed, 2])
    arm, stated = METHODS[method](problem, args.plates, rng)
    return problem.is_good(arm), stated is None or problem.regret(arm) <= stated


def measure(names, args):
    least_held = 1.0
    for method in args.methods:
        # Development used the low seeds.
        seeds = range(50_000, 50_000 + (args.runs or RUNS.get(method, 1000)))
        row = {"Method": method, "Runs": len(seeds)}
        for name in names:
            good, held = np.mean([run_once(method, name, s, args) for s in seeds], 0)
            row[name], least_held = f"{good:.0%}", min(least_held, held)
        yield row
    yield f"The ε that skpure stated held in at least {least_held:.0%} of runs."


def main():
    parser = results.parser(__doc__, "made-up data, one run", data=True)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--plates", type=int, default=5)
    parser.add_argument("--runs", type=int, help="of every method")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if args.quick:
        args.plates, args.runs = 2, 1
    names = ["made-up"] if args.quick else problems.REACTIONS
    results.publish("plates", measure(names, args), args.save)


if __name__ == "__main__":
    main()
