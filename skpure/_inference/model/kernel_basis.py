"""Low-rank features of a few kernels, none of which depends on the units of X."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skpure._distances import median_distance, rbf_kernel, squared_distances
from skpure._rows import dense
from skpure._typing import FloatArray, Matrix

# RBF kernels are exp(-rate * distance² / median distance²). Rate 0 stands for
# their limit, the linear kernel.
RATES = (0.0, 0.5, 2.0, 8.0)
_BLOCK_ROWS = 1024
_MAX_DENSE_COLUMNS = 4096


class Geometry:
    """The centre and scale of a pool of arms, read from a sample of its rows."""

    def __init__(self, sample: Matrix) -> None:
        self._centre = np.asarray(sample.mean(axis=0, dtype=float)).ravel()
        self._median = 1.0
        products, norms = self.products(sample, sample)
        distances = squared_distances(products, norms, norms)
        # Rounding leaves equal rows a little apart, more so if centring is implicit.
        precision = 1e-12 if sparse.issparse(sample) else 1e-26
        rounding = 1e-10 * norms.max() + precision * (self._centre @ self._centre)
        apart = distances[distances > rounding]
        self.is_point = not apart.size
        self._median = median_distance(apart)
        # How many kernels still link an arm to its nearest neighbours.
        nearest = apart.min() / self._median if apart.size else 0.0
        self.n_linking = max(2, sum(rate * nearest < 1.5 for rate in RATES))
        # What each kernel is divided by, so that functions drawn from it vary
        # across the pool with variance one.
        self.spreads = np.ones(len(RATES))
        if not self.is_point:
            products, norms = products / self._median, norms / self._median
            grams = (self.kernel(k, products, norms, norms) for k in range(len(RATES)))
            self.spreads = np.array([g.diagonal().mean() - g.mean() for g in grams])

    def products(self, rows: Matrix, others: Matrix) -> tuple[FloatArray, FloatArray]:
        """Return centred inner products, and the centred squared norms of `rows`.

        Both are in units of the median squared distance. Sparse rows stay sparse.
        """
        centre = self._centre
        if sparse.issparse(rows) and sparse.issparse(others):
            if others.shape[1] <= _MAX_DENSE_COLUMNS:
                products = rows @ np.ascontiguousarray((others.toarray() - centre).T)
                products -= others @ centre - centre @ centre
            else:
                products = safe_sparse_dot(rows, others.T, dense_output=True)
                products -= (rows @ centre)[:, None] + (
                    others @ centre - centre @ centre
                )
            norms = (
                row_norms(rows, squared=True) - 2 * (rows @ centre) + centre @ centre
            )
        else:
            rows, others = dense(rows) - centre, dense(others) - centre
            products, norms = rows @ others.T, row_norms(rows, squared=True)
        products /= self._median
        return products, norms / self._median

    def kernel(
        self,
        index: int,
        products: FloatArray,
        norms: FloatArray,
        other_norms: FloatArray,
    ) -> FloatArray:
        """Return one kernel's values from the output of `products`."""
        if self.is_point:
            return np.zeros_like(products)
        if not RATES[index]:
            return products / self.spreads[index]
        return (
            rbf_kernel(squared_distances(products, norms, other_norms), RATES[index])
            / self.spreads[index]
        )


@dataclass(frozen=True)
class KernelFeatures:
    """A kernel on some arms, as ``values @ values.T + diag(residual)``."""

    values: FloatArray
    residual: FloatArray


class KernelBasis:
    """Nyström features of every kernel, from one set of landmark rows."""

    def __init__(self, geometry: Geometry, landmarks: Matrix, max_rank: int) -> None:
        self._geometry, self._landmarks = geometry, landmarks
        products, self._norms = geometry.products(landmarks, landmarks)
        self._projections = [
            _leading_projection(
                geometry.kernel(k, products, self._norms, self._norms), max_rank
            )
            for k in range(len(RATES))
        ]

    def features(self, rows: Matrix) -> list[KernelFeatures]:
        """Return the features of `rows`, one entry a kernel."""
        geometry, result = self._geometry, []
        products, norms = geometry.products(rows, self._landmarks)
        for k, projection in enumerate(self._projections):
            values = geometry.kernel(k, products, norms, self._norms) @ projection
            variance = (1.0 if RATES[k] else norms) / geometry.spreads[k]
            residual = np.maximum(variance - row_norms(values, squared=True), 0)
            result.append(
                KernelFeatures(
                    values, np.ones(len(norms)) if geometry.is_point else residual
                )
            )
        return result

    def evaluate(
        self, rows: Matrix, weights: dict[int, FloatArray], dtype: type = np.float64
    ) -> FloatArray:
        """Return the sum over kernels of features times weights, block by block.

        Exponentials are four times as fast with a `dtype` of single precision.
        """
        geometry = self._geometry
        duals = {
            k: self._projections[k] @ w / geometry.spreads[k]
            for k, w in weights.items()
        }
        total = np.zeros(rows.shape[0])
        for start in range(0, len(total), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products, norms = geometry.products(rows[block], self._landmarks)
            if 0 in duals:
                total[block] += products @ duals[0]
            distances: FloatArray = squared_distances(
                products, norms, self._norms
            ).astype(dtype)
            for k in duals.keys() - {0}:
                total[block] += rbf_kernel(distances, RATES[k]) @ duals[k].astype(dtype)
        return total


def _leading_projection(gram: FloatArray, max_rank: int) -> FloatArray:
    """Map kernel values to leading components, never splitting tied eigenvalues."""
    values, vectors = np.linalg.eigh(gram)
    floor = 1e-7 * max(values[-1], 0)
    if len(values) > max_rank:
        floor = max(floor, values[-max_rank - 1] * (1 + 1e-6))
    keep = values > floor
    return vectors[:, keep] / np.sqrt(values[keep])
