"""Time the design solver beside Frank–Wolfe, and on large pools.

Times are CPU seconds, the least of a few repeats. Set OMP_NUM_THREADS=1, or idle
BLAS threads are counted too.
"""

import itertools
import time
import tracemalloc
import warnings

import numpy as np
import results
from sklearn.exceptions import ConvergenceWarning

from skpure.design import optimal_design


def sphere(n_arms, dimension):
    Z = np.random.default_rng(0).standard_normal((n_arms, dimension))
    return Z / np.linalg.norm(Z, axis=1, keepdims=True)


def frank_wolfe(Z, goal):
    """Run the paper's solver until its value reaches `goal`; return the steps taken.

    It is given every advantage: it is told the optimum, and so proves nothing; all
    variances come from one matrix product into one buffer; and A is updated in place.
    """
    n_arms, dimension = Z.shape
    information = Z.T @ Z / n_arms
    left, right = np.ones((2, n_arms, dimension + 2))
    right[:, :dimension] = -2 * Z
    variances = np.empty((n_arms, n_arms))
    for step in itertools.count(1):
        solved = Z @ np.linalg.inv(information)
        left[:, :dimension] = solved
        left[:, -2] = right[:, -1] = np.einsum("ij,ij->i", solved, Z)
        np.matmul(left, right.T, out=variances)
        i, j = divmod(variances.argmax(), n_arms)
        if variances[i, j] <= goal:
            return step
        arm = Z[np.abs(Z @ (solved[i] - solved[j])).argmax()]
        information += 2 / (step + 2) * (np.outer(arm, arm) - information)


def timed(repeats, function, *args):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*args)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def race(n_arms, dimension, repeats):
    Z = sphere(n_arms, dimension)
    # An upper bound on the optimum, which can only make Frank–Wolfe's job easier.
    optimum = optimal_design(Z, tol=1e-4).value
    design, ours = timed(repeats, optimal_design, Z)
    steps, theirs = timed(repeats, frank_wolfe, Z, 1.02 * optimum)
    yield (
        f"On {n_arms} unit vectors in {dimension} dimensions, whose optimum is "
        f"{optimum:.2f}, optimal_design proved a design of "
        f"{np.count_nonzero(design.weights)} arms to within 1% in {ours:.3f} s. "
        f"Frank–Wolfe came within 2% in {theirs:.2f} s and {steps:,} steps."
    )


def measure(Z, targets=None):
    with warnings.catch_warnings():
        # The gap is printed.
        warnings.simplefilter("ignore", ConvergenceWarning)
        design, seconds = timed(1, optimal_design, Z, targets)
        tracemalloc.start()
        optimal_design(Z, targets)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    n_targets = len(Z) if targets is None else len(targets)
    return {
        "Arms": f"{len(Z):,}",
        "Columns": f"{Z.shape[1]:,}",
        "Targets": f"{n_targets:,}",
        "Gap": f"{design.value / design.lower_bound - 1:.1%}",
        "Support": f"{np.count_nonzero(design.weights):,}",
        "Peak MB": f"{peak / 1e6:.0f}",
        "CPU s": f"{seconds:.2f}",
    }


def scaling(pool_sizes, shapes):
    for n_arms in pool_sizes:
        Z = np.column_stack([np.ones(n_arms), sphere(n_arms, 10)])
        yield measure(Z)
        yield measure(Z, np.flatnonzero(Z[:, 1] > 0.4))
    for shape in shapes:
        yield measure(sphere(*shape))


def main():
    parser = results.parser(__doc__, "small problems only")
    parser.add_argument("--only", choices=["race", "scaling"], help="run one part")
    args = parser.parse_args()
    if args.quick:
        contest, sizes, shapes = (100, 10, 1), [1000], [(50, 40)]
    else:
        contest, sizes = (500, 20, 5), [10**3, 10**4, 10**5, 10**6]
        shapes = [(200, 150), (200, 200), (1000, 500), (2000, 2000)]
    if args.only != "scaling":
        results.publish("design_race", race(*contest), args.save, contest[-1])
    if args.only != "race":
        results.publish("design_scaling", scaling(sizes, shapes), args.save, 1)


if __name__ == "__main__":
    main()
