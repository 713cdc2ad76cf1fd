"""Newton's method for a smooth loss with any penalty: the outer loop and its line search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convexlin.linalg import Array, by_row, inner, largest, spread_sample
from convexlin.problems import LeastSquares, Logistic, Point, Regression
from convexlin.solvers.steps import SmoothSteps, Steps, hessian_passes
from convexlin.solvers.watch import Watch
from convexlin.verifier.projection import stationarity_scale

_MOST_STEPS = 300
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
    for careful in (False, True):
        point = _descend(problem, point, _steps(problem, point, careful, watch), 0.0 if careful else goal, tol, watch)
        yield point


def _suits_the_dual(problem: Logistic) -> bool:
    smooth = bool(problem.l2) and not problem.l1 and problem.limits is None
    return smooth and problem.rows.d > max(problem.rows.n / 4, 500) and hessian_passes(problem) > 30


def _steps(problem: Regression, start: Point, careful: bool, watch: Watch) -> Steps:
    if problem.limits is not None:
        from convexlin.solvers.constrained_steps import ConstrainedSteps

        return ConstrainedSteps(problem, start.prices, careful, watch)
    if problem.l1:
        from convexlin.solvers.sparse_steps import SparseSteps

        return SparseSteps(problem, careful, watch)
    return SmoothSteps(problem, careful)


def _rough_start(problem: Regression, watch: Watch) -> Point:
    """The fit to a sample of the rows, as far as its noise warrants; for few rows, the best constant."""
    point = problem.point(_constant_model(problem), np.empty(0))
    size = max(problem.rows.n // 12, 15 * point.w.size, 500)
    if size > problem.rows.n / 4 or isinstance(problem, LeastSquares) or problem.limits is not None:
        return point
    sample = problem.sample(spread_sample(problem.rows.n, size))
    return _descend(sample, point, _steps(sample, point, False, watch), 0.3 / size**0.5, np.inf, watch)


def _constant_model(problem: Regression) -> Array:
    z, loss = np.zeros((problem.rows.d + 1, *problem.score_shape)), problem.terms
    if problem.intercept and isinstance(problem, LeastSquares):
        z[-1] = loss.weight @ loss.target
    elif problem.intercept:
        shares = np.log(np.bincount(np.maximum(loss.target, 0).astype(np.intp), loss.weight))
        z[-1] = shares - shares.mean() if z.ndim == 2 else shares[1] - shares[0]
    return z


def _descend(problem: Regression, start: Point, steps: Steps, goal: float, tol: float, watch: Watch) -> Point:
    rows, loss, penalty = problem.rows, problem.terms, problem.penalty
    z = problem.coefficients(start.w, start.b)
    scores = rows.scores(z) if z[:-1].any() else np.zeros((rows.n, *z.shape[1:])) + z[-1]
    alpha = loss.alpha_at(scores)
    theta, previous, descent, stalls = loss.theta(alpha), np.inf, np.inf, 0
    may_separate = not penalty and problem.limits is None and not isinstance(problem, LeastSquares)
    for _ in range(_MOST_STEPS):
        pull = _pull(problem, theta, exact=not goal)
        force = pull - steps.constraint_force()
        force[:-1] -= penalty.nearest_subgradient(z[:-1], force[:-1])
        theta_size = loss.theta_size(theta)
        error, size = largest(force / stationarity_scale(problem, z[:-1], theta_size)), theta_size * loss.unit
        if (
            error <= goal
            and (penalty or descent <= tol * size)
            and problem.limits is None
            and _gap_is_small(problem, z, force, scores, tol)
        ):
            break
        if may_separate and theta_size < 0.5 and largest(theta / by_row(loss.weight, theta)) < 0.5:
            break
        if not watch.allows_more(min(error, 1.0) ** 2):
            break
        step = steps.step(z, pull, alpha, error)
        change = rows.scores(step)
        previous = descent
        descent = inner(pull, step) - problem.l2 * inner(z[:-1], step[:-1]) - _l1_change(problem, z, step)
        if not np.isfinite(descent):
            break
        # A saturated sample's loss falls by a factor of e per step, and a nearly exact fit costs little but its penalty.
        faint = 1e-15 * size if goal or not penalty else min(1e-15 * size, 1e-10 * penalty.value(z[:-1]))
        stalls = stalls + 1 if abs(descent) <= faint and not abs(descent) < abs(previous) / (3 if goal else 2) else 0
        if stalls > 1 or abs(descent) <= 1e-32 * size:
            # Scores are rounded, so θ(scores) is noisier than the linear model that this step solves.
            curvature = loss.curvature(alpha)
            theta, z = theta - curvature.times(change), z + step
            for _ in range(0 if goal else 2):
                step = steps.step(z, _pull(problem, theta, exact=True), alpha, error)
                theta, z = theta - curvature.times(rows.scores(step)), z + step
            alpha = loss.clip(loss.alpha_of(theta))
            break
        t, scores, alpha, theta = _line_search(problem, scores, theta, change, step, descent, steps.may_lengthen)
        z = z + t * step
    point = problem.point(steps.tidy(z), alpha, steps.prices)
    return replace(point, b=point.b - point.b.mean()) if z.ndim == 2 and problem.limits is None else point


def _pull(problem: Regression, theta: Array, exact: bool) -> Array:
    pull = problem.rows.pull(theta, exact=exact)
    pull[-1] *= problem.intercept
    return pull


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


def _line_search(
    problem: Regression, scores: Array, theta: Array, change: Array, step: Array, descent: float, may_lengthen: bool
) -> tuple[float, Array, Array, Array]:
    """A step length at which the slope has all but vanished. Slopes stay accurate where values would not."""
    loss, bend = problem.terms, problem.l2 * inner(step[:-1], step[:-1])
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, -descent, np.inf
    rounding = 1e-15 * loss.unit * largest(theta[:: len(theta) // 1000 + 1])
    for remaining in range(40, -1, -1):
        moved = scores + change if t == 1 else scores + t * change
        alpha = loss.alpha_at(moved)
        new_theta = loss.theta(alpha)
        if descent <= rounding or not remaining:  # no descent means rounding, or a step to feasibility
            break
        slope = inner(theta - new_theta, change) + t * bend - descent
        enough = slope >= -0.25 * descent or (high == np.inf and (not may_lengthen or t >= 4))
        # Far into saturation a small slope upwards says nothing of how high the loss has climbed.
        if enough and (slope <= 1e-6 * descent or (slope <= 0.1 * descent and t * largest(change) < 20 * loss.unit)):
            break
        if slope > 0:
            high, high_slope = t, slope
        else:
            low, low_slope = t, slope
        share = min(max(low_slope / (low_slope - high_slope), 0.1), 0.9) if remaining % 3 else 0.25
        t = low + share * (high - low) if high < np.inf else t * min(2.5, 1.2 * descent / max(descent + slope, 1e-300))
    return t, moved, alpha, new_theta
