"""Which optimum a claim is compared with, where there are several.

A loss with straight pieces can leave even the scores open, as the median of two numbers is. But every optimum is
complementary to the same multipliers, which confines each score, coefficient and constraint to an interval.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse
from scipy.optimize import LinearConstraint, milp

from convexlin.adapters.claims import Claim
from convexlin.data.span import Span
from convexlin.linalg import Array, largest
from convexlin.model import Point, Problem
from convexlin.model.risk import PiecewiseRisk
from convexlin.solution import Solution, SVMSolution
from convexlin.verifier import certify

_WIDEST_SPAN = 2000  # columns; factoring more costs more than the audit
_EQUAL = 1e-7  # relative; a certified optimum's multipliers are known a little better
_LARGEST_STEP = 1e15  # in units of the scores; HiGHS takes little more for infinity


def nearest_optimum(claim: Claim, optimum: Solution, tol: float) -> Claim:
    """The optimal ``w`` and ``b`` nearest the claim's. Any but the solution's own are certified to ``tol``."""
    problem, best = optimum.problem, optimum.point
    assert best is not None
    if isinstance(optimum, SVMSolution) and not problem.is_constrained:
        return Claim(claim.task, best.w, np.clip(claim.b, *optimum.b_interval))
    if problem.is_feasibility_problem and certify(problem, Point(claim.w, claim.b, best.theta, best.prices), tol):
        return claim
    if isinstance(problem.risk, PiecewiseRisk) and problem.kernel is None:
        z = problem.coefficients(best.w, best.b)
        step = _nearest_step(problem, best, z, problem.coefficients(claim.w, claim.b) - z)
        other = problem.point(z + step, best.theta, best.prices)
        if step.any() and certify(problem, other, tol):
            best = other
    return Claim(claim.task, best.w, best.b)


def _nearest_step(problem: Problem, best: Point, z: Array, wanted: Array) -> Array:
    """Of the steps from ``z`` that stay optimal, the nearest to ``wanted``, in the 1-norm on equilibrated columns."""
    step, sizes = np.zeros(len(z)), problem.column_units / problem.risk.unit
    lowest, highest = _coefficient_steps(problem, best)
    lower, upper = _score_steps(problem, best)
    moving = np.flatnonzero(lowest < highest)
    wanted = (wanted * sizes)[moving]
    if not 0 < largest(wanted) < _LARGEST_STEP or _is_pinned(problem, np.flatnonzero(lower == upper), moving):
        return step
    ones = np.ones((problem.rows.n, 1))
    A = scipy.sparse.hstack([scipy.sparse.csr_array(problem.rows.matrix), ones], format="csr") / problem.risk.unit
    blocks = [(A, lower / problem.risk.unit, upper / problem.risk.unit)]
    blocks.append((scipy.sparse.diags_array(sizes, format="csr"), lowest * sizes, highest * sizes))
    if (constraints := problem.centred_constraints) is not None:
        assert best.prices is not None
        lengths = np.abs(constraints.G / sizes).max(axis=1).clip(min=np.finfo(float).tiny)
        floor = np.where(constraints.equal | (best.prices > 0), 0.0, -np.inf)
        blocks.append((constraints.G / lengths[:, None], floor, constraints.slack(z).clip(min=0) / lengths))
    limits = []
    for matrix, low, high in blocks:  # the step is wanted + more − less
        part = scipy.sparse.csr_array(matrix)[:, moving] @ scipy.sparse.diags_array(1 / sizes[moving])
        limits.append(LinearConstraint(scipy.sparse.hstack([part, -part]), low - part @ wanted, high - part @ wanted))
    if (found := milp(np.ones(2 * len(moving)), constraints=limits).x) is not None:
        more, less = found.reshape(2, -1)
        step[moving] = (wanted + more - less) / sizes[moving]
    return step


def _score_steps(problem: Problem, best: Point) -> tuple[Array, Array]:
    """A score may rise past a piece's kink only if ``θ`` is at that piece's lower end, and fall only at its upper."""
    risk = problem.risk
    assert isinstance(risk, PiecewiseRisk)
    box, theta = risk.box, risk.split(best.theta)
    to_kink = box.target - box.ridge * theta - risk.per_piece(problem.scores(best.w, best.b))
    near = _EQUAL * np.minimum(box.upper - box.lower, largest(theta))
    may_fall, may_rise = theta >= box.upper - near, theta <= box.lower + near
    to_kink *= may_fall | may_rise
    lower = np.where(may_fall, -np.inf, to_kink.clip(max=0)).reshape(risk.pieces, -1).max(axis=0)
    upper = np.where(may_rise, np.inf, to_kink.clip(min=0)).reshape(risk.pieces, -1).min(axis=0)
    return lower, upper


def _coefficient_steps(problem: Problem, best: Point) -> tuple[Array, Array]:
    """A coefficient may move where the penalty is straight, and its slope is the column's correlation with ``θ``."""
    w, penalty = best.w, problem.penalty
    correlations = problem.rows.adjoint(best.theta)
    if problem.centred_constraints is not None:
        correlations = correlations - best.prices @ problem.centred_constraints.G
    near = _EQUAL * problem.risk.theta_size(best.theta) * problem.column_units[:-1]
    bounds = problem.bounds or (-np.inf, np.inf)
    ends = []
    for side, bound in zip((-1, 1), bounds, strict=True):
        towards_0 = (side * w < 0) & (penalty.radii > 0)
        slope = penalty.radii * np.where(towards_0, -side, side)
        is_level = (penalty.ridge == 0) & (np.abs(correlations[:-1] - slope) <= near)
        room = np.minimum(side * (bound - w), np.where(towards_0, np.abs(w), np.inf)).clip(min=0)
        ends.append(side * np.append(np.where(is_level, room, 0.0), np.inf if problem.intercept else 0.0))
    return ends[0], ends[1]


def _is_pinned(problem: Problem, rows: Array, moving: Array) -> bool:
    """Whether the scores of these rows leave the ``moving`` coefficients no freedom, as they usually do."""
    columns = moving[moving < problem.rows.d]
    if len(rows) < len(moving) or not 0 < len(columns) <= _WIDEST_SPAN:
        return False
    part = problem.rows.take(rows).take_columns(columns)
    return not Span(part, np.ones(len(rows)), problem.intercept, centre=problem.centre[columns]).null.size


def has_comparable_coefficients(optimum: Solution) -> bool:
    """Whether other coefficients cannot give the optimum's scores at the same cost."""
    problem = optimum.problem
    if np.all(problem.penalty.ridge):
        return True
    if problem.score_shape and problem.penalty:
        return False
    # Softmax is unique but for a shift common to all classes, which the audit's lengths ignore.
    if problem.loss.strictly_convex and not problem.score_shape:
        return bool(optimum.unique.w)
    if problem.is_feasibility_problem or problem.rows.d > min(problem.rows.n, _WIDEST_SPAN):
        return False
    return not Span(problem.rows, problem.weight, problem.intercept, centre=problem.centre).null.size
