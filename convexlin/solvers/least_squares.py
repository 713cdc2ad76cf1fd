"""Least squares from the Gram matrix: a direct factorisation, refined in twice the working precision."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from convexlin.linalg import EPS, Array, inner, largest
from convexlin.linalg.span import Span
from convexlin.problems import LeastSquares, Point
from convexlin.solvers import newton
from convexlin.solvers.watch import Watch

WIDEST_RIDGE = 300  # columns; beyond, Newton's method is quicker, since it inverts nothing
_CHEAP_TO_REFINE = 50_000  # entries of X


def candidates(problem: LeastSquares, start: Point | None) -> Iterator[Point]:
    if problem.is_wide and not problem.l2:
        yield _from_the_rows(problem)
        return
    rows, weight = problem.rows, problem.weight
    ridge = problem.l2 * float(weight.sum()) / 2
    span = (
        problem.span
        if not ridge
        else Span(rows, weight, problem.intercept, ridge=ridge, offset=problem.offset, gram=problem.moments)
    )

    def corrected(z: Array, pull: Array) -> tuple[Array, Array]:
        z = span.least_norm(z + span.solve(pull - ridge * np.append(z[:-1], 0)))
        return z, _residual(problem, z)

    z = np.zeros(rows.d + 1) if start is None else problem.coefficients(start.w, start.b)
    z, residual = corrected(z, problem.target_moments if start is None else rows.pull(weight * _residual(problem, z)))
    if rows.stored > _CHEAP_TO_REFINE and span.condition < 1e4:
        if span.condition > 30 * (rows.d + 1) ** 0.5:  # one plain refinement is as accurate as a QR factorisation
            z, residual = corrected(z, rows.pull(weight * residual))
        yield problem.point(z, residual)
    yield problem.point(*_refined(problem, span, ridge, z, residual))


def lasso_candidates(problem: LeastSquares, start: Point | None, tol: float, watch: Watch) -> Iterator[Point]:
    """Where the Gram matrix is cheap, one step on it solves the lasso, unless its rounding calls for Newton's."""
    from convexlin.solvers.sparse_steps import SparseSteps

    steps = SparseSteps(problem, tol, watch)
    if steps.all_at_once and problem.rows.stored > _CHEAP_TO_REFINE:
        z = np.zeros(problem.rows.d + 1) if start is None else problem.coefficients(start.w, start.b)
        pull = (problem.target_moments - problem.moments @ z) * (2 / problem.moments[-1, -1])
        z += steps.step(z, pull, problem.target, 1.0)
        yield (start := problem.point(z, _residual(problem, z)))
    yield from newton.candidates(problem, start, tol, watch)


def _residual(problem: LeastSquares, z: Array) -> Array:
    scores = problem.rows.scores(z)
    return np.subtract(problem.target, scores, out=scores)


def _refined(problem: LeastSquares, span: Span, ridge: float, z: Array, residual: Array) -> tuple[Array, Array]:
    """Björck's refinement: the residual is an unknown too, so that its size does not limit the accuracy."""
    rows, weight, previous = problem.rows, problem.weight, np.inf
    for _ in range(12):
        misfit = rows.exact_misfit(z, problem.target, residual)
        gradient = rows.pull(weight * residual, exact=True) + rows.pull(weight * misfit)
        gradient[:-1] -= ridge * z[:-1]
        step = span.least_norm(span.solve(gradient))
        z, residual = z + step, residual + (misfit - rows.scores(step))
        size = largest(step * problem.column_sizes)
        # The next step would be smaller by the error of the factorisation.
        if (
            size * min(1.0, EPS * span.condition**2 * rows.n**0.5) <= EPS * 1e-3 * largest(z * problem.column_sizes)
            or size > previous / 2
        ):
            break
        previous = size
    return span.least_norm(z), residual


def _from_the_rows(problem: LeastSquares) -> Point:
    """The shortest ``w`` is ``Xᵀa``, where ``XXᵀa`` gives the fitted values less the intercept."""
    rows, span = problem.rows, problem.row_span
    residual = problem.unexplained(problem.target)
    ones, null = np.append(np.ones(rows.n), 0.0), span.null
    # The intercept is fixed by the part of 1 outside the span of X's columns; with none, it shortens w.
    outside = null @ (ones @ null) if largest(ones @ null) > 1e-9 * largest(null) else span.solve(ones)
    z = np.zeros(rows.d + 1)
    for _ in range(3):
        misfit = np.append(rows.exact_misfit(z, problem.target, residual), 0.0)
        b = problem.intercept * inner(outside, misfit) / inner(outside, ones)
        z[:-1] += rows.pull(span.solve(misfit - b * ones)[:-1], exact=True)[:-1]
        z[-1] += b
    return problem.point(z, residual)
