import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from skpure import _rows
from skpure._rows import distinct_rows

ENTRIES = st.sampled_from([0.0, -0.0, 1.0, -1.0, 1 + 2**-52])


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csr_matrix])
@given(X=arrays(float, array_shapes(min_dims=2, max_dims=2), elements=ENTRIES))
def test_groups_match_a_dictionary_of_tuples(container, X):
    seen = {}
    twins = [seen.setdefault(tuple(row), i) for i, row in enumerate(X.tolist())]
    first, inverse = distinct_rows(container(X))
    assert_array_equal(first, list(seen.values()))
    assert_array_equal(first[inverse], twins)


def test_sparse_storage_does_not_matter_and_is_left_alone():
    # The row (1, 2, 0): plain, unsorted with a stored zero, and with a split entry.
    data, indices = [1, 2, 0, 2, 1, 1, 1, 1], [0, 1, 2, 1, 0, 0, 1, 1]
    X = sparse.csr_array((np.array(data, float), indices, [0, 2, 5, 8]))
    assert_array_equal(distinct_rows(X)[1], [0, 0, 0])
    assert_array_equal(X.data, data)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_hash_collision_merges_no_rows(container, monkeypatch):
    honest, factors = _rows._hash, iter([0, 1])
    monkeypatch.setattr(_rows, "_hash", lambda *args: honest(*args) * next(factors))
    X = container(np.eye(3)[[0, 1, 0, 2]])
    assert_array_equal(distinct_rows(X)[1], [0, 1, 0, 2])


def test_groups_span_blocks(monkeypatch):
    monkeypatch.setattr("skpure._row_blocks.BLOCK_ENTRIES", 1)
    X = np.arange(100)[:, None] % 7
    assert_array_equal(distinct_rows(X)[1], X[:, 0])
