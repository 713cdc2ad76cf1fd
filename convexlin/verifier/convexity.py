"""Whether a kernel's Gram matrix is positive semidefinite. If it is not, a zero gap proves nothing."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from convexlin.errors import NotConvexError
from convexlin.linalg import EPS, TINY, Array, inner, norm
from convexlin.linalg.factor import double_centred
from convexlin.problems import MarginProblem, Problem


def require_convex(problem: Problem) -> None:
    """Raise ``NotConvexError`` unless ``vᵀKv ≥ 0`` to rounding; with an intercept, only on ``1ᵀv = 0``."""
    if not isinstance(problem, MarginProblem) or problem.gram is None or problem.gram.convex:
        return
    K = problem.gram.whole()
    # Centring leaves the rounding of the entries as they were, but hides none of a real negative part.
    relevant = double_centred(K) if problem.intercept else K.copy()
    allowance = problem.gram.relative_error * norm(relevant) + 4 * problem.gram.precision * norm(K) + TINY
    relevant.flat[:: len(K) + 1] += allowance
    failed_at = scipy.linalg.lapack.dpotrf(relevant.T, clean=False)[1]
    if failed_at:
        # Any leading block that includes the failed pivot holds a witness; a larger one holds a clearer one.
        size = min(len(K), max(failed_at, 500))
        v = np.zeros(len(K))
        v[:size] = scipy.linalg.eigh(relevant[:size, :size], subset_by_index=(0, 0))[1][:, 0]
        v -= v.mean() * problem.intercept
        _raise_if_negative(problem, K, v / v[np.argmax(np.abs(v) > (1 - 1e-9) * np.abs(v).max())])
    problem.gram.convex = True


def _raise_if_negative(problem: MarginProblem, K: Array, v: Array) -> None:
    value = inner(v, K @ v)
    if value < -EPS * inner(np.abs(v), np.abs(K) @ np.abs(v)):
        raise NotConvexError(
            f"The {type(problem.kernel).__name__} kernel is indefinite on these rows: the witness v has "
            f"v'Kv = {value:.3g} < 0, so the problem is not convex and no answer can be certified. "
            "Use a positive semidefinite kernel, such as RBF.",
            witness=problem.scatter(v),
            value=value,
        )
