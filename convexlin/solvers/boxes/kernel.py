"""A piecewise loss under a kernel: from the multipliers that the decomposition finds to a whole answer."""

from __future__ import annotations

import math

import numpy as np

from convexlin.linalg import EPS, Array, inner
from convexlin.losses import Box
from convexlin.model import Model, Point
from convexlin.solvers.boxes.cached_gram import CachedGram
from convexlin.solvers.boxes.decomposition import NEAR, Decomposition
from convexlin.solvers.boxes.lagrangian import FINEST
from convexlin.solvers.boxes.optimality import violation
from convexlin.solvers.boxes.scaled import ScaledDual
from convexlin.solvers.witnesses.overlap import refute_separability
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

_CLEARANCE = 4 * EPS  # of the sizes of a score's terms
_COPIES = 4  # of a held block, at the height of a Newton step
#: The work that a search for overlap may take before solving, and after a first attempt that does not separate.
_GLANCE, _SEARCH = 2e8, 2e9


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace, total: float = 0.0) -> Candidates:
    """``total`` is the ``Σθ`` that the intercept requires. Unless it is 0, the ``start`` must have it."""
    if problem.loss.hard:
        refute_separability(problem, np.ones(problem.rows.n), _GLANCE)
    any_separator = problem.is_feasibility_problem
    dual = ScaledDual(problem)
    box = dual.box
    memory = workspace.memory / 2  # half for cached rows, and half for held blocks
    assert problem.gram is not None
    gram = CachedGram(problem.gram.kernel, problem.rows, problem.gram.diagonal, problem.gram.supplied, memory)
    gram = gram if dual.samples is None else gram.twice()
    solver = Decomposition(gram, problem.intercept, largest_held=int((memory / 8 / _COPIES) ** 0.5))
    crowding = min(1.0, problem.radius**2 * dual.cost * problem.rows.n)
    theta = np.zeros(len(box.target))
    if start is not None:
        theta = dual.scaled(start.w if any_separator else start.theta, balanced=problem.intercept and not total)
    residual = box.target - gram.times(theta)
    solver.eager = start is not None and violation(box, residual - start.b / dual.unit, theta) < NEAR
    b = 0.0
    clearance = np.zeros(len(theta))
    goals = 0.5 if any_separator else tol / 10, tol / 1e3, tol / 1e5, FINEST, FINEST
    for attempt, goal in enumerate(goals):
        if attempt == len(goals) - 1 and problem.loss.most_classes and not problem.loss.hard:
            # Under a huge C a margin that rounding leaves short of 1 is ruinous, so aim each one just past it.
            clearance = box.target * _CLEARANCE * (problem.gram.term_sizes(theta) + abs(b))
            box = box._replace(target=box.target + clearance)
            residual += clearance
        solver.descend(gram, box, theta, residual, goal * crowding)
        theta = dual.snapped(theta, abs(inner(theta, box.target - residual)) ** 0.5)
        theta = _balanced(box, theta, total / dual.theta_unit) if problem.intercept else theta
        products = gram.times(theta)
        residual = box.target - products
        b = dual.best_intercept(products - clearance, total) * dual.unit
        found = dual.unscaled(theta)
        beta = found / (problem.penalty.plain_ridge or 1.0)
        yield Candidate("SMO and Newton", Point(beta, b, 0 * found if any_separator else found.copy()))
        if problem.loss.hard and attempt == 0 and not (problem.target * (products + b)).min() > 0:
            refute_separability(problem, np.nan_to_num(np.abs(theta)), _SEARCH)
        solver.eager = True


def _balanced(box: Box, theta: Array, total: float) -> Array:
    """Put the rounding that has gathered in ``Σθ`` on the multiplier with the most room for it."""
    excess = math.fsum(theta[theta != 0]) - total
    room = np.minimum(theta - box.lower, box.upper - theta)
    if 2 * EPS * np.abs(theta).sum() < abs(excess) < room.max():
        theta[room.argmax()] -= excess
    return theta
