"""A point on the way to a smooth loss's minimum, and the line search that leads to the next."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexlin import costs
from convexlin.data.loss_passes import Evaluation, evaluate_softmax
from convexlin.linalg import Array, inner, largest
from convexlin.model import Model
from convexlin.model.risk import SmoothRisk

_WORTH_ONE_PASS = 50_000  # the work of a pass; below it, compiling one more loop would never pay
_SATURATED = 20  # a change of score, in its unit
_ROUNDING = 1e-15  # of the objective's scale
_MOST_TRIALS = 40
_OVERSHOOT, _MOST_GROWTH = 1.2, 2.5  # of the secant's root, and of the step, until the minimum is bracketed
_LEAST_SHARE, _BLIND_SHARE, _MOST_SHARE = 0.1, 0.25, 0.9  # of the bracket, at which the next trial lies
#: Slopes along the step, as shares of the descent at its start.
_STILL_FALLING, _LEVEL, _NEARLY_LEVEL, _RISING = -0.25, 1e-6, 0.1, 0.5


class Iterate(NamedTuple):
    """``correlations`` is ``X̃ᵀθ``, minus the loss's gradient, and ``theta_size`` the length it is judged against."""

    z: Array
    scores: Array
    theta: Array
    correlations: Array
    theta_size: float


class Objective:
    """The loss as a function of ``z``. If ``exact``, its gradient is summed in twice the precision."""

    def __init__(self, problem: Model, exact: bool) -> None:
        assert isinstance(problem.risk, SmoothRisk)
        self.problem, self.risk, self.exact = problem, problem.risk, exact
        rows = problem.rows
        self._derivative = None
        self.takes_one_pass = not exact and rows.work >= _WORTH_ONE_PASS and not problem.loss.quadratic
        if self.takes_one_pass and problem.score_shape:
            self.takes_one_pass = rows.suits_lanes(problem.scores_per_row) and self.risk.offset is None
        elif self.takes_one_pass:
            self._derivative = self.risk.compiled(self.risk.loss.derivative)
            self.takes_one_pass = self._derivative is not None

    def correlations(self, theta: Array, exact: bool) -> Array:
        correlations = self.problem.rows.adjoint(theta, exact=exact)
        correlations[-1] *= self.problem.intercept
        return correlations

    def completed(self, z: Array, scores: Array, theta: Array) -> Iterate:
        return Iterate(z, scores, theta, self.correlations(theta, self.exact), self.risk.theta_size(theta))

    def _in_one_pass(self, z: Array) -> Evaluation:
        rows, risk = self.problem.rows, self.risk
        if self._derivative is None:
            return evaluate_softmax(rows, z, risk.y, risk.weight)
        return self._derivative.evaluate(rows, z, risk.y, risk.weight, risk.offset)

    def at(self, z: Array) -> Iterate:
        rows = self.problem.rows
        if self.takes_one_pass:
            scores, theta, correlations, square = self._in_one_pass(z)
            correlations[-1] *= self.problem.intercept
            return Iterate(z, scores, theta, correlations, max(square**0.5, self.risk.slope_unit))
        scores = rows.scores(z) if z[:-1].any() else np.zeros((rows.n, *z.shape[1:])) + z[-1]
        return self.completed(z, scores, self.risk.theta_at(scores))


class _Line:
    """The loss along a step. Where one pass gives a whole iterate, the first point tried gets one, as it is likely to
    be the last. The others are made from its scores, unless a pass costs no more."""

    def __init__(self, objective: Objective, here: Iterate, step: Array) -> None:
        self.objective, self.here, self.step = objective, here, step
        self._there: Iterate | None = None

    @cached_property
    def _change(self) -> Array:
        if self._there is None:
            return self.objective.problem.rows.scores(self.step)
        return self._there.scores - self.here.scores

    def move_to(self, t: float) -> float:
        """Set ``scores``, and return how much the loss's slope has risen."""
        objective, here = self.objective, self.here
        pass_is_cheap = objective.problem.rows.work < costs.SCORE_UPDATE * here.scores.size
        if objective.takes_one_pass and (t == 1 or pass_is_cheap):
            self._there = objective.at(here.z + t * self.step)
            self.scores = self._there.scores
            return inner(here.correlations - self._there.correlations, self.step)
        self.scores = here.scores + (self._change if t == 1 else t * self._change)
        self._there = None
        self._theta = objective.risk.theta_at(self.scores)
        return inner(here.theta - self._theta, self._change)

    def iterate(self, t: float) -> Iterate:
        """At the point last moved to."""
        return self._there or self.objective.completed(self.here.z + t * self.step, self.scores, self._theta)


def line_search(objective: Objective, here: Iterate, step: Array, descent: float, longest: float) -> Iterate:
    """Go up to ``longest`` steps, until the slope all but vanishes. Slopes stay accurate where values would not."""
    problem, unit = objective.problem, objective.risk.unit
    if descent <= _ROUNDING * unit * here.theta_size / problem.rows.n:  # rounding, or a step to feasibility
        return objective.at(here.z + step)

    def is_level(t: float, slope: float, moved: Array) -> bool:
        if slope <= _LEVEL * descent:
            return slope >= _STILL_FALLING * descent or t >= longest
        # Far into saturation, a small slope upwards says nothing of how high the loss has climbed.
        furthest = _SATURATED if slope <= _NEARLY_LEVEL * descent else 1.0
        return slope <= _RISING * descent and largest(moved - here.scores) < furthest * unit

    ridge_curvature = inner(problem.penalty.ridge * step[:-1], step[:-1])
    line = _Line(objective, here, step)
    t = 1.0
    low, low_slope = 0.0, -descent
    high, high_slope = np.inf, np.inf
    for remaining in range(_MOST_TRIALS, -1, -1):
        slope = line.move_to(t) + t * ridge_curvature - descent
        slope = slope if np.isfinite(slope) else np.inf  # the loss overflowed
        if not remaining or is_level(t if high == np.inf else 0.0, slope, line.scores):
            break
        if slope > 0:
            high, high_slope = t, slope
        else:
            low, low_slope = t, slope
        if high == np.inf:  # go a little past the secant's root
            t *= min(_MOST_GROWTH, _OVERSHOOT * descent / max(descent + slope, 1e-300))
        else:  # every third trial ignores the secant, which can creep
            share = _BLIND_SHARE
            if remaining % 3:
                share = min(max(low_slope / (low_slope - high_slope), _LEAST_SHARE), _MOST_SHARE)
            t = low + share * (high - low)
    return line.iterate(t)
