"""Factorisations of positive semidefinite matrices, and conjugate gradients where none is affordable."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrs

from convexlin.linalg import TINY, Array, inner, lapack


class Cholesky:
    """Solves with a semidefinite matrix, of which only the lower triangle is read.

    If rounding leaves it indefinite, its diagonal is raised by the relative amount ``damping``.
    """

    def __init__(self, matrix: Array, damping: float = 0.0) -> None:
        self.damping = damping
        while True:
            damped = matrix
            if self.damping:
                damped, diagonal = matrix.copy(), matrix.diagonal()
                floor = max(float(diagonal.max()), TINY**0.5)
                damped.flat[:: len(matrix) + 1] += self.damping * np.where(diagonal > 0, diagonal, floor)
            self.upper, failed = lapack.cholesky(damped, overwrite=bool(self.damping))
            if not failed:
                return
            if self.damping > 1e4:
                raise FloatingPointError("a matrix could not be factored")
            self.damping = max(100 * self.damping, 1e-14)

    def solve(self, right: Array) -> Array:
        solution: Array = dpotrs(self.upper, right)[0]
        return solution

    def inverse_root(self) -> Array:
        """``T`` such that ``TTᵀ`` is the matrix's inverse."""
        return lapack.triangular_inverse(self.upper)


def gram_factor(K: Array) -> Array:
    """``F`` with ``FFᵀ = K`` to rounding and as few columns as that needs, by pivoted Cholesky."""
    upper, order = lapack.pivoted_cholesky(K)
    factor = np.zeros((len(K), max(len(upper), 1)))
    factor[order, : len(upper)] = upper.T
    return factor


def double_centred(K: Array) -> Array:
    """The Gram matrix of the same points moved to their mean. It equals ``K`` on ``1ᵀv = 0``."""
    means = K.mean(axis=0)
    centred: Array = K - means
    centred -= (means - means.mean())[:, None]
    return centred


def conjugate_gradients(
    times: Callable[[Array], Array],
    right: Array,
    precondition: Callable[[Array], Array],
    accuracy: float,
    limit: int,
    remembered: int = 0,
) -> tuple[Array, int]:
    """Solve ``times(x) = right`` to a relative ``accuracy``; also return the number of products taken.

    Rounding brings back the strongest directions again and again, so the first residuals are ``remembered``, and
    later ones kept orthogonal to them.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = preconditioned = precondition(residual)
    size = inner(residual, direction)
    goal, count, past = accuracy**2 * size, 0, np.empty((2, min(remembered, limit), right.size))
    while size > goal and count < limit:
        if count < remembered:
            past[0, count], past[1, count] = residual.ravel(), preconditioned.ravel() / size
        product = times(direction)
        curvature, count = inner(direction, product), count + 1
        if not curvature > 0:
            return (solution if count > 1 else direction), count
        solution += size / curvature * direction
        residual -= size / curvature * product
        if remembered and count > 3:
            residual -= (past[1, :count] @ residual.ravel() @ past[0, :count]).reshape(right.shape)
        preconditioned = precondition(residual)
        size, previous = inner(residual, preconditioned), size
        direction *= size / previous
        direction += preconditioned
    return solution, count
