"""What a number for C states: as features for the proof, and in words."""

from typing import Any

from skpure._typing import Matrix
from skpure._warn import warn
from skpure.embeddings._rows import distinct_rows
from skpure.exceptions import TruncationWarning
from skpure.identifiers._audit import vacuous_norm
from skpure.identifiers._clauses import bounded_linear_clause, equal_rows_clauses, twins
from skpure.identifiers._geometry import diameter, most_columns, order_features
from skpure.identifiers._records import Claim
from skpure.identifiers._run import Run

MAX_VALUES = 50_000_000


def linear_features(
    run: Run, embedded: dict[str, Any], C: float, misspecification: float
) -> dict[str, Any]:
    """Dense centred ``points``, one an arm, and the ``slack`` that they leave.

    By Cauchy-Schwarz, whatever was truncated moves no mean by more than C times the
    norm that it took from a row.
    """
    _check_size(embedded["Z"])
    geometry = order_features(embedded["Z"], run.seed(1), C, run.setting.epsilon)[0]
    points, point_of = geometry["points"], geometry["point_of"]
    if (lost := C * geometry["residual"]) > run.setting.epsilon / 2:
        warn(
            f"The features could not be kept whole. The {points.shape[1]:,} "
            f"components that stay may miss a mean by {lost:.3g} at C={C:g}, against "
            f"epsilon={run.setting.epsilon:g}, so the proof may have to pull every "
            "arm. Use fewer features, C=None, or BayesianIdentifier.",
            TruncationWarning,
        )
    residual = embedded["residual"] + geometry["residual"]
    across = diameter(points) + 2 * residual
    return {
        "points": points[point_of],
        "point_of": point_of,
        "misspecification": misspecification,
        "slack": misspecification + C * residual,
        "violation": vacuous_norm(C, across, run.setting.epsilon),
    }


def _check_size(Z: Matrix) -> None:
    n_arms = Z.shape[0]
    room = MAX_VALUES // n_arms
    n_columns = most_columns(Z, len(distinct_rows(Z)[0]))
    if n_columns > room:
        raise ValueError(
            f"With C, arms times dimensions may be at most {MAX_VALUES:,}; got "
            f"{n_arms:,} times {n_columns:,}. Filter the pool, pass embedding="
            f"SVDEmbedding(n_components={room}) or fewer, or use BayesianIdentifier."
        )


def linear_claim(run: Run) -> Claim:
    """The claim of a finished proof, with what it assumes of the features."""
    features, epsilon = run.features, run.setting.epsilon
    linear = bounded_linear_clause(features["C"], features["misspecification"])
    if features["slack"]:
        return Claim(epsilon, (linear,))
    if len(twins(run, run.state.best_arm)) == run.n_allowed:
        doubt = "All rows are equal, so no arms were compared; C=None compares them."
        return Claim(epsilon, (linear,), (doubt,))
    return Claim(epsilon, (linear, *equal_rows_clauses(run)))
