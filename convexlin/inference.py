"""The statistical reading of a fit: rank, likelihood and standard errors.

A sample weight counts repeated observations, so the sample size is ``S = Σs``.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array, inner
from convexlin.linalg.span import Span
from convexlin.problems import LeastSquares, Logistic, Point, Problem, Regression
from convexlin.validation import refuse


class StandardErrors(NamedTuple):
    """``b`` is 0 in a model without an intercept."""

    w: Array
    b: float


def rank(problem: Problem) -> int:
    if isinstance(problem, LeastSquares) and problem.is_wide:
        null = problem.row_span.null[:-1]
        spans_ones = not null.size or np.abs(null.sum(axis=0)).max() <= 1e-9 * np.abs(null).max()
        return int(problem.row_span.rank) - int(problem.intercept and spans_ones)
    return int(problem.span.rank) - problem.intercept


def singular_values(problem: LeastSquares) -> Array:
    """Of ``X``, centred if there is an intercept, with each row scaled by the root of its weight."""
    if problem.is_wide:
        X = problem.rows.dense()
        X = X - problem.intercept * problem.terms.weight @ X
        return np.asarray(np.linalg.svdvals(np.sqrt(problem.weight)[:, None] * X))
    # The basis without its intercept is a root of the pseudo-inverse of the centred Gram matrix.
    values, count = np.zeros(min(problem.n_samples, problem.n_features)), rank(problem)
    if count:
        values[:count] = 1 / np.linalg.svdvals(problem.span.shortest().basis[:-1])[:count][::-1]
    return values


def noise_variance(problem: Problem, point: Point, *, unbiased: bool = False) -> float:
    count = float(problem.weight.sum())
    if unbiased:
        _require_plain(problem, "An unbiased noise variance")
        count -= rank(problem) + problem.intercept
        if count <= 0:
            raise refuse("X", "has no more observations than coefficients, so the noise cannot be estimated")
    return inner(problem.weight * point.alpha, point.alpha) / count


def log_likelihood(problem: Problem, point: Point) -> float:
    count = float(problem.weight.sum())
    if isinstance(problem, LeastSquares):
        variance = noise_variance(problem, point)
        return -count / 2 * (math.log(2 * math.pi * variance) + 1) if variance else math.inf
    return -count * problem.terms.value(problem.rows.scores(problem.coefficients(point.w, point.b)))


def _require_plain(problem: Problem, subject: str) -> None:
    if problem.penalty or problem.constraints is not None:
        raise refuse("problem", f"has a penalty or side constraints. {subject} is defined only without them")


def standard_errors(problem: Problem, point: Point) -> StandardErrors:
    """From the inverse of the Fisher information."""
    if not isinstance(problem, LeastSquares | Logistic):
        raise refuse("problem", "must be LeastSquares or Logistic to have standard errors")
    _require_plain(problem, "A standard error")
    if rank(problem) < problem.n_features:
        raise refuse(
            "X",
            f"has rank {rank(problem)} with {problem.n_features} columns, so the coefficients are not identified "
            "and have no standard errors; drop the redundant columns",
        )
    root = _covariance_root(problem, point)
    return StandardErrors(
        np.linalg.norm(root[:-1], axis=1), float(np.linalg.norm(root[-1] - problem.offset @ root[:-1]))
    )


def _covariance_root(problem: Regression, point: Point) -> Array:
    if isinstance(problem, LeastSquares):
        span, factor = problem.span, noise_variance(problem, point, unbiased=True) ** 0.5
        information = problem.weight
    else:
        information = problem.weight * point.alpha * (1 - point.alpha)
        span, factor = Span(problem.rows, information, problem.intercept), 1.0
    # The basis is orthonormal only as far as a Gram matrix could tell; a second pass over the rows mends that.
    gram = np.zeros((span.rank, span.rank))
    for start, stop in problem.rows.blocks(0, problem.rows.n, span.rank):
        block = problem.rows.take(slice(start, stop)).scores(span.basis)
        gram += block.T @ (information[start:stop, None] * block)
    root: Array = factor * np.linalg.solve(np.linalg.cholesky(gram), span.basis.T).T
    return root
