"""Write the campaigns in version_1/, which every later release must open and continue.

They stand for users' files, so once a release is out they are never written again: a
change that breaks them needs a new format version, and code that reads the old one.
This adds only the files that are missing, and must be run with release bf2f6a3.
"""

import json
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from campaign.cases import ESTIMATORS, MEANS, X, finish, make, simulator

from skpure import BayesianIdentifier, Campaign
from skpure.oracles import Oracle

FOLDER = Path(__file__).with_name("version_1")
TABLE = pd.DataFrame(
    {"name": ["None", "00120", "=A1", "é", "NA", "f"], "dose": X[:, 0]}
)


def seen(campaign):
    """What a user sees on opening the file, as JSON values."""
    found = campaign.identifier
    guarantee = found.guarantee_
    return {
        "best_arm": found.best_arm_,
        "done": found.done_,
        "guarantee": [guarantee.kind, f"{guarantee.epsilon:.9g}", guarantee.met],
        "n_assumptions": len(guarantee.assumptions),
        "max_pulls": found.max_pulls,
        "pulls": found.pulls_.tolist(),
        "means": [f"{mean:.9g}" for mean in found.estimated_means_],
        "candidates": found.candidates_.tolist(),
        "rounds": found.history_["n_pulls"],
        "pending": campaign.pending_table().drop(columns="reward").to_dict("list"),
        "excluded": campaign.excluded.tolist(),
        "reward_sum": f"{campaign.pull_table()['reward'].sum():.9g}",
        "metadata": campaign.metadata,
    }


def tell_rounds(campaign, oracle, n_rounds):
    for _ in range(n_rounds):
        campaign.ask()
        campaign.tell(arms := campaign.pending(), oracle(arms))


def leave_mid_round(campaign, oracle):
    arms = campaign.ask(3)
    campaign.tell(arms[:1], oracle(arms[:1]))


def untidy(campaign, oracle):
    """Some of everything, ending in a second proof that has a round open."""
    takes_blocks = isinstance(campaign.identifier, BayesianIdentifier)
    blocks = list("aab") if takes_blocks else None
    observed = campaign.observe([0, 3, 3], oracle([0, 3, 3]), blocks)
    campaign.correct(observed[0], 0.1)
    tell_rounds(campaign, oracle, 1)
    campaign.exclude(0)
    campaign.set_budget(20_000)
    campaign.cancel(campaign.ask_table(1)["pull"])
    leave_mid_round(campaign, oracle)
    last = campaign.pull_table().query("status == 'told'").iloc[-1]
    campaign.correct(last["pull"], last["reward"] + 0.01)


def under_way(campaign, oracle):
    """A round is open, and as many are closed as leave the run unfinished."""
    rehearsal = Campaign.open(shutil.copy(campaign.path, FOLDER / "rehearsal"))
    n_rounds = len(finish(rehearsal, simulator()).history_["round"])
    rehearsal.path.unlink()
    tell_rounds(campaign, oracle, n_rounds - 1)
    leave_mid_round(campaign, oracle)


def crashed(campaign, oracle):
    """A call of run has left pulls unfinished."""
    rewards = oracle([0, 1]).tolist()[::-1]
    with suppress(IndexError):
        campaign.run(Oracle(lambda arm: rewards.pop(), len(X), vectorized=False))


def exact(campaign, oracle):
    finish(campaign, lambda arms: MEANS[arms])


# A small epsilon takes these through many closed rounds.
LONG_PROOFS = {
    "adaptive_long": lambda: make(
        "AdaptiveElimination", C=1, misspecification=0.002, epsilon=0.1
    ),
    "anytime_long": lambda: make("AnytimeElimination", epsilon=0.1),
    "rage_long": lambda: make("RAGE", epsilon=0.1),
    "certified_linear_long": lambda: make(
        "CertifiedIdentifier", C=1, misspecification=0.01, epsilon=0.03
    ),
    "certified_range_long": lambda: make(
        "CertifiedIdentifier", noise=None, reward_range=(-1, 2), epsilon=0.1
    ),
}
MAKERS = ESTIMATORS | LONG_PROOFS
MAKERS["certified_exact"] = lambda: make("CertifiedIdentifier", noise=0)

STORIES = {
    **{(name, "under_way"): under_way for name in ESTIMATORS},
    **{(name, "untidy"): untidy for name in ("adaptive", "bayesian", "certified")},
    ("certified", "done"): finish,
    ("pipeline", "new"): lambda campaign, oracle: None,
    ("action", "crashed"): crashed,
    **{(name, "done"): finish for name in LONG_PROOFS},
    ("certified_exact", "done"): exact,
}


def main():
    expected = json.loads((FOLDER / "expected.json").read_text())
    for (name, story), work in STORIES.items():
        path = FOLDER / f"{name}-{story}.db"
        if path.exists():
            continue
        campaign = Campaign.create(
            path, MAKERS[name](), X, table=TABLE, metadata={"story": story}
        )
        work(campaign, simulator())
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA page_size = 512; VACUUM")  # small files
        expected[path.name] = seen(campaign)
    lines = [f"{json.dumps(name)}: {json.dumps(e)}" for name, e in expected.items()]
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
