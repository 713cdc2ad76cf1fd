"""A margin ``ρ`` that is a variable: the objective has ``Σ capᵢ·max(ρ − yᵢfᵢ, 0) − reward·ρ``.

For a fixed ``ρ`` that is a hinge loss like any other. Freeing it adds one equality to the dual, ``Σ yᵢθᵢ = reward``.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import TINY, Array
from convexlin.losses import Box, Hinge
from convexlin.model.intercepts import between_kinks
from convexlin.model.risk import PiecewiseRisk
from convexlin.model.training_set import Point

_ROUNDING = 1e-14  # of a sum of multipliers


@dataclass(frozen=True)
class Shortfall(Hinge):
    """``max(margin − y·f, 0)``."""

    margin: float = 0.0

    def value(self, y: Array, f: Array) -> Array:
        return np.maximum(self.margin - y * f, 0)

    def pieces(self, y: Array) -> tuple[Box]:
        return (super().pieces(y)[0]._replace(target=self.margin * y),)

    def primal_form(self, y: Array, f: Any) -> tuple[Any, list[Any]]:
        return super().primal_form(y, f + (1 - self.margin) * y)


class FreeMargin(NamedTuple):
    """If it ``is_intercept``, every ``y`` is +1 and ``b = −ρ``.

    Otherwise, with an intercept, the classes have a threshold each: ``ρ − b`` and ``ρ + b``. The samples that share a
    threshold are a *side*, whose multipliers have a fixed sum.
    """

    reward: float
    is_intercept: bool = False

    def sides(self, risk: PiecewiseRisk, intercept: bool) -> list[Array]:
        by_class = intercept and not self.is_intercept
        return [np.flatnonzero(risk.y == y) for y in (1, -1)] if by_class else [np.arange(len(risk.y))]

    def rho_of(self, point: Point) -> float | None:
        return -point.b if self.is_intercept else point.rho

    def with_rho(self, point: Point, rho: float) -> Point:
        """A point of the problem, from one whose margin is fixed."""
        return dataclasses.replace(point, b=0.0 - rho if self.is_intercept else point.b, rho=rho)

    def fixed_point(self, point: Point) -> Point:
        """The way back."""
        return dataclasses.replace(point, b=0.0) if self.is_intercept else point

    def balanced(self, risk: PiecewiseRisk, intercept: bool, theta: Array) -> Array:
        """A dual feasible point near ``θ``. Multipliers at their bounds move only if the others cannot."""
        alpha = risk.y * risk.clip(theta)
        sides = self.sides(risk, intercept)
        for side in sides:
            excess = alpha[side].sum() - self.reward / len(sides)
            room = alpha[side] if excess > 0 else risk.weight[side] - alpha[side]
            free_room = room * (alpha[side] > 0) * (alpha[side] < risk.weight[side])
            room = free_room if free_room.sum() >= abs(excess) or abs(excess) < _ROUNDING * self.reward else room
            alpha[side] -= excess * room / max(room.sum(), abs(excess), TINY)
        return risk.clip(risk.y * alpha)

    def best_levels(self, risk: PiecewiseRisk, intercept: bool, scores: Array) -> Levels:
        """For the ``scores`` of ``w`` alone. Each side's threshold is a quantile of its margins."""
        sides = self.sides(risk, intercept)
        ends = []
        for side in sides:
            margins = Box(risk.y[side] * scores[side], -risk.weight[side], np.zeros(len(side)))
            ends.append(between_kinks(margins, -self.reward / len(sides)))
        (low, high), (other_low, other_high) = ends[0], ends[-1]
        middle, other_middle = (start if end == math.inf else (start + end) / 2 for start, end in (ends[0], ends[-1]))
        rho, rho_interval = (middle + other_middle) / 2, ((low + other_low) / 2, (high + other_high) / 2)
        if self.is_intercept:
            return Levels(-rho, rho, (-high, -low), rho_interval)
        b_interval = ((other_low - high) / 2, (other_high - low) / 2) if intercept else (0.0, 0.0)
        return Levels((other_middle - middle) / 2, rho, b_interval, rho_interval)

    def best_rho(self, risk: PiecewiseRisk, scores: Array) -> float:
        """For the ``scores`` of ``w`` and ``b``."""
        return self.best_levels(risk, False, scores).rho


class Levels(NamedTuple):
    """A best ``b`` and ``ρ``, and the range of each over all best pairs."""

    b: float
    rho: float
    b_interval: tuple[float, float]
    rho_interval: tuple[float, float]
