"""Time, peak memory and residual of the embeddings on large pools.

Each job runs in a process of its own, whose whole peak is reported.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import results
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
    began = time.process_time()
    embedding.set_params(random_state=0).fit_transform(X)
    return {
        "Pool": problem,
        "Embedding": kernel or "SVD",
        "Components": f"{embedding.n_components_:,}",
        "Residual": f"{embedding.residual_:.2f}",
        "CPU s": f"{time.process_time() - began:.1f}",
        "Peak MB": f"{peak_megabytes():,.0f}",
    }


def main():
    args = results.parser(__doc__, "small pools only", data=True).parse_args()
    jobs = QUICK if args.quick else SYNTHETIC + (REAL if args.data else [])
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = (pool.submit(measure, *job, args.data).result() for job in jobs)
        results.publish("embedding_cost", rows, args.save, 1)


if __name__ == "__main__":
    main()
