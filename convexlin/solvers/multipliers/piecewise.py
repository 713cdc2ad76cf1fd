"""A piecewise loss under any penalty, by the method of multipliers on a growing working set of columns."""

from __future__ import annotations

import numpy as np

from convexlin import watch
from convexlin.linalg import Array
from convexlin.model import Model, Point
from convexlin.model.intercepts import best_intercepts
from convexlin.model.risk import PiecewiseRisk
from convexlin.solvers.multipliers.subproblem import Subproblem, working_set
from convexlin.solvers.multipliers.terms import Boxes
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

_ROUGH = 1e-3  # the goal while columns are still being added
_MOST_WORKING_SETS = 60


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    risk = problem.risk
    assert isinstance(risk, PiecewiseRisk)
    z, theta = _start(problem, risk, start)
    prices = None if problem.constraints is None else np.zeros(len(problem.constraints.h))
    prices = prices if prices is None or start is None or start.prices is None else start.prices
    stiffness = 1.0 if start is None else 100.0
    part = None
    for goal in (tol / 1e4, 0.0, 0.0):
        solved: Array | None = None
        rough = bool(goal)
        for _ in range(_MOST_WORKING_SETS):
            correlations = problem.rows.adjoint(theta)
            correlations[:-1] -= problem.penalty.ridge * z[:-1]
            columns = working_set(problem, z[:-1], correlations[:-1])
            is_complete = solved is not None and not _is_violated_outside(problem, z, correlations, solved)
            if (is_complete and not rough) or watch.current().expired:
                break
            rough = rough and not is_complete and len(columns) < problem.rows.d
            if solved is not None and not rough:  # dropping columns could go round in circles
                columns = np.union1d(columns, solved)
            part = Subproblem(problem, columns, z, correlations, prices, risk.theta_size(theta), part)
            pieces = _pieces(problem, risk, columns, theta, stiffness)
            z[part.entries] += part.solve(pieces, _ROUGH if rough else goal, has_ridge_gradient=False)
            z, prices, solved = part.snapped(z), part.prices, columns
            theta = np.sum([piece.theta for piece in pieces], axis=0)
            stiffness = min(max(pieces[0].stiffness / 1000, stiffness), 1000.0)
        if not problem.penalty and not problem.is_constrained and not problem.is_wide:
            z = workspace.span.least_norm(z)
        yield Candidate("method of multipliers", problem.point(z.copy(), theta, prices))


def _start(problem: Model, risk: PiecewiseRisk, start: Point | None) -> tuple[Array, Array]:
    """The given point, or the best constant with the multipliers that its residuals suggest."""
    z = np.zeros(problem.rows.d + 1) if start is None else problem.coefficients(start.w, start.b)
    if problem.bounds is not None:
        z[:-1] = problem.bounds.clip(z[:-1])
    if start is not None:
        return z, risk.clip(start.theta)
    scores = problem.rows.scores(z)
    if problem.intercept:
        z[-1] = sum(best_intercepts(risk, scores)) / 2
    residual = risk.box.target - risk.per_piece(scores + z[-1])
    theta = risk.per_sample(risk.box.clip(risk.per_piece(risk.weight) * risk.slope_unit / risk.unit * residual))
    return z, risk.balanced(theta) if problem.intercept else theta


def _is_violated_outside(problem: Model, z: Array, correlations: Array, solved: Array) -> bool:
    v = correlations[:-1].copy()
    v[solved] = 0
    if problem.bounds is not None:
        v -= problem.bounds.holding(z[:-1], v)
    return bool(problem.penalty.excess(v).any())


def _pieces(problem: Model, risk: PiecewiseRisk, columns: Array, theta: Array, stiffness: float) -> list[Boxes]:
    rows, parts = problem.rows.take_columns(columns), risk.split(theta)
    scale = risk.weight * risk.slope_unit / risk.unit
    stretches = [slice(first, first + rows.n) for first in range(0, len(parts), rows.n)]
    pieces = [Boxes(rows, risk.box.take(stretch), parts[stretch], scale, ones=True) for stretch in stretches]
    for piece in pieces:
        piece.stiffness = stiffness
    return pieces
