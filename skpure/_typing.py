"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]

# A dense array, a sparse matrix or a DataFrame: whatever scikit-learn takes as X.
Matrix: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
