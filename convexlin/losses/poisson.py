"""The Poisson loss, for counts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss, x_log1p, x_log_x
from convexlin.losses.links import LOG


@dataclass(frozen=True)
class Poisson(SmoothLoss):
    """``eᶠ − y·f + y·log y − y``: half the deviance, which is 0 where the mean ``eᶠ`` equals ``y``."""

    link = LOG
    targets = "counts or rates of at least 0"

    def accepts(self, y: Array) -> Array:
        return y >= 0

    def value(self, y: Array, f: Array) -> Array:
        log_ratio = f - np.log(np.where(y > 0, y, 1))  # the terms of the definition cancel for large counts
        return np.where(y > 0, y * (np.expm1(log_ratio) - log_ratio), np.exp(f))

    def derivative(self, y: Array, f: Array) -> Array:
        return np.exp(f) - y

    def curvature(self, y: Array, f: Array) -> Array:
        return np.exp(f)

    def slopes(self, y: Array) -> tuple[Array, float]:
        return -y, np.inf

    def conjugate(self, y: Array, g: Array) -> Array:
        """``μ·log μ − y·log y − g``, where ``μ = y + g`` is the mean that has this slope."""
        count = np.where(y > 0, y, 1)
        return np.where(y > 0, x_log1p(y + g, g / count) + g * np.log(count), x_log_x(g)) - g

    def in_units(self, unit: float) -> tuple[Poisson, float]:
        return self, unit

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.exp(f) - cp.multiply(y, f) + x_log_x(y) - y, []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        return -cp.entr(y + g) - x_log_x(y) - g, []
