"""Time runs against a slow, flaky local server, with one call in flight and with 32.

Times are wall seconds, nearly all of them spent waiting, so the runs go side by side.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
from flaky_server import fetch, fetch_async, serve

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure.oracles import Oracle

MEANS = np.linspace(0, 1, 30) ** 2
CLIENTS = {"async def": fetch_async, "threads": fetch}
RUNS = {
    "to a stop": partial(BayesianIdentifier, epsilon=0.2),
    "budget": partial(CertifiedIdentifier, epsilon=0.01, max_pulls=960),
}


def time_run(name, client, n_jobs, latency, seed):
    """Return the seconds and the pulls of a campaign that saves every reward."""
    with (
        serve(MEANS, latency, p_refuse=0.1, p_drop=0.03) as service,
        tempfile.TemporaryDirectory() as folder,
        joblib.parallel_config(backend="threading"),
    ):
        oracle = Oracle(
            partial(CLIENTS[client], service.port),
            len(MEANS),
            vectorized=False,
            n_jobs=n_jobs,
            on_failure="retry",
            max_retries=10,
        )
        finder = RUNS[name](noise=1, random_state=seed)
        campaign = Campaign.create(Path(folder, "c.db"), finder, np.eye(len(MEANS)))
        start = time.perf_counter()
        campaign.run(oracle)
        return time.perf_counter() - start, campaign.identifier.n_pulls_


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds a call")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a quick server, one run")
    args = parser.parse_args()
    if args.quick:
        args.latency, args.runs = 0.001, 1

    def measure(name, client, n_jobs):
        one = partial(time_run, name, client, n_jobs, args.latency)
        return np.mean([one(seed) for seed in range(args.runs)], axis=0)

    quick = {key: measure(*key, 32) for key in product(RUNS, CLIENTS)}
    slow_run = partial(time_run, client="async def", n_jobs=1, latency=args.latency)
    with ThreadPoolExecutor(len(RUNS) * args.runs) as pool:
        slow = {
            name: [pool.submit(slow_run, name, seed=seed) for seed in range(args.runs)]
            for name in RUNS
        }
    print("run       client     in flight  pulls  seconds  speed-up")
    for name, futures in slow.items():
        base, n_pulls = np.mean([future.result() for future in futures], axis=0)
        print(f"{name:10}{'async def':11}{1:>9}{n_pulls:>7.0f}{base:>9.1f}")
        for client in CLIENTS:
            seconds, n_pulls = quick[name, client]
            print(
                f"{name:10}{client:11}{32:>9}{n_pulls:>7.0f}{seconds:>9.1f}"
                f"{base / seconds:>10.1f}"
            )


if __name__ == "__main__":
    main()
