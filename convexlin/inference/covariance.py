"""The variances of the coefficients: the diagonal of ``H⁻¹``, or of the sandwich ``H⁻¹(Σ gᵢgᵢᵀ)H⁻¹``.

Both are formed in a basis of the columns that is close to orthonormal, so that they lose no digits to the columns'
units or to their near dependence. Under softmax the first class's scores are held at 0, which makes ``H`` regular.
"""

from __future__ import annotations

import numpy as np
import scipy.linalg

from convexlin.data.span import Span
from convexlin.linalg import EPS, Array
from convexlin.linalg.curvature import Curvature
from convexlin.model import Problem
from convexlin.validation import refuse


def variances(problem: Problem, span: Span, curvature: Curvature, slopes: Array | None, contrasts: Array) -> Array:
    """A row for each column and for ``b``, and a column for each of the ``contrasts`` between a sample's scores.

    With the samples' weighted ``slopes``, they are the sandwich's. NaN marks an undetermined coefficient.
    """
    estimated = slice(1 if problem.score_shape else 0, None)
    try:
        factor = np.linalg.cholesky(_information(problem, span.basis, curvature))
    except np.linalg.LinAlgError as error:
        raise refuse("problem", "has an information matrix that is singular to rounding") from error
    meat = None if slopes is None else _squares(problem, span.basis, slopes.reshape(len(slopes), -1)[:, estimated])

    directions = _uncentred(span.basis, problem)
    columns = []
    for contrast in contrasts[:, estimated]:
        root = scipy.linalg.solve_triangular(factor, np.kron(contrast, directions).T, lower=True)
        if meat is None:
            columns.append((root**2).sum(axis=0))
        else:
            influence = scipy.linalg.solve_triangular(factor, root, lower=True, trans="T")
            columns.append((influence * (meat @ influence)).sum(axis=0))
    return np.where(aliased(problem, span)[:, None], np.nan, np.maximum(np.column_stack(columns), 0))


def _information(problem: Problem, basis: Array, curvature: Curvature) -> Array:
    """``H``, with a block for each pair of estimated scores."""
    if curvature.coupling is None:
        return _squares(problem, basis, np.sqrt(curvature.diagonal)[:, None])
    information = -_squares(problem, basis, curvature.coupling[:, 1:])
    size = basis.shape[1]
    for k, diagonal in enumerate(curvature.diagonal.T[1:]):
        own = slice(k * size, (k + 1) * size)
        information[own, own] = _squares(problem, basis, np.sqrt(diagonal)[:, None])
    return information


def _squares(problem: Problem, basis: Array, factors: Array) -> Array:
    """``Σ vᵢvᵢᵀ``, where ``vᵢ`` is the Kronecker product of row ``i`` of ``factors`` and of ``X̃·basis``."""
    size = basis.shape[1] * factors.shape[1]
    total = np.zeros((size, size))
    for start, stop in problem.rows.blocks(0, problem.rows.n, size):
        rows = problem.rows.take(slice(start, stop)).scores(basis)
        block = (factors[start:stop, :, None] * rows[:, None, :]).reshape(stop - start, size)
        total += block.T @ block
    return total


def _uncentred(directions: Array, problem: Problem) -> Array:
    """Directions of ``z`` as directions of the user's ``w`` and ``b``."""
    return np.vstack([directions[:-1], directions[-1] - problem.centre @ directions[:-1]])


def aliased(problem: Problem, span: Span) -> Array:
    """The coefficients that move along a direction which changes no score, by more than rounding explains."""
    lengths = np.sqrt(span.gram.diagonal())
    lengths[:-1] += np.abs(problem.centre) * lengths[-1]
    score_rounding = 64 * EPS * (lengths @ np.abs(span.null))
    sensitivity = np.linalg.norm(_uncentred(span.basis, problem), axis=1)
    return np.asarray((np.abs(_uncentred(span.null, problem)) > np.outer(sensitivity, score_rounding)).any(axis=1))
