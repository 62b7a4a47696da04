"""The paper's problem of finding a 7 among images of digits."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.datasets import load_digits
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from skpure._typing import FloatArray, Seed
from skpure._validation import check_count, draw_entropy
from skpure.oracles import GaussianOracle

_MEAN_OF_DIGIT = np.array([0.5, 0.8, 0.8, 0.5, 0.5, 0.5, 0.5, 1.0, 0.5, 0.8])


def make_digit_problem(
    images: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    *,
    n_per_digit: int = 20,
    noise: float = 1.0,
    random_state: Seed = None,
) -> tuple[FloatArray, GaussianOracle]:
    """Images as arms: a 7 has mean 1; a 1, 2 or 9 has 0.8; the others have 0.5.

    Parameters
    ----------
    images : array-like of shape (n_images, ...) or None, default=None
        Images, which are flattened but not rescaled. None takes the 8 by 8 digits
        that ship with scikit-learn, with pixels scaled to [0, 1].
    labels : array-like of shape (n_images,) or None, default=None
        The digit that each image shows, as a number or as text.
    n_per_digit : int, default=20
        How many images of each digit to draw.
    noise : float, default=1.0
        The standard deviation of one pull.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the draw, its order and the oracle.

    Returns
    -------
    X : ndarray of shape (n_arms, n_pixels)
        The arms.
    oracle : GaussianOracle
        Their rewards.

    Examples
    --------
    >>> X, oracle = make_digit_problem(random_state=0)
    >>> X.shape, int((oracle.means == 1).sum())
    ((200, 64), 20)
    """
    if (images is None) != (labels is None):
        raise ValueError("Give both images and labels, or neither.")
    if images is None:
        bundled = load_digits()
        images, labels = bundled.data / 16, bundled.target
    pixels = check_array(images, allow_nd=True, dtype=np.float64, input_name="images")
    digits = column_or_1d(labels).astype(float)
    check_consistent_length(pixels, digits)
    if (strange := np.setdiff1d(digits, np.arange(10))).size:
        raise ValueError(f"labels must be digits from 0 to 9; got {strange[0]:g}.")
    n_per_digit = check_count(n_per_digit, "n_per_digit")

    rng = np.random.default_rng(draw_entropy(random_state))
    drawn = []
    for digit in np.unique(digits):
        rows = np.flatnonzero(digits == digit)
        if len(rows) < n_per_digit:
            raise ValueError(
                f"n_per_digit={n_per_digit}, but only {len(rows)} show {digit:g}."
            )
        drawn.append(rng.choice(rows, n_per_digit, replace=False))
    rows = rng.permutation(np.concatenate(drawn))
    oracle = GaussianOracle(_MEAN_OF_DIGIT[digits[rows].astype(int)], noise, rng)
    return pixels[rows].reshape(len(rows), -1), oracle
