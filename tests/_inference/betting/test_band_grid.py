import numpy as np
import pytest

from skpure._inference.betting.band_grid import refine


@pytest.mark.parametrize("outer", [(0.0, 1.0), (-np.inf, np.inf)])
def test_cells_are_few_and_fine_near_the_centre_at_any_scale(outer):
    edges = np.array(outer)
    for centre, finest in [(0.2, 0.01), (0.9, 1e-4), (0.4, 1e-5)]:
        edges = refine(edges, centre, finest, reach=1.0, max_bands=32)
        assert len(edges) <= 33
        assert (edges[0], edges[-1]) == outer
        assert np.diff(edges)[np.searchsorted(edges, centre) - 1] <= 8 * finest
