"""The squared error."""

from __future__ import annotations

from dataclasses import dataclass

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss


@dataclass(frozen=True)
class Squared(SmoothLoss):
    """``(y − f)²``. The fit estimates the mean."""

    quadratic = True

    def value(self, y: Array, f: Array) -> Array:
        return (y - f) ** 2

    def derivative(self, y: Array, f: Array) -> Array:
        return 2 * (f - y)

    def curvature(self, y: Array, f: Array) -> Array:
        return 0 * f + 2

    def conjugate(self, y: Array, g: Array) -> Array:
        return g * (y + g / 4)

    def in_units(self, unit: float) -> tuple[Squared, float]:
        return self, unit**2

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.square(y - f), []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        return cp.multiply(y, g) + cp.square(g) / 4, []
