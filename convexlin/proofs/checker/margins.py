"""What a point proves about an SVM.

Any ``w`` and ``b`` bound the optimal value from above by ``½‖w‖² + loss``, and any feasible ``α`` from below by
``Σ (αᵢ − ridgeᵢ·αᵢ²/2) − ½‖Σ αᵢyᵢφ(xᵢ)‖²``.
"""

from __future__ import annotations

import numpy as np

from convexlin.proofs.checker.arithmetic import ONE, ZERO, Rational, Vector, dot, require, total
from convexlin.proofs.checker.data import MarginData, Optimum
from convexlin.proofs.checker.features import Function, RationalFeatures


def least_margins(data: MarginData, function: Function, b: Rational) -> Vector:
    """Numbers that are at most each ``yᵢfᵢ``."""
    require(data.intercept or b == 0, "b is 0")
    return data.y * (function.scores + b) - function.error


def upper_bound(data: MarginData, function: Function, b: Rational, stretch: Rational = ONE) -> Rational:
    """The objective at ``stretch·(w, b)``. Under a hard margin, the point is stretched until it is feasible."""
    require(stretch > 0, "the stretch is positive")
    margins = least_margins(data, function, b)
    if data.loss == "hard":
        require(min(margins) > 0, "w and b separate the classes")
        return max(stretch, 1 / min(margins)) ** 2 * function.square / 2
    inside = np.flatnonzero(margins < 1 / stretch)
    slack = 1 - stretch * margins[inside]
    return stretch**2 * function.square / 2 + dot(data.cost[inside], slack if data.loss == "hinge" else slack**2)


def lower_bound(data: MarginData, alpha: Vector, expansion: Function) -> Rational:
    """The dual objective, where ``expansion`` is that of ``y·alpha``."""
    require((alpha >= 0).all(), "alpha is not negative")
    require(data.loss != "hinge" or (alpha <= data.cost).all(), "alpha is at most C·s")
    require(not data.intercept or dot(alpha, data.y) == 0, "the sum of alpha·y is 0")
    return total(alpha) - dot(data.ridge * alpha, alpha) / 2 - expansion.square / 2


def optimum(data: MarginData, features: RationalFeatures, alpha: Vector) -> Optimum:
    """The optimum that ``alpha`` belongs to. Stationarity defines ``w``; the other conditions are checked."""
    theta = data.y * alpha
    (function,) = features.expansions(theta)
    dual = lower_bound(data, alpha, function)

    # Complementary slackness: yᵢfᵢ + ridgeᵢ·αᵢ is at least 1 where αᵢ can rise, and at most 1 where it can fall.
    # Each of these bounds b on one side, by the intercept that makes it an equation.
    intercepts = data.y - data.ridge * theta - function.scores
    rises, falls, positive = alpha != data.cap, alpha != 0, data.y > 0
    floors, ceilings = intercepts[np.where(positive, rises, falls)], intercepts[np.where(positive, falls, rises)]
    low, high = (max(floors), min(ceilings)) if data.intercept else (ZERO, ZERO)
    b = (low + high) / 2
    require((floors <= b).all() and (ceilings >= b).all(), "complementary slackness holds")

    require(upper_bound(data, function, b) == dual, "the duality gap is 0")
    w = data.X.transposed_times(theta) if data.given.problem.kernel is None else None
    return Optimum(w, b, alpha, dual, (low, high))
