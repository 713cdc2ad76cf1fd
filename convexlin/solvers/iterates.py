"""A point on the way to a smooth loss's minimum, and the line search that leads to the next."""

from __future__ import annotations

from functools import cached_property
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


class _Line:
    """The loss along a step. Where one pass gives a whole iterate, the first point tried gets one, as it is likely to
    be the last. The others are made from its scores, unless a pass costs no more."""

    def __init__(self, problem: Regression, here: Iterate, step: Array, exact: bool) -> None:
        self.problem, self.here, self.step, self.exact = problem, here, step, exact
        self._there: Iterate | None = None

    @cached_property
    def _change(self) -> Array:
        return self.problem.rows.scores(self.step) if self._there is None else self._there.scores - self.here.scores

    @cached_property
    def _first_theta(self) -> Array:
        return self.problem.terms.theta(self.here.alpha)

    def move_to(self, t: float) -> float:
        """Set ``scores``, and return how much the loss's slope has risen."""
        problem, here = self.problem, self.here
        if _takes_one_pass(problem, self.exact) and (t == 1 or problem.rows.work < 15 * here.scores.size):
            self._there = iterate_at(problem, here.z + t * self.step, self.exact)
            self.scores = self._there.scores
            return inner(here.pull - self._there.pull, self.step)
        self.scores, self._there = here.scores + (self._change if t == 1 else t * self._change), None
        self._alpha = problem.terms.alpha_at(self.scores)
        self._theta = problem.terms.theta(self._alpha)
        return inner(self._first_theta - self._theta, self._change)

    def iterate(self, t: float) -> Iterate:
        """At the point last moved to."""
        z = self.here.z + t * self.step
        return self._there or _completed(self.problem, z, self.scores, self._alpha, self._theta, self.exact)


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
        furthest = _SATURATED if slope <= 0.1 * descent else 1.0
        return slope <= 0.5 * descent and largest(moved - here.scores) < furthest * loss.unit

    line = _Line(problem, here, step, exact)
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, -descent, np.inf
    for remaining in range(40, -1, -1):
        slope = line.move_to(t) + t * bend - descent
        if not remaining or is_level(t if high == np.inf else 0.0, slope, line.scores):
            break
        if slope > 0:
            high, high_slope = t, slope
        else:
            low, low_slope = t, slope
        share = min(max(low_slope / (low_slope - high_slope), 0.1), 0.9) if remaining % 3 else 0.25
        t = low + share * (high - low) if high < np.inf else t * min(2.5, 1.2 * descent / max(descent + slope, 1e-300))
    return line.iterate(t)
