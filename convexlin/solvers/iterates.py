"""A point on the way to a smooth loss's minimum, and the line search that leads to the next."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array, inner, largest, likelihood_passes
from convexlin.problems import LeastSquares, Regression

_WORTH_ONE_PASS = 50_000  # the work of a pass; below it, compiling one more loop would never pay
_SATURATED = 20  # a change of score


class Iterate(NamedTuple):
    """``pull`` is minus the loss's gradient in ``z``, and ``theta_size`` the length that it is judged against."""

    z: Array
    scores: Array
    alpha: Array
    pull: Array
    theta_size: float


def pull_of(problem: Regression, theta: Array, exact: bool) -> Array:
    pull = problem.rows.pull(theta, exact=exact)
    pull[-1] *= problem.intercept
    return pull


def _completed(problem: Regression, z: Array, scores: Array, alpha: Array, theta: Array, exact: bool) -> Iterate:
    return Iterate(z, scores, alpha, pull_of(problem, theta, exact), problem.terms.theta_size(theta))


def _takes_one_pass(problem: Regression, exact: bool) -> bool:
    if exact or isinstance(problem, LeastSquares) or problem.rows.work < _WORTH_ONE_PASS:
        return False
    return not problem.score_shape or problem.rows.suits_lanes(problem.score_shape[0])


def iterate_at(problem: Regression, z: Array, exact: bool) -> Iterate:
    """``exact`` sums the gradient in twice the precision."""
    rows, loss = problem.rows, problem.terms
    if _takes_one_pass(problem, exact):
        scores, alpha, pull, square = likelihood_passes.evaluate(rows, z, loss.target, loss.weight)
        pull[-1] *= problem.intercept
        return Iterate(z, scores, alpha, pull, square**0.5)
    scores = rows.scores(z) if z[:-1].any() else np.zeros((rows.n, *z.shape[1:])) + z[-1]
    alpha = loss.alpha_at(scores)
    return _completed(problem, z, scores, alpha, loss.theta(alpha), exact)


def line_search(
    problem: Regression, here: Iterate, step: Array, descent: float, longest: float, exact: bool
) -> Iterate:
    """Go up to ``longest`` steps, until the slope all but vanishes. Slopes stay accurate where values would not."""
    loss, bend = problem.terms, problem.l2 * inner(step[:-1], step[:-1])
    if descent <= 1e-15 * loss.unit * here.theta_size / problem.rows.n:  # rounding, or a step to feasibility
        return iterate_at(problem, here.z + step, exact)

    def is_level(t: float, slope: float, moved: Array) -> bool:
        if slope <= 1e-6 * descent:
            return slope >= -0.25 * descent or t >= longest
        # Far into saturation, a small slope upwards says nothing of how high the loss has climbed.
        return slope <= 0.1 * descent and largest(moved - here.scores) < _SATURATED * loss.unit

    if _takes_one_pass(problem, exact):
        there = iterate_at(problem, here.z + step, exact)
        if is_level(1.0, inner(here.pull - there.pull, step) + bend - descent, there.scores):
            return there
        change = there.scores - here.scores
    else:
        change = problem.rows.scores(step)
    start = loss.theta(here.alpha)
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, -descent, np.inf
    for remaining in range(40, -1, -1):
        moved = here.scores + (change if t == 1 else t * change)
        theta = loss.theta(alpha := loss.alpha_at(moved))
        slope = inner(start - theta, change) + t * bend - descent
        if not remaining or is_level(t if high == np.inf else 0.0, slope, moved):
            break
        if slope > 0:
            high, high_slope = t, slope
        else:
            low, low_slope = t, slope
        share = min(max(low_slope / (low_slope - high_slope), 0.1), 0.9) if remaining % 3 else 0.25
        t = low + share * (high - low) if high < np.inf else t * min(2.5, 1.2 * descent / max(descent + slope, 1e-300))
    return _completed(problem, here.z + t * step, moved, alpha, theta, exact)
