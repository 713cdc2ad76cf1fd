"""The losses ``L(f)`` and their conjugates. A loss sees scores and targets, never ``X``.

``alpha`` is the dual variable as users know it; ``θ`` is its signed, weighted form, for which

    P − D = [L(f) + L*(−θ) + θᵀf] + [R(w) + R*(Xᵀθ) − wᵀXᵀθ] − b·1ᵀθ
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.linalg import Array, by_row, inner
from convexlin.linalg.hessian import Curvature


class Loss(ABC):
    """A weighted sum of one convex term per sample."""

    def __init__(self, target: Array, weight: Array) -> None:
        self.target, self.weight = target, weight

    @abstractmethod
    def value(self, f: Array) -> float:
        """``L(f)``."""

    @abstractmethod
    def dual_value(self, alpha: Array) -> float:
        """``−L*(−θ)``, for ``alpha`` in the domain."""

    @abstractmethod
    def gap(self, f: Array, alpha: Array) -> float:
        """``L(f) + L*(−θ) + θᵀf``, summed sample by sample so that nothing cancels."""

    @abstractmethod
    def theta(self, alpha: Array) -> Array:
        """The signed, weighted dual variable."""

    @abstractmethod
    def clip(self, alpha: Array) -> Array:
        """A nearby point of the conjugate's domain."""

    def balance(self, alpha: Array, total: Any) -> Array:
        """A nearby point of the domain with ``1ᵀθ = total``, if there is one.

        Shrinking the heavier class keeps every multiplier within its bounds, which clipping would not.
        """
        theta = self.theta(alpha)
        excess = theta.sum() - total
        heavy = theta * excess > 0
        mass = theta @ heavy
        return alpha * (1 - heavy * min(excess / mass, 1.0)) if mass else alpha


class SmoothLoss(Loss):
    """A differentiable mean loss, whose ``weight`` sums to 1."""

    #: The size against which a change of score is judged.
    unit = 1.0

    @abstractmethod
    def alpha_at(self, f: Array) -> Array:
        """The dual variable that belongs to the scores: its ``θ`` is ``−∇L(f)``."""

    @abstractmethod
    def alpha_of(self, theta: Array) -> Array:
        """The inverse of ``theta``."""

    def shrunk(self, alpha: Array, factor: float) -> Array:
        """The dual variable whose ``θ`` is ``factor`` times as large."""
        return factor * alpha

    def unweighted(self, alpha: Array) -> Array:
        """``θ`` per unit of weight, up to a sign and a constant factor."""
        return alpha

    @abstractmethod
    def curvature(self, alpha: Array) -> Curvature:
        """``∇²L`` at the scores to which ``alpha`` belongs."""

    def theta_size(self, theta: Array) -> float:
        """The length against which ``θ``'s correlation with a column is judged."""
        return math.sqrt(inner(theta, theta / by_row(self.weight, theta)))


class SquaredError(SmoothLoss):
    """``Σ weightᵢ (yᵢ − fᵢ)²``; ``alpha`` is the residual."""

    def __init__(self, target: Array, weight: Array, intercept: bool = False) -> None:
        super().__init__(target, weight)
        spread = target - weight @ target if intercept and target.min() < target.max() else target
        self.unit = inner(weight * spread, spread) ** 0.5 or 1.0

    def value(self, f: Array) -> float:
        residual = self.target - f
        return inner(self.weight * residual, residual)

    def dual_value(self, alpha: Array) -> float:
        return inner(self.weight * alpha, 2 * self.target - alpha)

    def gap(self, f: Array, alpha: Array) -> float:
        return self.value(f + alpha)

    def theta(self, alpha: Array) -> Array:
        return np.multiply(self._twice, alpha)

    def alpha_of(self, theta: Array) -> Array:
        return np.divide(theta, self._twice)

    def clip(self, alpha: Array) -> Array:
        return alpha

    def balance(self, alpha: Array, total: Any) -> Array:
        return np.asarray(alpha - (self.weight @ alpha - total / 2))

    def alpha_at(self, f: Array) -> Array:
        return np.subtract(self.target, f)

    def curvature(self, alpha: Array) -> Curvature:
        return Curvature(self._twice)

    def theta_size(self, theta: Array) -> float:
        return 2 * self.unit  # an exact fit has θ = 0

    @cached_property
    def _twice(self) -> Array:
        return 2 * self.weight
