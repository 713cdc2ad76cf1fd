"""The logistic loss, for two classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss, coin_entropy
from convexlin.losses.links import LOGIT


@dataclass(frozen=True)
class Logistic(SmoothLoss):
    """``log(1 + exp(−y·f))`` for ``y = ±1``. Its slope is ``−y`` times the probability given to the wrong class."""

    link = LOGIT
    most_classes = 2

    def value(self, y: Array, f: Array) -> Array:
        return np.log1p(np.exp(-np.abs(f))) - np.minimum(y * f, 0)

    def derivative(self, y: Array, f: Array) -> Array:
        return -y / (1 + np.exp(y * f))

    def curvature(self, y: Array, f: Array) -> Array:
        odds = np.exp(-np.abs(f))
        return odds / (1 + odds) ** 2

    def slopes(self, y: Array) -> tuple[Array, Array]:
        return np.minimum(-y, 0), np.maximum(-y, 0)

    def conjugate(self, y: Array, g: Array) -> Array:
        return -coin_entropy(np.abs(g))

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.logistic(cp.multiply(-y, f)), []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        wrong = cp.multiply(-y, g)
        return -cp.entr(wrong) - cp.entr(1 - wrong), []
