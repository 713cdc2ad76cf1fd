"""Whether a kernel's Gram matrix is positive semidefinite. If it is not, a zero gap proves nothing."""

from __future__ import annotations

import weakref

import numpy as np
import scipy.linalg

from convexlin.errors import NotConvexError
from convexlin.kernels.gram import Gram
from convexlin.linalg import EPS, TINY, Array, inner, lapack, norm
from convexlin.linalg.factor import double_centred
from convexlin.model import Model

_SEARCHED = 500  # rows, among which the clearest witness is sought

#: The matrices that this check has passed. They are immutable, and variants of a problem share one.
_passed: weakref.WeakSet[Gram] = weakref.WeakSet()


def require_convex(problem: Model) -> None:
    """Raise ``NotConvexError`` unless ``vᵀKv ≥ 0`` to rounding; with an intercept, only on ``1ᵀv = 0``."""
    gram = problem.gram
    if gram is None or gram.kernel.known_psd or gram in _passed:
        return
    K = gram.whole()
    # Centring leaves the rounding of the entries as they were, but hides none of a real negative part.
    relevant = double_centred(K) if problem.intercept else K.copy()
    allowance = gram.relative_error * norm(relevant) + 4 * gram.precision * norm(K) + TINY
    relevant.flat[:: len(K) + 1] += allowance
    upper, failed_at = lapack.cholesky(relevant)
    if failed_at:
        v = _negative_direction(relevant, upper, failed_at - 1)
        v -= v.mean() * problem.intercept
        _raise_if_negative(problem, K, v / v[np.argmax(np.abs(v) > (1 - 1e-9) * np.abs(v).max())])
    _passed.add(gram)


def _negative_direction(matrix: Array, upper: Array, pivot: int) -> Array:
    """Any leading block that includes the failed ``pivot`` holds one; ``upper`` factors the block before it."""
    v = np.zeros(len(matrix))
    if pivot < _SEARCHED:
        v[:_SEARCHED] = scipy.linalg.eigh(matrix[:_SEARCHED, :_SEARCHED], subset_by_index=(0, 0))[1][:, 0]
    else:
        v[:pivot] = scipy.linalg.cho_solve((upper[:pivot, :pivot], False), matrix[:pivot, pivot], check_finite=False)
        v[pivot] = -1
    return v


def _raise_if_negative(problem: Model, K: Array, v: Array) -> None:
    value = inner(v, K @ v)
    if value < -EPS * inner(np.abs(v), np.abs(K) @ np.abs(v)):
        raise NotConvexError(
            f"The {type(problem.kernel).__name__} kernel is indefinite on these rows: the witness v has "
            f"v'Kv = {value:.3g} < 0, so the problem is not convex and no answer can be certified. "
            "Use a positive semidefinite kernel, such as RBF.",
            witness=problem.scatter(v),
            value=value,
        )
