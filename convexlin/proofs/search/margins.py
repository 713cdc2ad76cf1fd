"""The exact multipliers of an SVM, from a solver's floats."""

from __future__ import annotations

import numpy as np
from flint import fmpz

from convexlin.linalg import Array
from convexlin.proofs.checker.arithmetic import ONE, ZERO, Matrix, Rational, Vector, rational, vector, zeros
from convexlin.proofs.checker.data import MarginData, Optimum
from convexlin.proofs.checker.features import Linear, Radial, RationalFeatures
from convexlin.proofs.checker.margins import optimum
from convexlin.proofs.search.pivots import Program, minimise, rebalanced
from convexlin.proofs.search.systems import solve_bordered, solve_ridge

ROUNDED_BITS = 128


def _box(data: MarginData) -> tuple[Vector, Vector]:
    """The bounds of ``θ = y·alpha``."""
    positive = data.y > 0
    floor = -data.cost if data.loss == "hinge" else np.full(data.n, None)
    return np.where(positive, ZERO, floor), np.where(positive, data.cap, ZERO)


def feasible_multipliers(data: MarginData, hint: Vector) -> Vector:
    """An exactly feasible ``alpha`` near the hint."""
    alpha = np.maximum(hint, ZERO)
    if data.loss == "hinge":  # a solver's bound is C·s rounded, which may lie on either side of the true one
        alpha = np.where(alpha >= data.cost * rational(1 - 1e-15), data.cost, alpha)
    return data.y * rebalanced(data.y * alpha, *_box(data)) if data.intercept else alpha


def exact_multipliers(data: MarginData, features: RationalFeatures, feasible: Vector, deadline: float) -> Vector:
    """The optimal ``alpha``, from a feasible one."""
    return data.y * minimise(_Dual(data, features), data.y * feasible, deadline)


class _Dual(Program):
    """``min ½θᵀ(K + diag(ridge))θ − yᵀθ``. The price of ``Σθ = 0`` is ``b``."""

    def __init__(self, data: MarginData, features: RationalFeatures) -> None:
        self.data, self.features, self.squared = data, features, data.loss == "squared_hinge"
        self.linear, self.balanced = -data.y, data.intercept
        self.lower, self.upper = _box(data)

    def times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        product = self.features.times(rows, columns, values)
        if self.squared:
            _, here, there = np.intersect1d(rows, columns, return_indices=True)
            product[here] += self.data.ridge[rows[here]] * values[there]
        return product

    def solve(self, basis: Array, right: Vector, balance: Rational) -> tuple[Vector, Rational]:
        ridge, balance = self.data.ridge[basis], balance if self.balanced else None
        if self.squared and isinstance(self.features, Linear) and len(basis) > self.data.d:
            X = self.data.X[basis]
            w, b = solve_ridge(X, 1 / ridge, ONE, right, zeros(self.data.d), balance)
            return (right - b - X.times(w)) / ridge, b
        return solve_bordered(self.features.block(basis, basis), ridge, right, balance)

    def independent(self, candidates: Array) -> Array:
        if self.squared or not len(candidates):
            return candidates
        linear = isinstance(self.features, Linear)
        rows = self.data.X[candidates] if linear else self.features.block(candidates, candidates)
        return np.asarray(candidates[rows.with_ones(self.balanced).T.independent_columns()])


def rounded_optimum(data: MarginData, radial: Radial, feasible: Vector, deadline: float) -> Optimum:
    """The exact optimum under a rounded kernel: no proof about the true one, but a very good point for it."""
    rounded = _Rounded(data, radial)
    return optimum(data, rounded, exact_multipliers(data, rounded, feasible, deadline))


class _Rounded(RationalFeatures):
    """A radial kernel to ``ROUNDED_BITS`` binary places, with enough on the diagonal to keep it positive definite."""

    def __init__(self, data: MarginData, radial: Radial) -> None:
        super().__init__(data)
        self.radial, self.unit = radial, fmpz(2) ** ROUNDED_BITS

    def block(self, rows: Array, columns: Array) -> Matrix:
        nearest = ((ball * self.unit).mid().floor().unique_fmpz() for ball in self.radial.balls(rows, columns))
        integers = vector(nearest).reshape(len(rows), len(columns))
        integers[np.equal.outer(rows, columns)] += 2 * self.X.shape[0]
        return Matrix(integers, self.unit)
