"""Exact least-squares coefficients, and logistic ones to more digits than a float has."""

from __future__ import annotations

import numpy as np
from flint import arb

from convexlin.linalg import Array
from convexlin.proofs.checker.arithmetic import (
    ONE,
    ZERO,
    Matrix,
    Rational,
    Vector,
    below,
    dot,
    rationals,
    total,
    vector,
    zeros,
)
from convexlin.proofs.checker.data import RegressionData
from convexlin.proofs.search.pivots import Program, minimise, rebalanced
from convexlin.proofs.search.systems import solve_bordered, solve_ridge

WEIGHT_BITS = 173  # the most that Newton's weights span, of which a float has 53


def _balance(data: RegressionData) -> Rational | None:
    return ZERO if data.intercept else None


def _independent_columns(data: RegressionData, candidates: Array) -> Array:
    """Of each other, and of the intercept."""
    pivots = data.X[:, candidates].with_ones(data.intercept).independent_columns()
    return np.asarray(candidates[pivots[1:] - 1 if data.intercept else pivots])


def exact_coefficients(data: RegressionData, hint: Vector, deadline: float) -> tuple[Vector, Rational, Vector | None]:
    """``w`` and ``b`` and, if ``w`` is the shortest of many, the combination of rows that gives it."""
    if data.l1 != 0:
        parts = minimise(_Lasso(data), np.concatenate([np.maximum(hint, ZERO), np.minimum(hint, ZERO)]), deadline)
        w = parts[: data.d] + parts[data.d :]
        b = dot(data.share, data.y) - dot(data.X.transposed_times(data.share), w) if data.intercept else ZERO
        return w, b, None
    columns = np.arange(data.d) if data.l2 != 0 else _independent_columns(data, np.arange(data.d))
    X = data.X[:, columns]
    if len(columns) == data.d:
        return *_fit(data, X), None

    # The shortest w that gives the fitted values on independent rows gives them on all.
    rows = X.with_ones(data.intercept).T.independent_columns()
    if len(columns) + data.intercept >= data.n:  # the fit is perfect
        fitted = data.y[rows]
    else:
        w, b = _fit(data, X)
        fitted = X[rows].times(w) + b
    combination, chosen = zeros(data.n), data.X[rows]
    combination[rows], b = solve_bordered(chosen.products(chosen), zeros(len(rows)), fitted, _balance(data))
    return chosen.transposed_times(combination[rows]), b, combination


def _fit(data: RegressionData, X: Matrix) -> tuple[Vector, Rational]:
    """``w`` and ``b`` on some of the columns, without ``l1``."""
    return solve_ridge(X, 2 * data.share, data.l2, data.y, zeros(X.shape[1]), _balance(data))


class _Lasso(Program):
    """Least squares with ``b`` eliminated, over the positive parts of ``w`` and then its negative parts."""

    balanced = False

    def __init__(self, data: RegressionData) -> None:
        self.data, unbounded = data, np.full(data.d, None)
        correlations = data.X.transposed_times(self._weighted(data.y))
        self.linear = np.concatenate([data.l1 - correlations, -data.l1 - correlations])
        self.lower, self.upper = np.concatenate([zeros(data.d), unbounded]), np.concatenate([unbounded, zeros(data.d)])

    def _weighted(self, values: Vector) -> Vector:
        return 2 * self.data.share * (values - dot(self.data.share, values) if self.data.intercept else values)

    def times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        X, d = self.data.X, self.data.d
        distinct, places = np.unique(rows % d, return_inverse=True)
        product = X[:, distinct].transposed_times(self._weighted(X[:, columns % d].times(values)))[places]
        _, here, there = np.intersect1d(rows, columns, return_indices=True)
        product[here] += self.data.l2 * values[there]
        return product

    def solve(self, basis: Array, right: Vector, balance: Rational) -> tuple[Vector, Rational]:
        data = self.data
        step, _ = solve_ridge(data.X[:, basis % data.d], 2 * data.share, data.l2, zeros(data.n), -right, _balance(data))
        return step, ZERO

    def independent(self, candidates: Array) -> Array:
        if self.data.l2 != 0 or not len(candidates):
            return candidates
        columns = candidates % self.data.d
        return np.asarray(candidates[np.isin(columns, _independent_columns(self.data, columns))])


def feasible_probabilities(data: RegressionData, hint: Vector) -> Vector:
    """An exactly feasible ``alpha`` near the hint."""
    alpha, signed = np.clip(hint, ZERO, ONE), data.share * data.y
    if not data.intercept:
        return alpha
    return rebalanced(signed * alpha, np.minimum(signed, ZERO), np.maximum(signed, ZERO)) / signed


def probabilities(data: RegressionData, w: Vector, b: Rational) -> Vector:
    """Of the wrong class, to the working precision."""
    margins = data.y * (data.X.times(w) + b)
    return vector(below(arb(min(-margin, ZERO)).exp() / (1 + arb(-abs(margin)).exp())) for margin in margins)


def newton_step(data: RegressionData, w: Vector, b: Rational) -> tuple[Vector, Rational]:
    """One step for the logistic loss. Coefficients that ``l1`` holds at 0 stay there."""
    alpha, active = probabilities(data, w, b), np.flatnonzero((w != 0) | (data.l1 == 0))
    theta, X = data.share * data.y * alpha, data.X[:, active]
    curvature = np.array([float(arb(value)) for value in data.share * alpha * (1 - alpha)])  # rough costs only speed
    weights = rationals(np.maximum(curvature, max(2.0 ** (53 - WEIGHT_BITS) * curvature.max(), 1e-300)))
    gradient = data.l2 * w[active] + np.where(w[active] > 0, data.l1, -data.l1) - X.transposed_times(theta)
    step, shift = solve_ridge(X, weights, data.l2, zeros(data.n), gradient, -total(theta) if data.intercept else None)
    w = w.copy()
    w[active] = vector(below(arb(value)) for value in w[active] + step)
    return w, below(arb(b + shift))
