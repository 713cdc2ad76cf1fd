"""Losses made of linear and quadratic pieces, whose duals are quadratic problems with bounds."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, Loss


class Box(NamedTuple):
    """The function of ``f`` that is the maximum of ``θ·(target − f) − ridge·θ²/2`` over ``lower ≤ θ ≤ upper``.

    ``θ`` attains it when the gradient ``target − f − ridge·θ`` is 0, or points out of the box at a bound.
    Each part is a number, or has one entry per sample.
    """

    target: Any
    lower: Any
    upper: Any
    ridge: Any = 0.0

    def take(self, chosen: Array | slice) -> Box:
        return Box(*(part[chosen] for part in self))

    def joined(self, other: Box) -> Box:
        return Box(*map(np.append, self, other))

    def times(self, weight: Any) -> Box:
        """The box of ``weight`` times the function."""
        return Box(self.target, weight * self.lower, weight * self.upper, self.ridge / weight)

    def clip(self, theta: Array) -> Array:
        return np.minimum(np.maximum(theta, self.lower), self.upper)

    def is_free(self, theta: Array) -> Array:
        return np.logical_and(self.lower < theta, theta < self.upper)


class PiecewiseLoss(Loss):
    """A sum of boxes, from which its conjugate follows."""

    strictly_convex = False

    @abstractmethod
    def pieces(self, y: Array) -> tuple[Box, ...]:
        """One box that contains ``θ = 0``; or one with ``θ ≥ 0`` and one, whose target is no less, with ``θ ≤ 0``."""

    def slopes(self, y: Array) -> tuple[Any, Any]:
        pieces = self.pieces(y)
        return -sum(piece.upper for piece in pieces), -sum(piece.lower for piece in pieces)

    def conjugate(self, y: Array, g: Array) -> Array:
        total = np.zeros(len(y))
        for piece in self.pieces(y):
            theta = piece.clip(-g)
            total += theta * (piece.ridge * theta / 2 - piece.target)
        return total

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        first, *others = self.pieces(y)
        parts = [cp.Variable(len(y), name="part") for _ in others]
        total, constraints = 0, []
        for piece, theta in zip([first, *others], [-g - sum(parts), *parts], strict=True):
            total -= cp.multiply(piece.target, theta)
            if np.any(piece.ridge):
                total += cp.multiply(piece.ridge / 2, cp.square(theta))
            for sign, bound in ((-1, piece.lower), (1, piece.upper)):
                finite = np.isfinite(bound)
                if np.all(finite):
                    constraints.append(theta <= bound if sign > 0 else theta >= bound)
                elif np.any(finite):  # a sample without this bound keeps its row, as 0 ≤ 1
                    constraints.append(cp.multiply(sign * finite, theta) <= np.where(finite, sign * bound, 1))
        return total, constraints

    def dual_form_at(self, y: Array, f: Array, g: Array) -> tuple[dict[str, Array], list[Array]]:
        """A bound's multiplier is the part of the box's gradient that points out of it."""
        pieces, multipliers = self.pieces(y), []
        for piece in pieces:
            for sign, bound in ((-1, piece.lower), (1, piece.upper)):
                if np.any(finite := np.isfinite(bound)):
                    gradient = piece.target - f - piece.ridge * np.where(finite, bound, 0)
                    multipliers.append(finite * np.maximum(sign * gradient, 0))
        return {"part": pieces[-1].clip(-g)}, multipliers
