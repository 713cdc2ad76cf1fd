"""Least squares from the Gram matrix: a direct factorisation, refined in twice the working precision."""

from __future__ import annotations

import numpy as np

from convexlin.data.span import RowSpan, Span
from convexlin.linalg import EPS, Array, inner, largest
from convexlin.model import Model, Point
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

CHEAP_TO_REFINE = 50_000  # entries of X
_WELL_CONDITIONED = 1e4  # for the normal equations
_AS_GOOD_AS_QR = 30  # the condition, per root of a column, up to which the normal equations need no refinement
_MOST_REFINEMENTS = 12


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    if problem.is_wide and not problem.penalty:
        yield _candidate(problem, *_from_the_rows(problem, workspace.row_span))
        return
    rows, weight = problem.rows, problem.weight
    span = workspace.ridged_span(problem.penalty.ridge / 2) if problem.penalty else workspace.span
    ridge = np.append(np.broadcast_to(problem.penalty.ridge, rows.d), 0.0) * float(weight.sum()) / 2

    def corrected(z: Array, correlations: Array) -> tuple[Array, Array]:
        z = span.least_norm(z + span.solve(correlations - ridge * z))
        return z, _residual(problem, z)

    if start is None:
        z, residual = corrected(np.zeros(rows.d + 1), workspace.target_moments(problem.risk))
    else:
        z = problem.coefficients(start.w, start.b)
        z, residual = corrected(z, rows.adjoint(weight * _residual(problem, z)))
    if rows.stored > CHEAP_TO_REFINE and span.condition < _WELL_CONDITIONED:
        if span.condition > _AS_GOOD_AS_QR * (rows.d + 1) ** 0.5:
            z, residual = corrected(z, rows.adjoint(weight * residual))
        yield _candidate(problem, z, residual)
    yield _candidate(problem, *_refined(problem, span, ridge, z, residual))


def _candidate(problem: Model, z: Array, residual: Array) -> Candidate:
    theta = problem.risk.weight * residual
    return Candidate("direct", problem.point(z, np.add(theta, theta, out=theta)))


def _residual(problem: Model, z: Array) -> Array:
    scores = problem.rows.scores(z)
    return np.subtract(problem.risk.target, scores, out=scores)


def _refined(problem: Model, span: Span, ridge: Array, z: Array, residual: Array) -> tuple[Array, Array]:
    """Björck's refinement: the residual is an unknown too, so that its size does not limit the accuracy."""
    rows, weight = problem.rows, problem.weight
    # Each step is smaller than the one before by the error of the factorisation.
    contraction = min(1.0, EPS * span.condition**2 * rows.n**0.5)
    previous = np.inf
    for _ in range(_MOST_REFINEMENTS):
        misfit = rows.exact_misfit(z, problem.risk.target, residual)
        rhs = rows.adjoint(weight * residual, exact=True) + rows.adjoint(weight * misfit) - ridge * z
        step = span.least_norm(span.solve(rhs))
        z = z + step
        residual = residual + (misfit - rows.scores(step))
        size = largest(step * problem.column_sizes)
        if size * contraction <= EPS / 1000 * largest(z * problem.column_sizes) or size > previous / 2:
            break
        previous = size
    return span.least_norm(z), residual


def _from_the_rows(problem: Model, span: RowSpan) -> tuple[Array, Array]:
    """The shortest ``w`` is ``Xᵀa``, where ``XXᵀa`` gives the fitted values less the intercept."""
    rows, target = problem.rows, problem.risk.target
    residual = span.unexplained(target, problem.weight, problem.intercept)
    ones = np.append(np.ones(rows.n), 0.0)
    # The intercept is fixed by the part of 1 outside the span of X's columns; with none, it shortens w.
    outside = span.solve(ones) if span.holds_ones else span.null @ (ones @ span.null)
    z = np.zeros(rows.d + 1)
    for _ in range(3):
        misfit = np.append(rows.exact_misfit(z, target, residual), 0.0)
        b = problem.intercept * inner(outside, misfit) / inner(outside, ones)
        z[:-1] += rows.adjoint(span.solve(misfit - b * ones)[:-1], exact=True)[:-1]
        z[-1] += b
    return z, residual
