"""Low-rank features of a few kernels, none of which depends on the units of X."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skpure._typing import FloatArray, IntArray, Matrix

# RBF kernels are exp(-rate * distance² / median distance²). Rate 0 stands for
# their limit, the linear kernel.
RATES = (0.0, 0.5, 2.0, 8.0)
_BLOCK_ROWS = 1024


def evenly_spaced(items: IntArray, size: int) -> IntArray:
    """Return at most `size` of `items`, spread from the first to the last."""
    size = min(max(size, 0), len(items))
    return items[np.linspace(0, len(items) - 1, size).astype(np.intp)]


class Geometry:
    """The centre and scale of a pool of arms, read from a sample of its rows."""

    def __init__(self, sample: Matrix) -> None:
        self.centre = np.asarray(sample.mean(axis=0, dtype=float)).ravel()
        products, norms = self.products(sample, sample)
        distances = norms[:, None] + norms - 2 * products
        # Rounding in the products leaves equal rows a little apart.
        size = float(self.centre @ self.centre)
        rounding = (
            1e-10 * norms.max() + (1e-12 if sparse.issparse(sample) else 1e-26) * size
        )
        apart = distances[distances > rounding]
        self.is_point = not apart.size
        self.median = 1.0 if self.is_point else float(np.median(apart))
        # What each kernel is divided by, so that functions drawn from it vary
        # across the pool with variance one.
        self.spreads = np.ones(len(RATES))
        if not self.is_point:
            kernels = (
                self.kernel(k, products, norms, norms) for k in range(len(RATES))
            )
            self.spreads = np.array(
                [gram.diagonal().mean() - gram.mean() for gram in kernels]
            )

    def products(self, rows: Matrix, others: Matrix) -> tuple[FloatArray, FloatArray]:
        """Return centred inner products, and the centred squared norms of `rows`."""
        if sparse.issparse(rows) and sparse.issparse(others):
            rows, others = rows.astype(float), others.astype(float)
            if others.shape[1] <= 4096:
                products = rows @ np.ascontiguousarray(others.toarray().T)
            else:
                products = safe_sparse_dot(rows, others.T, dense_output=True)
            along, size = rows @ self.centre, self.centre @ self.centre
            products -= along[:, None]
            products -= others @ self.centre - size
            return products, row_norms(rows, squared=True) - 2 * along + size
        rows, others = (
            (part.toarray() if sparse.issparse(part) else part) - self.centre
            for part in (rows, others)
        )
        return rows @ others.T, row_norms(rows, squared=True)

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
            return products / (self.median * self.spreads[index])
        rate = RATES[index] / self.median
        exponent = products * (2 * rate)
        exponent -= (rate * norms + np.log(self.spreads[index]))[:, None]
        exponent -= rate * other_norms
        return np.exp(exponent, out=exponent)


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
            variance = (
                1.0 if RATES[k] else norms / geometry.median
            ) / geometry.spreads[k]
            residual = np.maximum(variance - row_norms(values, squared=True), 0)
            result.append(
                KernelFeatures(
                    values, np.ones(len(norms)) if geometry.is_point else residual
                )
            )
        return result

    def evaluate(self, rows: Matrix, weights: dict[int, FloatArray]) -> FloatArray:
        """Return the sum over kernels of features times weights, block by block."""
        duals = {k: self._projections[k] @ w for k, w in weights.items()}
        total = np.zeros(rows.shape[0])
        for start in range(0, len(total), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products, norms = self._geometry.products(rows[block], self._landmarks)
            for k, dual in duals.items():
                total[block] += (
                    self._geometry.kernel(k, products, norms, self._norms) @ dual
                )
        return total


def _leading_projection(gram: FloatArray, max_rank: int) -> FloatArray:
    """Map kernel values to leading components, never splitting tied eigenvalues."""
    values, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    floor = 1e-7 * max(values[-1], 0)
    if len(values) > max_rank:
        floor = max(floor, values[-max_rank - 1] * (1 + 1e-6))
    keep = values > floor
    return vectors[:, keep] / np.sqrt(values[keep])
