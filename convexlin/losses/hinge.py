"""The three costs of a margin ``y·f`` below 1, for ``y = ±1``."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression
from convexlin.losses.piecewise import Box, PiecewiseLoss


def _margin(y: Array, cap: float, ridge: float = 0.0) -> tuple[Box]:
    """``θ = y·α`` with ``0 ≤ α ≤ cap``."""
    signed = y * cap
    return (Box(y, np.minimum(signed, 0), np.maximum(signed, 0), ridge),)


@dataclass(frozen=True)
class Hinge(PiecewiseLoss):
    """``max(0, 1 − y·f)``."""

    most_classes = 2

    def value(self, y: Array, f: Array) -> Array:
        return np.maximum(1 - y * f, 0)

    def pieces(self, y: Array) -> tuple[Box]:
        return _margin(y, cap=1.0)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.pos(1 - cp.multiply(y, f)), []


@dataclass(frozen=True)
class SquaredHinge(PiecewiseLoss):
    """``max(0, 1 − y·f)²``."""

    most_classes = 2

    def value(self, y: Array, f: Array) -> Array:
        return np.maximum(1 - y * f, 0) ** 2

    def pieces(self, y: Array) -> tuple[Box]:
        return _margin(y, cap=np.inf, ridge=1 / 2)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.square(cp.pos(1 - cp.multiply(y, f))), []


@dataclass(frozen=True)
class HardMargin(PiecewiseLoss):
    """The constraint ``y·f ≥ 1`` of ``HardMarginSVM`` and ``Perceptron``. Its value is that of a margin that is met."""

    most_classes = 2
    hard = True

    def value(self, y: Array, f: Array) -> Array:
        return np.zeros(len(y))

    def pieces(self, y: Array) -> tuple[Box]:
        return _margin(y, cap=np.inf)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.Constant(np.zeros(len(y))), [cp.multiply(y, f) >= 1]
