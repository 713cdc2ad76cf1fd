"""The loss of support vector regression."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression
from convexlin.losses.piecewise import Box, PiecewiseLoss
from convexlin.validation import as_number


@dataclass(frozen=True)
class EpsilonInsensitive(PiecewiseLoss):
    """``max(|y − f| − epsilon, 0)``: a hinge on each side of a tube."""

    epsilon: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", as_number(self.epsilon, "epsilon", at_least=0))

    def value(self, y: Array, f: Array) -> Array:
        return np.maximum(np.abs(y - f) - self.epsilon, 0)

    def pieces(self, y: Array) -> tuple[Box, Box]:
        return Box(y - self.epsilon, 0.0, 1.0), Box(y + self.epsilon, -1.0, 0.0)

    def in_units(self, unit: float) -> tuple[EpsilonInsensitive, float]:
        return replace(self, epsilon=self.epsilon / unit), unit

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.pos(cp.abs(y - f) - self.epsilon), []
