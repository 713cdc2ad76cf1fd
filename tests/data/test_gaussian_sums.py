"""The fused Gaussian product equals its slow twin, wherever the rows lie and however they are stored."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from convexlin.data.rows import Rows
from convexlin.kernels import RBF
from convexlin.kernels.tiles import expansion_scores, is_fused


@pytest.mark.parametrize("sparse", [(False, False), (True, True), (False, True), (True, False)])
@pytest.mark.parametrize("shift", [0, 30, 1e9])
@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (33, 129, 5), (200, 300, 20)])
def test_against_distances(n, m, d, shift, sparse):
    rng = np.random.default_rng(n)
    A, B = (rng.standard_normal((count, d)) * (rng.random((count, d)) < 0.6) + shift for count in (n, m))
    coefficients = rng.standard_normal(m)
    left, right = (Rows(scipy.sparse.csr_array(X) if flag else X) for X, flag in zip((A, B), sparse, strict=True))
    assert is_fused(RBF(0.3), right)
    expected = np.exp(-0.3 * cdist(A, B, "sqeuclidean")) @ coefficients
    assert_allclose(expansion_scores(RBF(0.3), left, right, coefficients), expected, rtol=0, atol=1e-13)


def test_a_distant_row_scores_exactly_zero():
    far = Rows(np.array([[40.0], [1e150]]))
    assert expansion_scores(RBF(1), far, Rows(np.zeros((1, 1))), np.ones(1)).tolist() == [0, 0]
