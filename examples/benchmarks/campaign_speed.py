"""Time a campaign's steps on a long history, on a large pool, and with many workers.

Each step opens the file afresh, as a command does. Imports are not counted.
"""

import os
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import results
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import skpure
from skpure import ActionElimination, BayesianIdentifier, Campaign
from skpure.oracles import GaussianOracle, Oracle


def status(campaign):
    found = campaign.identifier
    leaders = found.summary().head(10)
    return campaign.arm_table(leaders.index), str(found.guarantee_), campaign.pending()


def time_steps(path, oracle, n_plates, clock):
    """The slowest time of each step, over some plates of 96."""
    slowest = dict.fromkeys(["open", "ask", "tell", "status"], 0.0)

    def timed(step, action):
        start = clock()
        with Campaign.open(path) as campaign:
            result = action(campaign)
        slowest[step] = max(slowest[step], clock() - start)
        return result

    for _ in range(n_plates):
        campaign = timed("open", lambda campaign: campaign)
        plate = timed("ask", lambda campaign: campaign.ask_table(96))
        assert len(plate), "the run must still be going"
        plate["reward"] = oracle(Campaign.open(path).arms_of(plate["pull"]))
        timed("tell", lambda campaign, plate=plate: campaign.tell_table(plate))
        timed("status", status)
    return slowest | {
        "rewards": campaign.identifier.n_pulls_,
        "MB": path.stat().st_size / 1e6,
    }


def long_history(path, identifier, n_rewards, plate_size, clock):
    """400 arms, with an ε so small that the run is far from done."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 20))
    oracle = GaussianOracle(X @ rng.normal(size=20) / 1000, noise=1, random_state=0)
    campaign = Campaign.create(path, identifier, X)
    while (left := n_rewards - 96 - campaign.identifier.n_pulls_) > 0:
        arms = campaign.ask(min(plate_size, left))
        assert len(arms), "the run must still be going"
        campaign.tell(arms, oracle(arms))
    # The costly steps close a round and open one, so go to this round's last plate.
    if not isinstance(identifier, BayesianIdentifier):
        arms = campaign.ask()[:-96]
        campaign.tell(arms, oracle(arms))
        campaign.cancel(campaign.pending_table()["pull"])
    campaign.set_budget(None)
    return time_steps(path, oracle, 3, clock)


def large_pool(path, n_arms, clock):
    """Sequences of four letters, one-hot encoded, with their table."""
    rng = np.random.default_rng(0)
    sites = np.transpose(np.unravel_index(rng.permutation(20**4)[:n_arms], [20] * 4))
    table = pd.DataFrame(np.array(list("ACDEFGHIKLMNPQRSTVWY"))[sites]).add_prefix(
        "site"
    )
    means = rng.normal(size=(4, 20))[np.arange(4), sites].sum(axis=1)
    finder = BayesianIdentifier(noise=2, max_pulls=1000, random_state=0)
    start = clock()
    Campaign.create(path, make_pipeline(OneHotEncoder(), finder), table)
    created = {"create": clock() - start}
    return time_steps(path, GaussianOracle(means, 2, 0), 5, clock) | created


def sleep_and_measure(arm):
    time.sleep(0.05)
    return arm


def workers(path, backend, n_jobs, n_pulls):
    """Seconds for a round of pulls that sleep 50 ms, each saved as it arrives."""
    oracle = Oracle(sleep_and_measure, n_pulls, vectorized=False, n_jobs=n_jobs)
    campaign = Campaign.create(path, ActionElimination(noise=0), np.ones((n_pulls, 1)))
    with joblib.parallel_config(backend=backend):
        # Until every worker has started and imported skpure, which is paid for once.
        started = set()
        probe = Oracle(identify, 1, vectorized=False, n_jobs=n_jobs)
        while backend == "loky" and len(started) < n_jobs:
            started.update(probe([0] * 4 * n_jobs))
        start = time.perf_counter()
        campaign.run(oracle)
    return time.perf_counter() - start


def identify(arm):
    time.sleep(0.05)
    return os.getpid()


def describe(label, measured):
    print(", ".join(f"{key}: {value:,.2f}" for key, value in measured.items()))
    steps = ("ask", "tell", "status")
    return {"Campaign": label} | {step: f"{measured[step]:.2f}" for step in steps}


def measure(folder, args):
    clock = time.process_time if args.cpu else time.perf_counter
    n_rewards, n_arms, n_pulls = (
        (1000, 2000, 16) if args.quick else (100_000, 150_000, 240)
    )
    if "history" in args.only:
        options = {"epsilon": 1e-3, "noise": 1, "random_state": 0}
        plate = args.history_plate or n_rewards // 20
        for finder in (
            BayesianIdentifier(**options),
            skpure.CertifiedIdentifier(**options),
            skpure.AdaptiveElimination(C=1, max_pulls=n_rewards, **options),
        ):
            method = type(finder).__name__
            measured = long_history(folder / method, finder, n_rewards, plate, clock)
            yield describe(f"{method}, 400 arms", measured)
    if "pool" in args.only:
        measured = large_pool(folder / "pool", n_arms, clock)
        yield describe(f"BayesianIdentifier, {n_arms:,} arms", measured)
    if "workers" in args.only:
        ways = {"one worker": ("sequential", 1), "8 threads": ("threading", 8)}
        ways |= {} if args.quick else {"8 processes": ("loky", 8)}
        times = ", ".join(
            f"{workers(folder / backend, backend, n_jobs, n_pulls):.1f} s with {way}"
            for way, (backend, n_jobs) in ways.items()
        )
        yield f"{n_pulls} pulls of 50 ms, each saved as it arrives, took {times}."


def main():
    parser = results.parser(__doc__, "small sizes")
    parts = ["history", "pool", "workers"]
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time of steps, not wall"
    )
    parser.add_argument(
        "--history-plate", type=int, help="pulls an ask while the history is made"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results.publish("campaign_speed", measure(Path(folder), args), args.save, 1)


if __name__ == "__main__":
    main()
