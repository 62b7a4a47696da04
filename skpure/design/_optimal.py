"""The public entry to the solver: it checks the input, and reports a wide gap."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from skpure._rows import dense
from skpure._typing import FloatArray, IntArray, Matrix
from skpure._validation import check_arms, check_number
from skpure._warn import warn
from skpure.design._solver import LEAST_TOL, Design, solve_design, solve_for_rows

# The solver holds about ten dense copies of Z, and its time grows with the rank cubed.
MAX_ENTRIES = 2 * 10**8
MAX_RANK = 5000


def optimal_design(
    Z: Matrix, targets: ArrayLike | None = None, *, tol: float = 0.01
) -> Design:
    r"""Share out pulls so as to compare the targets as precisely as possible.

    For rewards that are linear in the rows :math:`z` of `Z`, this finds the weights
    :math:`\lambda` that minimise the largest variance of a difference of targets,

    .. math::

        \max_{t, t'} \; (t - t')^\top A(\lambda)^+ (t - t'),
        \qquad A(\lambda) = \sum_z \lambda_z z z^\top.

    See :doc:`/methods/designs` for the method and its limits.

    Parameters
    ----------
    Z : {array-like, sparse matrix} of shape (n_arms, n_features)
        The arms that can be pulled. Columns may be in any units, and dependent. No
        intercept is implied: add a constant column for one.
    targets : array-like, default=None
        What to compare: row indices into `Z`, a boolean mask of its rows, or an
        array of shape (n_targets, n_features) whose rows need not be arms. By
        default, all rows of `Z`.
    tol : float, default=0.01
        Stop once ``value <= (1 + tol) * lower_bound``. At least 1e-6.

    Returns
    -------
    design : Design
        Its `weights` are positive on at most ``d * (d + 1) / 2 + 1`` arms, for `Z`
        of rank ``d``, and those arms span every difference of targets.

    Warns
    -----
    ConvergenceWarning
        If the gap stays above `tol`, as it can with many thousands of targets. Both
        bounds hold all the same.

    See Also
    --------
    round_design : Turn the weights into numbers of pulls.

    Examples
    --------
    To compare doses when the response is a straight line, try only the extremes.

    >>> from skpure.design import optimal_design
    >>> design = optimal_design([[1, dose] for dose in (0, 10, 20, 30)])
    >>> design.weights.round(2)
    array([0.5, 0. , 0. , 0.5])
    >>> round(design.value, 2)
    4.0
    """
    tol = check_number(tol, "tol")
    if tol < LEAST_TOL:
        raise ValueError(f"tol == {tol}, must be >= {LEAST_TOL}.")
    Z = _check_rows(Z, "Z")
    if targets is not None and np.ndim(targets) == 2:
        rows = _check_rows(targets, "targets")
        if rows.shape[1] != Z.shape[1]:
            raise ValueError(
                f"targets has {rows.shape[1]} columns, but Z has {Z.shape[1]}."
            )
        design = solve_for_rows(Z, rows, tol)
    else:
        design = solve_design(Z, _check_indices(targets, len(Z)), tol)
    if design.value > (1 + tol) * design.lower_bound:
        gap = design.value / design.lower_bound - 1
        warn(
            f"The design's value exceeds its lower bound by a share of {gap:.2g}, more "
            f"than tol={tol}. Both bounds hold. Raise tol, or use fewer targets.",
            ConvergenceWarning,
        )
    return design


def _check_rows(rows: Matrix, name: str) -> FloatArray:
    rows = check_array(rows, accept_sparse="csr", dtype=np.float64, input_name=name)
    n_rows, n_columns = rows.shape
    if n_rows * n_columns > MAX_ENTRIES or min(n_rows, n_columns) > MAX_RANK:
        raise ValueError(
            f"{name} is {n_rows:,} by {n_columns:,}, past the limit of {MAX_ENTRIES:,} "
            f"entries and {MAX_RANK:,} on the shorter side. Reduce its columns first, "
            "for example with SVDEmbedding(n_components=100)."
        )
    return dense(rows)


def _check_indices(targets: ArrayLike | None, n_arms: int) -> IntArray:
    if targets is None:
        return np.arange(n_arms)
    indices = np.asarray(targets)
    if indices.dtype == bool:
        if indices.shape != (n_arms,):
            raise ValueError(
                f"targets is a mask of shape {indices.shape}, but Z has {n_arms} rows."
            )
        indices = np.flatnonzero(indices)
    if indices.size == 0:
        raise ValueError("targets selects no row of Z.")
    try:
        return check_arms(indices, n_arms)
    except ValueError as error:
        raise ValueError(f"targets does not index the rows of Z: {error}") from None
