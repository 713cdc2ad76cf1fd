"""What a point proves about least squares and logistic regression.

Any ``w`` and ``b`` bound the optimal value from above by ``L(f) + R(w)``, and any feasible ``θ`` from below by
``−L*(−θ) − R*(Xᵀθ)``.
"""

from __future__ import annotations

import numpy as np
from flint import arb

from convexlin.proofs.checker.arithmetic import ZERO, Rational, Vector, above, below, dot, require, total
from convexlin.proofs.checker.data import Optimum, RegressionData


def _scores(data: RegressionData, w: Vector, b: Rational) -> Vector:
    require(data.intercept or b == 0, "b is 0")
    return data.X.times(w) + b


def _penalty(data: RegressionData, w: Vector) -> Rational:
    return data.l1 * total(abs(w)) + data.l2 * dot(w, w) / 2


def _correlations(data: RegressionData, theta: Vector) -> Vector:
    require(not data.intercept or total(theta) == 0, "the signed multipliers sum to 0")
    return data.X.transposed_times(theta)


def _penalty_conjugate(data: RegressionData, correlations: Vector) -> Rational:
    excess = np.maximum(abs(correlations) - data.l1, ZERO)
    if data.l2 == 0:
        require((excess == 0).all(), "no column's correlation exceeds l1")
        return ZERO
    return dot(excess, excess) / (2 * data.l2)


def squares_upper_bound(data: RegressionData, w: Vector, b: Rational) -> Rational:
    """The least-squares objective at ``w`` and ``b``."""
    residuals = data.y - _scores(data, w, b)
    return dot(data.share * residuals, residuals) + _penalty(data, w)


def squares_optimum(data: RegressionData, w: Vector, b: Rational, combination: Vector | None = None) -> Optimum:
    """``w`` and ``b`` as an optimum. Slackness defines ``alpha``; the other conditions are checked.

    Without a penalty, ``w`` must be the only optimal one, or the ``combination`` of rows that makes it shortest.
    """
    alpha = data.y - _scores(data, w, b)
    theta = 2 * data.share * alpha
    correlations = _correlations(data, theta)
    subgradient = np.where(w == 0, np.clip(correlations, -data.l1, data.l1), np.where(w > 0, data.l1, -data.l1))
    require((correlations == data.l2 * w + subgradient).all(), "the gradient in w is 0")

    loss = dot(theta, alpha) / 2
    dual = dot(theta, data.y) - loss - _penalty_conjugate(data, correlations)
    require(loss + _penalty(data, w) == dual, "the duality gap is 0")

    if combination is not None:  # then w is orthogonal to every direction that leaves the scores alone
        require((_correlations(data, combination) == w).all(), "w has the least norm")
    elif data.l1 == data.l2 == 0:
        rank = len(data.X.with_ones(data.intercept).independent_columns())
        require(rank == data.d + data.intercept, "w is the only optimum")
    return Optimum(w, b, alpha, dual)


def logistic_upper_bound(data: RegressionData, w: Vector, b: Rational) -> Rational:
    """The logistic objective at ``w`` and ``b``, rounded up."""
    margins = data.y * _scores(data, w, b)
    # log(1 + exp(−m)), in a form that keeps the ball narrow for any m
    losses = (arb(max(-margin, ZERO)) + arb(-abs(margin)).exp().log1p() for margin in margins)
    return above(sum(loss * share for loss, share in zip(losses, data.share, strict=True))) + _penalty(data, w)


def _entropy(probability: Rational) -> arb:
    p = min(probability, 1 - probability)
    return arb(0) if p == 0 else -arb(p).log() * p - arb(-p).log1p() * (1 - p)


def logistic_lower_bound(data: RegressionData, alpha: Vector) -> Rational:
    """The dual objective at ``alpha``, which must be exactly feasible, rounded down."""
    require((alpha >= 0).all() and (alpha <= 1).all(), "alpha is a probability")
    entropy = sum(_entropy(p) * share for p, share in zip(alpha, data.share, strict=True))
    return below(entropy) - _penalty_conjugate(data, _correlations(data, data.share * data.y * alpha))
