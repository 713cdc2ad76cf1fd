"""The gamma loss, for positive amounts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss, x_log1p
from convexlin.losses.links import LOG


@dataclass(frozen=True)
class Gamma(SmoothLoss):
    """``y·e⁻ᶠ + f − log y − 1``: half the deviance, which depends only on the ratio of ``y`` to the mean ``eᶠ``."""

    link = LOG
    targets = "amounts above 0"

    def accepts(self, y: Array) -> Array:
        return y > 0

    def value(self, y: Array, f: Array) -> Array:
        log_ratio = np.log(y) - f
        return np.expm1(log_ratio) - log_ratio

    def derivative(self, y: Array, f: Array) -> Array:
        root = np.exp(-f / 2)  # e⁻ᶠ itself may overflow where its product with a tiny y does not
        return 1 - y * root * root

    def curvature(self, y: Array, f: Array) -> Array:
        root = np.exp(-f / 2)
        return y * root * root

    def slopes(self, y: Array) -> tuple[float, float]:
        return -np.inf, 1.0

    def conjugate(self, y: Array, g: Array) -> Array:
        return x_log1p(1 - g, -g) + g * (np.log(y) + 1)

    def in_units(self, unit: float) -> tuple[Gamma, float]:
        return self, 1.0

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        log_ratio = np.log(y) - f
        return cp.exp(log_ratio) - log_ratio - 1, []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        return -cp.entr(1 - g) + cp.multiply(np.log(y) + 1, g), []
