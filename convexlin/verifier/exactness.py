"""Whether a fit is exact. Its optimum is then the loss's least value, against which no gap can be judged."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import inner
from convexlin.losses import Squared
from convexlin.model import Point
from convexlin.model.risk import SmoothRisk
from convexlin.verifier.certificate import LARGEST_FLOOR
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Pair
from convexlin.verifier.samples import Samples, SmoothSamples


def is_exact(pair: Pair, samples: Samples, excess: float) -> bool:
    """Whether the objective's ``excess`` over that value is rounding; or is small, and the best fit's is rounding."""
    problem = pair.problem
    if problem.loss.most_classes and problem.loss.strictly_convex:
        return False
    noise = _noise(samples)
    if excess <= noise:
        return True
    if not excess <= pair.judge.tol**samples.growth * problem.risk.typical_value:
        return False
    if excess <= noise / LARGEST_FLOOR:
        return True
    return problem.risk.in_units_of_y and not (problem.penalty or problem.is_constrained) and _spans_target(pair)


def _noise(samples: Samples) -> float:
    return max(samples.gap_noise, NOISE**samples.growth * samples.pair.problem.risk.typical_value)


def _spans_target(pair: Pair) -> bool:
    """Whether least squares leaves only rounding of the pair's residuals."""
    from convexlin.verifier.projection import Projector

    problem, given = pair.problem, pair.problem.risk
    risk = SmoothRisk(Squared(), given.y, given.weight / given.total_weight, given.offset, problem.intercept)
    theta = risk.theta_at(pair.scores)
    theta -= problem.intercept * theta.sum() * risk.weight
    squares = Pair.of(problem.variant(loss=risk.loss, risk=risk), Point(pair.w, pair.point.b, theta), pair.judge.tol)
    samples = SmoothSamples(squares, risk)
    best = Projector(squares, samples.mobility(), 0.0).project(np.arange(problem.rows.d), 0 * pair.z)
    return best is not None and inner(best.theta, best.theta / risk.weight) / 4 <= _noise(samples) / LARGEST_FLOOR
