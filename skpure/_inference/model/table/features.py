"""The columns by which arms with similar features do alike, and fail alike."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skpure._distances import fixed_sample
from skpure._inference.model.kernel_basis import Geometry, KernelBasis
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray, Matrix

# These bound the work. Each case has a term for each loading, so more cases get fewer.
_N_LANDMARKS, _RANK = 500, 48
_MAX_LOADINGS, _MAX_CASE_TERMS = 16, 1000


class ArmColumns(NamedTuple):
    """A row for each arm. The first column of both arrays is constant."""

    trend: FloatArray  # predicts an arm's effect
    kinds: IntArray  # of the trend's columns: 0 constant, 1 linear, 2 curved
    loadings: FloatArray  # how an arm responds to a case


class TableFeatures:
    """Turns rows of features like `Z` into the model's columns."""

    def __init__(self, Z: Matrix, n_cases: int) -> None:
        self._n_loadings = min(_MAX_LOADINGS, _MAX_CASE_TERMS // n_cases)
        Z = sparse.csr_array(Z, dtype=float) if sparse.issparse(Z) else np.asarray(Z)
        landmarks = Z[fixed_sample(np.arange(Z.shape[0]), _N_LANDMARKS)]
        geometry, self._basis = Geometry(landmarks), None
        if _tells_arms_apart(geometry, landmarks):
            self._basis = KernelBasis(geometry, landmarks, _RANK)
        self.of_arms = self.of(Z)

    def of(self, rows: Matrix) -> ArmColumns:
        """Return the columns of arms with these features."""
        constant = np.ones((rows.shape[0], 1))
        if self._basis is None:
            return ArmColumns(constant, np.zeros(1, np.intp), constant)
        parts = [
            self._basis.features(rows[block])[:2]
            for block in row_blocks(rows.shape[0], _N_LANDMARKS)
        ]
        linear, curved = (np.vstack([p[k].values for p in parts]) for k in (0, 1))
        # Leading components come last. The first is nearly constant.
        loadings = curved[:, ::-1][:, 1 : 1 + self._n_loadings]
        kinds = np.repeat([0, 1, 2], [1, linear.shape[1], curved.shape[1]])
        return ArmColumns(
            np.hstack([constant, linear, curved]), kinds, np.c_[constant, loadings]
        )


def _tells_arms_apart(geometry: Geometry, rows: Matrix) -> bool:
    """Whether some pairs of arms are closer than others, as in ``np.eye`` none are."""
    products, norms = geometry.products(rows, rows)
    distances = (norms[:, None] + norms - 2 * products)[np.triu_indices(len(norms), 1)]
    return not geometry.is_point and bool(np.ptp(distances) > 1e-6)
