"""Kill a campaign's process at random moments, and check that nothing is lost.

A child process works through plates, or calls ``run``, and reports each reward that it
knows to be saved. After every SIGKILL the file is checked against those reports. A
campaign of plates must also end exactly as one that was never killed. POSIX only.
"""

import argparse
import itertools
import multiprocessing
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd

import skpure
from skpure import Campaign
from skpure.oracles import Oracle

X = np.random.default_rng(0).normal(size=(12, 3))
MEANS = X @ [0.5, 0.2, -0.1]
METHODS = {
    "BayesianIdentifier": {"epsilon": 0.05},
    "CertifiedIdentifier": {"epsilon": 0.5},
    "AdaptiveElimination": {"epsilon": 0.5, "C": 1},
}


def work_through_plates(path, report):
    """Reprint a lost plate or ask for one, and tell it. A reward depends on its id."""
    with Campaign.open(path) as campaign:
        while len(plate := campaign.pending_table()) or len(
            plate := campaign.ask_table(12)
        ):
            numbers = [int(pull.split("-")[1]) for pull in plate["pull"]]
            noise = [np.random.default_rng(number).normal() for number in numbers]
            plate["reward"] = MEANS[plate["arm"]] + noise
            campaign.tell_table(plate)
            report(list(zip(plate["arm"], plate["reward"], strict=True)))


def run_an_oracle(path, report):
    """Each reward must be on disk by the time that the next pull begins."""
    last = []

    def measure(arm, rng):
        report(last)
        last[:] = [(arm, MEANS[arm] + rng.normal())]
        return last[0][1]

    oracle = Oracle(measure, len(X), vectorized=False, pass_rng=True, random_state=0)
    Campaign.open(path).run(oracle)
    report(last)


def kill_after(seconds, work, path):
    """Return what the child reported, and whether it was still at work when killed."""
    context = multiprocessing.get_context("fork")  # the imports are paid for once
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(path, sender.send))
    child.start()
    sender.close()
    time.sleep(seconds)
    child.kill()
    child.join()
    if child.exitcode > 0:
        raise RuntimeError(f"The child could not go on with {path}.")
    reported = []
    with receiver, suppress(EOFError):
        while True:
            reported += receiver.recv()
    return reported, child.exitcode < 0


def check(path, acknowledged):
    """Count the faults in a file. Rewards are continuous, so no two are equal."""
    told = Campaign.open(path).pull_table().query("status == 'told'")
    stored = Counter(zip(told["arm"], told["reward"], strict=True))
    with closing(sqlite3.connect(path)) as connection:
        (integrity,) = connection.execute("PRAGMA integrity_check").fetchone()
    return Counter(
        lost=sum(reward not in stored for reward in acknowledged),
        counted_twice=stored.total() - len(stored),
        damaged=int(integrity != "ok"),
    )


def ending(path):
    """All that a campaign did and concluded, without its random code."""
    campaign = Campaign.open(path)
    found = campaign.identifier
    pulls = campaign.pull_table().drop(columns="pull")
    return pulls.to_csv(), found.summary().to_csv(), found.guarantee_, found.done_


def crash_campaign(folder, method, work, n_kills, seed):
    """Kill one campaign up to `n_kills` times, let it finish, and count what befell."""
    options = METHODS[method] | {"noise": 1, "max_pulls": 200, "random_state": seed}
    identifier, rng = getattr(skpure, method)(**options), np.random.default_rng(seed)
    calm, path = folder / "calm.db", folder / "killed.db"
    for file in (calm, path):
        Campaign.create(file, identifier, X)
    start = time.perf_counter()
    work(calm, lambda rewards: None)
    lifetime = (time.perf_counter() - start) / 3
    counts, acknowledged = Counter(campaigns=1), []
    while counts["kills"] < n_kills:
        reported, was_killed = kill_after(rng.uniform(0, lifetime), work, path)
        acknowledged += reported
        if not was_killed:
            break
        counts.update(kills=1, in_a_write=int(Path(f"{path}-journal").exists()))
        counts.update(check(path, acknowledged))
    work(path, acknowledged.extend)
    counts.update(check(path, acknowledged))
    counts.update(
        acknowledged=len(acknowledged),
        unfinished=int(not Campaign.open(path).identifier.done_),
        ended_otherwise=int(
            work is work_through_plates and ending(path) != ending(calm)
        ),
    )
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--quick", action="store_true", help="only 5 kills")
    args = parser.parse_args()
    n_kills = 5 if args.quick else args.kills
    cases = itertools.product(METHODS, [work_through_plates, run_an_oracle])
    counts = Counter()
    for seed, (method, work) in enumerate(itertools.cycle(cases)):
        if counts["kills"] >= n_kills:
            break
        with tempfile.TemporaryDirectory() as folder:
            left = n_kills - counts["kills"]
            counts.update(crash_campaign(Path(folder), method, work, left, seed))
    print(pd.Series(counts).to_string())


if __name__ == "__main__":
    main()
