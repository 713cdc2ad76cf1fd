"""Newton's method for a smooth loss with any penalty: where it starts, and when it stops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convexlin.linalg import Array, inner, largest, spread_sample
from convexlin.problems import LeastSquares, Logistic, Point, Regression
from convexlin.solvers.iterates import Iterate, iterate_at, line_search, pull_of
from convexlin.solvers.steps import SmoothSteps, Steps, hessian_passes
from convexlin.solvers.watch import Watch
from convexlin.verifier.regression import stationarity_scale

_MOST_STEPS = 300
_PATIENCE = 25  # steps
_FEW = 150  # coefficients, whose steps cost next to nothing
_CHEAP_TO_OVERSOLVE = 20_000  # entries of X


def candidates(problem: Regression, start: Point | None, tol: float, watch: Watch) -> Iterator[Point]:
    """An answer for the tolerance, and then one that is as good as rounding allows."""
    if start is None and isinstance(problem, Logistic) and _suits_the_dual(problem):
        from convexlin.solvers.logistic_dual import ascend

        start, converged = ascend(problem, tol, 100, watch)
        if converged:
            yield start
        if not problem.terms.value(problem.rows.scores(problem.coefficients(start.w, start.b))) < np.log(2):
            start = None  # it is worse than w = 0
    point = start or _rough_start(problem, watch)
    goal = min(tol / 2, 1e-12) if problem.rows.stored < _CHEAP_TO_OVERSOLVE else tol / 2
    yield (point := _descend(problem, point, goal, tol, watch))
    yield _descend(problem, point, 0.0, tol, watch)


def _suits_the_dual(problem: Logistic) -> bool:
    smooth = bool(problem.l2) and not problem.l1 and problem.limits is None
    return smooth and problem.rows.d > max(problem.rows.n / 4, 500) and hessian_passes(problem) > 30


def _steps(problem: Regression, start: Point, goal: float, watch: Watch) -> Steps:
    if problem.limits is not None:
        from convexlin.solvers.constrained_steps import ConstrainedSteps

        return ConstrainedSteps(problem, start.prices, goal, watch)
    if problem.l1:
        from convexlin.solvers.sparse_steps import SparseSteps

        return SparseSteps(problem, goal, watch)
    return SmoothSteps(problem, goal)


def _rough_start(problem: Regression, watch: Watch) -> Point:
    """The fit to a sample of the rows, as far as its noise warrants; for few rows, the best constant."""
    point = problem.point(_constant_model(problem), np.empty(0))
    if problem.l1 and not problem.l2 and problem.limits is None and point.w.size > max(problem.rows.n, _FEW):
        return _follow_path(problem, point, watch)
    size = max(problem.rows.n // 12, 15 * point.w.size, 500)
    if size > problem.rows.n / 4 or isinstance(problem, LeastSquares) or problem.limits is not None:
        return point
    sample = problem.sample(spread_sample(problem.rows.n, size))
    return _descend(sample, point, 0.3 / size**0.5, np.inf, watch)


def _follow_path(problem: Regression, point: Point, watch: Watch) -> Point:
    """A weak ``l1`` lets in far more coefficients than samples, which are slow to drop. Weaken it by stages instead."""
    pull = iterate_at(problem, problem.coefficients(point.w, point.b), False).pull
    strength = largest(pull[:-1]) / 30
    while strength > 3 * problem.l1 and not watch.expired:
        point = _descend(problem.replace(l1=strength), point, 1e-3, 0.5, watch)
        strength /= 4
    return point


def _constant_model(problem: Regression) -> Array:
    z, loss = np.zeros((problem.rows.d + 1, *problem.score_shape)), problem.terms
    if problem.intercept and isinstance(problem, LeastSquares):
        z[-1] = loss.weight @ loss.target
    elif problem.intercept:
        shares = np.log(np.bincount(np.maximum(loss.target, 0).astype(np.intp), loss.weight))
        z[-1] = shares - shares.mean() if z.ndim == 2 else shares[1] - shares[0]
    return z


def _descend(problem: Regression, start: Point, goal: float, tol: float, watch: Watch) -> Point:
    """Step until the relative gradient is below ``goal``; for a goal of 0, until only rounding is left."""
    loss, penalty, careful = problem.terms, problem.penalty, not goal
    here = iterate_at(problem, problem.coefficients(start.w, start.b), careful)
    steps, descent, stalls = _steps(problem, start, goal, watch), np.inf, 0
    errors: list[float] = []
    for _ in range(_MOST_STEPS):
        z, size = here.z, here.theta_size * loss.unit
        force = here.pull - steps.constraint_force()
        force[:-1] -= penalty.nearest_subgradient(z[:-1], force[:-1])
        error = largest(force / stationarity_scale(problem, z[:-1], here.theta_size))
        stationary = error <= goal and (penalty or descent <= tol * size) and problem.limits is None
        if stationary and _gap_is_small(problem, z, force, here.scores, tol):
            break
        errors.append(error)
        if _has_separated(problem, here) or (z.size > _FEW and _is_idle(errors)):
            break
        if not watch.allows_more(min(error, 1.0) ** 2):
            break
        step, previous = steps.step(z, here.pull, here.alpha, error), descent
        descent = inner(here.pull, step) - problem.l2 * inner(z[:-1], step[:-1]) - _l1_change(problem, z, step)
        if not np.isfinite(descent):
            break
        # A nearly exact fit costs little but its penalty, and a saturated sample's loss falls by only e per step.
        faint = min(1e-15 * size, 1e-10 * penalty.value(z[:-1])) if careful and penalty else 1e-15 * size
        stalls = stalls + 1 if abs(previous) / (2 if careful else 3) <= abs(descent) <= faint else 0
        if stalls > 1 or abs(descent) <= 1e-32 * size:
            here = _last_steps(problem, here, steps, step, error, careful)
            break
        here = line_search(problem, here, step, descent, steps.longest, careful)
    point = problem.point(steps.tidy(here.z), here.alpha, steps.prices)
    return replace(point, b=point.b - point.b.mean()) if here.z.ndim == 2 and problem.limits is None else point


def _is_idle(errors: list[float]) -> bool:
    """Whether a gradient that is already small has long ceased to fall."""
    return len(errors) > _PATIENCE and min(errors[:-_PATIENCE]) / 2 < min(errors[-_PATIENCE:]) < 1e-4


def _has_separated(problem: Regression, here: Iterate) -> bool:
    """Whether every sample's own class is the likelier, in a problem that then has no optimum."""
    if problem.penalty or problem.limits is not None or isinstance(problem, LeastSquares) or here.theta_size >= 0.5:
        return False
    return largest(problem.terms.unweighted(here.alpha)) < 0.5


def _last_steps(problem: Regression, here: Iterate, steps: Steps, step: Array, error: float, careful: bool) -> Iterate:
    """Scores are rounded, so ``θ(scores)`` is noisier than the linear model that a step solves. Follow the model."""
    loss = problem.terms
    z, theta, curvature = here.z, loss.theta(here.alpha), loss.curvature(here.alpha)
    for count in range(3 if careful else 1):
        step = steps.step(z, pull_of(problem, theta, exact=True), here.alpha, error) if count else step
        z, theta = z + step, theta - curvature.times(problem.rows.scores(step))
    return here._replace(z=z, alpha=loss.clip(loss.alpha_of(theta)))


def _l1_change(problem: Regression, z: Array, step: Array) -> float:
    if not problem.l1:
        return 0.0
    moving = np.flatnonzero(step[:-1] != 0)
    w, move = z.take(moving), step.take(moving)
    return problem.l1 * float(np.where(w * (w + move) > 0, np.sign(w) * move, np.abs(w + move) - np.abs(w)).sum())


def _gap_is_small(problem: Regression, z: Array, force: Array, scores: Array, tol: float) -> bool:
    """A weak penalty turns a small gradient into a large gap."""
    if not problem.penalty:
        return True
    gap = inner(force[:-1], force[:-1]) / (2 * problem.l2) if problem.l2 else 0.0
    gap += problem.l1 and largest(force[:-1]) * float(np.abs(z[:-1]).sum()) * 2
    cost = problem.penalty.value(z[:-1])
    return gap <= tol / 4 * cost or gap <= tol / 4 * (cost + problem.terms.value(scores))
