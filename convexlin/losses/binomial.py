"""The binomial loss, for shares of successes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss, coin_entropy
from convexlin.losses.links import LOGIT


@dataclass(frozen=True)
class Binomial(SmoothLoss):
    """``log(1 + eᶠ) − y·f`` for a share ``0 ≤ y ≤ 1``. The numbers of trials are the weights."""

    link = LOGIT
    targets = "shares from 0 to 1"

    def accepts(self, y: Array) -> Array:
        return (y >= 0) & (y <= 1)

    def value(self, y: Array, f: Array) -> Array:
        return np.log1p(np.exp(-np.abs(f))) + np.maximum((1 - y) * f, -y * f)

    def derivative(self, y: Array, f: Array) -> Array:
        # The probability less y, written so that neither tail cancels.
        return (1 - y) / (1 + np.exp(-f)) - y / (1 + np.exp(f))

    def curvature(self, y: Array, f: Array) -> Array:
        odds = np.exp(-np.abs(f))
        return odds / (1 + odds) ** 2

    def slopes(self, y: Array) -> tuple[Array, Array]:
        return -y, 1 - y

    def conjugate(self, y: Array, g: Array) -> Array:
        return -coin_entropy(np.minimum(y + g, (1 - y) - g))

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.logistic(f) - cp.multiply(y, f), []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        return -cp.entr(y + g) - cp.entr(1 - y - g), []
