"""Time runs against a slow, flaky local server, with one call in flight and with 32.

Times are wall seconds, nearly all of them spent waiting, so the runs go side by side.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import results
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
    parser = results.parser(__doc__, "a quick server, one run")
    parser.add_argument("--latency", type=float, default=0.5, help="seconds a call")
    parser.add_argument("--runs", type=int, default=3)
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
    rows = []
    for name, futures in slow.items():
        alone = np.mean([future.result() for future in futures], axis=0)
        ways = {"1": alone} | {
            f"32, {client}": quick[name, client] for client in CLIENTS
        }
        rows += [
            {
                "Run": name,
                "In flight": way,
                "Pulls": f"{n_pulls:.0f}",
                "Seconds": f"{seconds:.1f}",
                "Speed-up": f"{alone[0] / seconds:.0f}",
            }
            for way, (seconds, n_pulls) in ways.items()
        ]
    results.publish("paid_calls", rows, args.save, args.runs)


if __name__ == "__main__":
    main()
