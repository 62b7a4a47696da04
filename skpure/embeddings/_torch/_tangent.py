"""A network's tangent kernel on the rows of a matrix, in blocks of bounded size."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from skpure._typing import FloatArray, IntArray, Matrix
from skpure.embeddings._torch._gradients import FactoredGradients, Gradients

# How many numbers of gradient are held for the rows, and for the columns.
_ROW_ENTRIES = 2**21
_COLUMN_ENTRIES = 2**24
_N_PROBES = 3


class TangentKernel:
    """Inner products of gradients, over `width`, against the rows of `X`.

    `to_inputs` turns some rows of a matrix into what the network takes.
    """

    def __init__(
        self,
        network: nn.Module,
        X: Matrix,
        to_inputs: Callable[[Matrix], FloatArray],
        width: int,
    ) -> None:
        self._X, self._to_inputs, self._width = X, to_inputs, width
        probes = np.linspace(0, X.shape[0] - 1, _N_PROBES).astype(int)
        self._gradients = Gradients(network, to_inputs(X[probes]))
        self._row_size = max(self._gradients.size, X.shape[1])
        self._held: tuple[IntArray, FactoredGradients] | None = None

    def block(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return a block of the Gram matrix of `X`."""
        return self.against(self._X, rows, columns)

    def against(self, Y: Matrix, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return the kernel between some `rows` of `Y` and some rows of `X`."""
        strips = []
        for part in self._split(columns, _COLUMN_ENTRIES):
            # A factorisation asks for the same columns with each block of rows.
            if self._held is None or not np.array_equal(self._held[0], part):
                self._held = part, self._factors(self._X, part)
            blocks = [
                _gram(self._factors(Y, some), self._held[1])
                for some in self._split(rows, _ROW_ENTRIES)
            ]
            strips.append(torch.cat(blocks))
        return self._to_array(torch.cat(strips, dim=1))

    def diagonal(self) -> FloatArray:
        """Return the diagonal of the Gram matrix of `X`."""
        parts = self._split(np.arange(self._X.shape[0]), _ROW_ENTRIES)
        norms = [_squared_norms(self._factors(self._X, rows)) for rows in parts]
        return self._to_array(torch.cat(norms))

    def _split(self, rows: IntArray, n_entries: int) -> Iterator[IntArray]:
        step = max(1, n_entries // self._row_size)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _factors(self, Y: Matrix, rows: IntArray) -> FactoredGradients:
        return self._gradients.factors(self._to_inputs(Y[rows]))

    def _to_array(self, products: Tensor) -> FloatArray:
        if not products.isfinite().all():
            raise ValueError(
                "The network's gradients are NaN or infinite on X. Check the "
                "module's weights, and scale X for it."
            )
        return products.div_(self._width).cpu().numpy()


def _gram(first: FactoredGradients, second: FactoredGradients) -> Tensor:
    total = first[0][0].new_zeros(len(first[0][0]), len(second[0][0]))
    for (left, right), (other_left, other_right) in zip(first, second, strict=True):
        total.addcmul_(left @ other_left.T, right @ other_right.T)
    return total


def _squared_norms(factors: FactoredGradients) -> Tensor:
    parts = [left.square().sum(1) * right.square().sum(1) for left, right in factors]
    return torch.stack(parts).sum(0)
