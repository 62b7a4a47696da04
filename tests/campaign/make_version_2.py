"""Write the campaigns in version_2/, which every later release must open and continue.

As those of version_1/, they stand for users' files and are never written again. This
adds only the files that are missing, and must be run with release 11f7ab5.
"""

import itertools
import json
import sqlite3
import sys
import tempfile
import warnings
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

sys.path.insert(0, str(Path(__file__).parents[1]))

from campaign import make_version_1

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier, MercerEmbedding
from skpure.cli import main as command
from skpure.preprocessing import ArmEncoder

FOLDER = Path(__file__).with_name("version_2")
MEANS = np.array([43.0, 47, 58, 52, 40, 55, 44, 49, 42, 46, 45, 50])
CASES = [f"q{case}" for case in range(40)]
PAIRS = itertools.product(["XPhos", "None", "=A1"], [20, 60])
CONDITIONS = pd.DataFrame(PAIRS, columns=["ligand", "temp"])
PROMPTS = [
    "Answer in one word.",
    "Think it over, then answer in one word.",
    "You are a careful chemist. Answer briefly!",
    "Answer, and say why. Say why twice.",
]
SMILES = ["CCO", "c1ccccc1O", "CC(=O)N", "CCN(CC)CC"]


def oracle(seed=0):
    """Noisy rewards without cases; with them, each cell has one value."""
    rng = np.random.default_rng(seed)

    def pull(arms, cases=None):
        if cases is None or np.all(np.asarray(cases) < 0):
            return MEANS[arms] + rng.uniform(-8, 8, len(arms))
        return MEANS[arms] + 8 * np.sin(np.add(cases, 7.0 * np.multiply(arms, cases)))

    return pull


def measure(campaign, pull, n_rounds=None, n=None):
    """Tell what is pending, and go on for some rounds, or to the end."""
    for _ in itertools.islice(itertools.count(), n_rounds):
        arms, cases = campaign.pending_cells()
        if not len(arms):
            arms, cases = campaign.ask_cells(n)
        if not len(arms):
            break
        campaign.tell(arms, pull(arms, cases), cases=cases)
    return campaign.identifier


def cells(table):
    if not table.shape[1]:  # pandas 2.2 would leave the rows out
        return {"columns": [], "data": [[]] * len(table)}
    return json.loads(table.to_json(orient="split", index=False))


def seen(campaign):
    """What a user sees on opening the file, as JSON values."""
    found, pulls = campaign.identifier, campaign.pull_table()
    names = ["epsilon", "noise", "n_best", "threshold", "baseline", "trust_features"]
    shown = make_version_1.seen(campaign) | {
        "parameters": {name: getattr(found, name, None) for name in names},
        "selected": found.selected_.tolist(),
        "arms": cells(campaign.arm_table()),
        "cases": cells(campaign.case_table()),
        "statuses": "".join(status[0] for status in pulls["status"]),
        "blocks": pulls["block"].dropna().tolist(),
        "wells": [w for w in map(list, campaign.wells_of(pulls["pull"])) if w[0]],
    }
    if (encoder := found.encoder_) is not None:
        arms = campaign.arm_table().replace(r"^(\d+) C$", r"\1", regex=True)
        features = encoder.transform(arms)
        features = features.toarray() if encoder.sparse_output_ else features
        weights = np.cos(np.arange(features.shape[1]))
        shown["kinds"] = encoder.kinds_
        shown["features"] = [f"{total:.9g}" for total in features @ weights]
    return shown


def create(path, method, X=CONDITIONS, *, cases=None, table=None, **options):
    options = {"epsilon": 1.5, "reward_range": (0, 100), "random_state": 0} | options
    return Campaign.create(path, method(**options), X, cases=cases, table=table)


def under_way(method, **options):
    def story(path, pull):
        campaign = create(path, method, **options)
        measure(campaign, pull, *((2, 12) if method is BayesianIdentifier else (2,)))
        arms, cases = campaign.ask_cells(3)
        campaign.tell(arms[:1], pull(arms[:1], cases[:1]), cases=cases[:1])

    return story


def done(method, **options):
    return lambda path, pull: measure(create(path, method, **options), pull)


def amended(method, **options):
    """Every amendment, ending with a round open."""

    def story(path, pull):
        campaign = create(path, method, **options)
        cases = [0, 1, 1] if campaign.n_cases else None
        observed = campaign.observe([0, 3, 4], pull([0, 3, 4], cases), cases=cases)
        campaign.correct(observed[0], 41.5)
        measure(campaign, pull, 1, 12)
        told = campaign.pull_table().query("status == 'told' and round > 0")
        campaign.void(told["pull"].iloc[0])
        campaign.correct(told["pull"].iloc[1], told["reward"].iloc[1] + 0.5)
        campaign.add_arms(pd.DataFrame({"ligand": ["SPhos"] * 2, "temp": [20, 90]}))
        campaign.exclude(4)
        campaign.amend(epsilon=1, max_pulls=5000)
        measure(campaign, pull, 1, 4)
        campaign.cancel(campaign.ask_table(3)["pull"].iloc[0])

    return story


def loosened(path, pull):
    campaign = create(path, CertifiedIdentifier, noise=5)
    measure(campaign, pull)
    campaign.amend(epsilon=2)


def texts(path, pull):
    arms = pd.DataFrame({"prompt": PROMPTS, "smiles": SMILES})
    encoder = ArmEncoder(kinds=dict.fromkeys(arms, "text"))
    finder = BayesianIdentifier(epsilon=1, random_state=0)
    measure(Campaign.create(path, make_pipeline(encoder, finder), arms), pull, 1, 6)


def fingerprints(path, pull):
    bits = 1.0 * (np.random.default_rng(0).random((6, 16)) < 0.4)
    finder = BayesianIdentifier(epsilon=1, random_state=0)
    estimator = make_pipeline(StandardScaler(), finder)
    measure(Campaign.create(path, estimator, bits, table=CONDITIONS), pull, 1, 6)


def run(*words):
    result = CliRunner().invoke(command, [str(word) for word in words])
    assert not result.exit_code, result.output


def tell_plate(path, pull, *options, blocks=True):
    """Ask for a plate on the command line, and tell it with its day as a block."""
    name = f"plate{len(list(Path().glob('plate*')))}.csv"
    run("ask", path, *options, "-o", name)
    plate = pd.read_csv(name, keep_default_na=False)
    with Campaign.open(path) as campaign:
        arms, cases = campaign.arms_of(plate["pull"]), campaign.cases_of(plate["pull"])
    plate.assign(reward=pull(arms, cases).round(2), day=name).to_csv(name, index=False)
    run("tell", path, name, *["--block", "day"] * blocks)
    return plate["pull"]


def laboratory(path, pull):
    """Levels with units, plates with wells and blocks, and each command that amends."""
    Path("levels.csv").write_text("ligand,temp\nXPhos,20 C\nNone,60 C\nPPh3,\n")
    options = "--levels --epsilon 1 --reward-range 0 100 --seed 0 --reward-name yield"
    run("init", path, "levels.csv", *options.split())
    first = tell_plate(path, pull, "--plate", 24, "--same", "temp")
    Path("old.csv").write_text("ligand,temp,reward\nXPhos,20 C,42\nNone,60 C,48\n")
    run("observe", path, "old.csv")
    run("void", path, first[0])
    run("correct", path, first[1], 43.5)
    Path("more.csv").write_text("ligand\nSPhos\n")
    run("add", path, "more.csv", "--levels")
    tell_plate(path, pull, "--plate", 96, "-n", 14)
    run("exclude", path, "ligand=PPh3", "temp=20")
    baseline = "--baseline", "ligand=XPhos", "--baseline", "temp=20"
    run("set", path, "--epsilon", 0.5, "--budget", 400, *baseline)
    run("ask", path, "--plate", 24, "-n", 8)


def prompts(path, pull):
    """Labels, free text and cases, proved on the command line."""
    ids = [f"00{number}" for number in range(len(PROMPTS))]
    pd.DataFrame({"id": ids, "prompt": PROMPTS}).to_csv("arms.csv", index=False)
    pd.DataFrame({"question": CASES, "words": range(40)}).to_csv("q.csv", index=False)
    options = "--method certified --epsilon 2 --reward-range 0 100 --seed 0"
    run("init", path, "arms.csv", "--cases", "q.csv", *options.split())
    tell_plate(path, pull, "-n", 16, blocks=False)
    run("ask", path, "--plate", 24, "-n", 4)


QUESTIONS = {
    "best_two": {"n_best": 2},
    "above": {"threshold": 50},
    "lift": {"threshold": 3, "baseline": 1},
    "least": {"greater_is_better": False, "baseline": 0},
}
STORIES = {
    **{
        f"bayesian-{q}": under_way(BayesianIdentifier, **o)
        for q, o in QUESTIONS.items()
    },
    **{
        f"certified-{q}": under_way(CertifiedIdentifier, noise=5, **o)
        for q, o in QUESTIONS.items()
    },
    "bayesian-cases": under_way(BayesianIdentifier, cases=CASES, epsilon=0.5),
    "bayesian-cases_amended": amended(BayesianIdentifier, cases=CASES),
    "bayesian-amended": amended(BayesianIdentifier),
    "bayesian-distrust": under_way(BayesianIdentifier, trust_features=False),
    "bayesian-dicts": under_way(
        BayesianIdentifier, X=[{"C": 1}, {"C": 10, "kernel": "rbf"}, {"C": 100}]
    ),
    "bayesian-names": under_way(BayesianIdentifier, X=["fir", "yew", "oak"]),
    "bayesian-kernel": under_way(
        BayesianIdentifier, X=np.c_[0:6, np.arange(6) % 2], embedding=MercerEmbedding()
    ),
    "bayesian-texts": texts,
    "bayesian-fingerprints": fingerprints,
    "certified-cases": under_way(CertifiedIdentifier, cases=CASES),
    "certified-cases_done": done(CertifiedIdentifier, cases=CASES),
    "certified-cases_above": done(CertifiedIdentifier, cases=CASES, threshold=50),
    "certified-cases_amended": amended(CertifiedIdentifier, cases=CASES),
    "certified-amended": amended(CertifiedIdentifier, noise=5),
    "certified-linear_amended": amended(
        CertifiedIdentifier, noise=5, C=60, misspecification=30
    ),
    "certified-loosened": loosened,
    "command-laboratory": laboratory,
    "command-prompts": prompts,
}


def main():
    listing = FOLDER / "expected.json"
    expected = json.loads(listing.read_text()) if listing.exists() else {}
    warnings.simplefilter("ignore")
    for name, story in STORIES.items():
        path = FOLDER / f"{name}.db"
        if path.exists():
            continue
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            story(path, oracle())
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA page_size = 512; VACUUM")  # small files
        expected[path.name] = seen(Campaign.open(path))
        lines = [f"{json.dumps(n)}: {json.dumps(e)}" for n, e in expected.items()]
        listing.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
