"""Kernel SVMs and the kernel perceptron: from the multipliers that the decomposition finds to a whole answer."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from convexlin.linalg import EPS, Array, inner
from convexlin.problems import MarginProblem, Perceptron, Point
from convexlin.solvers.box import Box
from convexlin.solvers.decomposition import Decomposition
from convexlin.solvers.linear_svm import snapped
from convexlin.solvers.overlap import refute_separability
from convexlin.solvers.watch import Watch

_COPIES = 4  # of a held block, at the height of a Newton step


def candidates(problem: MarginProblem, start: Point | None, tol: float, watch: Watch, memory: float) -> Iterator[Point]:
    """Ever more careful answers, each continuing from the one before."""
    assert problem.gram is not None
    gram, loss = problem.gram.for_solver(memory / 2), problem.terms
    if loss.hard:
        refute_separability(problem, np.ones(problem.rows.n), watch, effort=2e8)
    box = Box.of(loss)
    unit = min(1.0, problem.radius**2 * float(loss.weight.sum())) if not loss.hard else 1.0
    solver = Decomposition(gram, problem.intercept, watch, int((memory / 16 / _COPIES) ** 0.5))
    theta = np.zeros(problem.rows.n)
    if start is not None:
        alpha = loss.clip(loss.target * start.w if isinstance(problem, Perceptron) else start.alpha)
        theta = loss.theta(loss.balance(alpha, 0.0) if problem.intercept else alpha)
    residual = box.target - gram.times(theta)
    for attempt, goal in enumerate((tol / 10, tol / 1e3, tol / 1e5, 1e-15)):
        if isinstance(problem, Perceptron) and attempt == 0:
            goal = 0.5
        solver.eager = attempt > 0 or (start is not None and box.violation(residual - start.b, theta) < 0.01)
        solver.descend(gram, box, theta, residual, goal * unit)
        alpha = snapped(problem, np.abs(theta), abs(inner(theta, box.target - residual)) ** 0.5)
        theta = _balanced(box, loss.theta(alpha)) if problem.intercept else loss.theta(alpha)
        alpha = np.abs(theta)
        products = gram.times(theta)
        problem.gram.learn_from(gram)
        residual = box.target - products
        b = sum(loss.best_intercepts(products)) / 2 if problem.intercept else 0.0
        yield Point(theta.copy(), b, 0 * alpha if isinstance(problem, Perceptron) else alpha)
        if loss.hard and attempt == 0 and not (loss.target * (products + b)).min() > 0:
            refute_separability(problem, np.nan_to_num(alpha), watch, effort=2e9)


def _balanced(box: Box, theta: Array) -> Array:
    """Put the rounding that has gathered in ``Σθ`` on the multiplier with the most room for it."""
    excess, room = math.fsum(theta[theta != 0]), np.minimum(theta - box.lower, box.upper - theta)
    if 2 * EPS * np.abs(theta).sum() < abs(excess) < room.max():
        theta[room.argmax()] -= excess
    return theta
