"""Time, peak memory and residual of the embeddings on large pools.

Each job runs in a process of its own, whose whole peak is reported.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

from memory import peak_megabytes
from problems import load

from skpure import MercerEmbedding, SVDEmbedding
from skpure.exceptions import TruncationWarning

# A problem and a kernel, where None stands for SVDEmbedding.
QUICK = [("sphere-500-10", "rbf"), ("sphere-5000-10", "rbf"), ("sphere-5000-10", None)]
SYNTHETIC = [
    ("sphere-3000-10", "rbf"),
    ("sphere-1000000-10", "rbf"),
    ("sphere-1000000-10", None),
]
REAL = [("enamine", "tanimoto"), ("enamine", None), ("gb1", "rbf"), ("gb1", None)]


def measure(problem, kernel, data):
    warnings.simplefilter("ignore", TruncationWarning)
    X = load(problem, data=data).X
    embedding = MercerEmbedding(kernel) if kernel else SVDEmbedding()
    wall, cpu = time.perf_counter(), time.process_time()
    embedding.set_params(random_state=0).fit_transform(X)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return (
        f"{problem:18} {kernel or 'SVD':9} {embedding.n_components_:5} components, "
        f"residual {embedding.residual_:.2f}, {wall:.1f} s ({cpu:.1f} s of CPU), "
        f"{peak_megabytes():.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="folder with enamine and gb1")
    parser.add_argument("--quick", action="store_true", help="small pools only")
    args = parser.parse_args()
    jobs = QUICK if args.quick else SYNTHETIC + (REAL if args.data else [])
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for job in jobs:
            print(pool.submit(measure, *job, args.data).result(), flush=True)


if __name__ == "__main__":
    main()
