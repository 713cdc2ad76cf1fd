"""Factorisations of positive semidefinite matrices, and conjugate gradients where none is affordable."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrs

from convexlin.linalg import TINY, Array, inner, lapack

_LEAST_DAMPING, _DAMPING_GROWTH, _MOST_DAMPING = 1e-14, 100, 1e4
_PLAIN_STEPS = 3  # of conjugate gradients, before rounding can have cost orthogonality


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
            if self.damping > _MOST_DAMPING:
                raise FloatingPointError("a matrix could not be factored")
            self.damping = max(_DAMPING_GROWTH * self.damping, _LEAST_DAMPING)

    def solve(self, right: Array) -> Array:
        return dpotrs(self.upper, right)[0]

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
    centred = K - means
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
    goal = accuracy**2 * size
    past_residuals, past_preconditioned = np.empty((2, min(remembered, limit), right.size))
    count = 0
    while size > goal and count < limit:
        if count < remembered:
            past_residuals[count] = residual.ravel()
            past_preconditioned[count] = preconditioned.ravel() / size
        product = times(direction)
        count += 1
        curvature = inner(direction, product)
        if not curvature > 0:
            return (solution if count > 1 else direction), count
        solution += size / curvature * direction
        residual -= size / curvature * product
        if remembered and count > _PLAIN_STEPS:
            overlaps = past_preconditioned[:count] @ residual.ravel()
            residual -= (overlaps @ past_residuals[:count]).reshape(right.shape)
        preconditioned = precondition(residual)
        previous = size
        size = inner(residual, preconditioned)
        direction *= size / previous
        direction += preconditioned
    return solution, count
