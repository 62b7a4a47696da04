"""Check that a change leaves seeded runs as they were.

Run it before the change with --record FILE, and after it with --compare FILE, on one
machine. Every method is taken through plain runs and through an untidy campaign, and
each batch that it asks for is compared, with all that it concludes from the rewards.
"""

import argparse
import hashlib
import itertools
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import skpure
from skpure.oracles import BernoulliOracle, GaussianOracle, MatrixOracle

X = np.random.default_rng(0).uniform(size=(24, 4)) * [1, 0.5, 0.1, 0.01]
X[5] = X[4]
LINEAR = 0.1 + X @ [0.6, 0.2, 0.3, 0.1]
BENT = 0.5 + 0.45 * np.sin(9 * X[:, 0])
NETWORK = skpure.NTKEmbedding(width=8, max_epochs=20, lr=0.03)

METHODS = {
    "action": skpure.ActionElimination(),
    "adaptive": skpure.AdaptiveElimination(C=1),
    "adaptive, C guessed": skpure.AdaptiveElimination(),
    "adaptive, kernel": skpure.AdaptiveElimination(
        C=2, embedding=skpure.MercerEmbedding(n_components=6)
    ),
    "fixed": skpure.FixedElimination(C=1, n_components=2, misspecification=0.01),
    "anytime": skpure.AnytimeElimination(n_components=3),
    "rage": skpure.RAGE(),
    "neural": skpure.NeuralElimination(embedding=NETWORK),
    "bayesian": skpure.BayesianIdentifier(),
    "certified": skpure.CertifiedIdentifier(),
    "certified, C": skpure.CertifiedIdentifier(C=1),
}
# The parameters, the oracle, and the size of a batch.
SETTINGS = {
    "normal": ({"noise": 0.2}, lambda: GaussianOracle(LINEAR, 0.2, 0), None),
    "coins": ({"reward_range": (0, 1)}, lambda: BernoulliOracle(LINEAR, 0), 96),
    "unknown noise": (
        {"greater_is_better": False},
        lambda: GaussianOracle(LINEAR, 0.1, 0),
        None,
    ),
    "no noise": ({"noise": 0}, lambda: GaussianOracle(LINEAR, 0), None),
    "misfit": ({"noise": 0.1}, lambda: GaussianOracle(BENT, 0.1, 0), None),
    "too noisy": ({"noise": 0.05}, lambda: GaussianOracle(LINEAR, 0.3, 0), None),
    "budget": (
        {"noise": 0.4, "max_pulls": 150},
        lambda: GaussianOracle(LINEAR, 0.4, 0),
        20,
    ),
}
QUESTIONS = {
    "best": {},
    "lifts": {"baseline": 2},
    "best three": {"n_best": 3},
    "above": {"threshold": 0.5},
    "above baseline": {"threshold": 0.05, "baseline": 2},
}
TABLE = 1.0 * (np.random.default_rng(1).random((len(X), 40)) < LINEAR[:, None])
POOL = np.random.default_rng(2).uniform(size=(2500, 2))
# The arms, the parameters and the oracle, for the methods that take any question.
SHAPES = {
    "arms": (X, {"noise": 0.2}, lambda: GaussianOracle(LINEAR, 0.2, 0)),
    "table": (
        X,
        {"n_cases": 40, "noise": 0, "reward_range": (0, 1)},
        lambda: MatrixOracle(TABLE),
    ),
    "pool": (POOL, {"noise": 0.2}, lambda: GaussianOracle(POOL.prod(axis=1), 0.2, 0)),
}


def fingerprint(arms, found):
    """A digest of a batch, and one of the conclusions."""
    guarantee = found.guarantee_
    seen = (
        found.summary().to_csv(float_format="%.8g"),
        found.history_,
        found.done_,
        guarantee.kind,
        f"{guarantee.epsilon:.8g}",
    )
    parts = (arms.tolist(), seen)
    return " ".join(hashlib.sha256(repr(p).encode()).hexdigest()[:8] for p in parts)


def play(run, found, oracle, batch, n_batches=12):
    """Ask and tell, and yield a fingerprint after each batch."""
    for _ in range(n_batches):
        if not len(arms := run.ask(batch)):
            return
        run.tell(arms, oracle(arms))
        yield fingerprint(arms, found)


def plain(finder, oracle, batch):
    yield from play(finder.start(X), finder, oracle, batch)
    yield str(finder.guarantee_)


def untidy(finder, oracle, batch):
    with tempfile.TemporaryDirectory() as folder:
        campaign = skpure.Campaign.create(Path(folder, "c.db"), finder, X)
        found = campaign.identifier
        campaign.observe([0, 3, 3], oracle([0, 3, 3]))
        campaign.cancel(campaign.ask_table(3)["pull"])
        yield from play(campaign, found, oracle, batch, 2)
        first = campaign.pull_table().query("status == 'told'").iloc[-1]
        campaign.correct(first["pull"], first["reward"] * 0.99)
        yield from play(campaign, found, oracle, batch, 1)
        campaign.exclude(found.best_arm_)
        campaign.set_budget(found.n_pulls_ + 3000)
        campaign = skpure.Campaign.open(campaign.path).run(oracle, batch_size=500)
        yield fingerprint(campaign.pull_table()["arm"], campaign.identifier)
        yield str(campaign.identifier.guarantee_)


def asking(finder, arms, oracle, n_batches):
    finder.start(arms)
    for _ in range(n_batches):
        if not len((cells := finder.ask_cells()).arms):
            break
        cases = cells.cases if finder.n_cases else None
        rewards = oracle(*cells) if finder.n_cases else oracle(cells.arms)
        finder.tell(cells.arms, rewards, cases=cases)
        yield fingerprint(np.array(cells), finder)
    yield str(finder.guarantee_)
    if hasattr(finder, "forecast") and arms is X:
        yield finder.forecast([50]).to_csv(float_format="%.6g")


def record_questions(method):
    for shape, question, budget in itertools.product(SHAPES, QUESTIONS, (None, 200)):
        arms, params, make_oracle = SHAPES[shape]
        if shape == "pool" and method == "certified" and not budget:
            continue
        finder = type(METHODS[method])(
            epsilon=0.1,
            max_pulls=budget,
            random_state=0,
            **params,
            **QUESTIONS[question],
        )
        story = asking(finder, arms, make_oracle(), 3 if shape == "pool" else 10)
        yield f"{method} / {shape} / {question} / {budget}", list(story)


def record(only):
    runs = {}
    for method, template in METHODS.items():
        if only and not any(word in method for word in only):
            continue
        if method in ("bayesian", "certified"):
            runs |= record_questions(method)
        for setting, (params, make_oracle, batch) in SETTINGS.items():
            params = {"epsilon": 0.1, "max_pulls": 20_000, "random_state": 0} | params
            finder = type(template)(**template.get_params(deep=False) | params)
            for story in (plain, untidy):
                name = f"{method} / {setting} / {story.__name__}"
                runs[name] = list(story(finder, make_oracle(), batch))
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    files = parser.add_mutually_exclusive_group(required=True)
    files.add_argument("--record", type=Path)
    files.add_argument("--compare", type=Path)
    parser.add_argument("--only", nargs="*", help="parts of the methods' names")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = record(options.only)
    if options.record:
        options.record.write_text(json.dumps(runs, indent=1))
        return
    before = json.loads(options.compare.read_text())
    changed = [name for name in runs if runs[name] != before[name]]
    print(*changed, f"{len(changed)} of {len(runs)} runs changed", sep="\n")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
