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

from convexlin.linalg import TINY, Array, by_row, inner, largest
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


def _p_log_p(p: Array) -> Array:
    return np.multiply(p, np.log(np.maximum(p, TINY)))


class LogLoss(SmoothLoss):
    """``Σ weightᵢ log(1 + exp(−yᵢfᵢ))``; ``alpha`` is the probability given to the wrong class."""

    def value(self, f: Array) -> float:
        margin = self.target * f
        return inner(self.weight, np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0))

    def dual_value(self, alpha: Array) -> float:
        rest = (1 - alpha) * np.log1p(-np.minimum(alpha, 1 - 2**-53))
        return -inner(self.weight, _p_log_p(alpha) + rest)

    def gap(self, f: Array, alpha: Array) -> float:
        own = self.alpha_at(f)
        change = alpha - own
        tilt = change / np.maximum(own * (1 - own), 1e-200)
        if (size := largest(tilt)) < 1e-4:  # two close distributions diverge by half their χ², which cannot cancel
            return inner(self.weight * change, tilt) / 2 * (1 + size)
        return max(self.value(f) - self.dual_value(alpha) + inner(self.theta(alpha), f), 0.0)

    @cached_property
    def _signed_weight(self) -> Array:
        return np.multiply(self.weight, self.target)

    def theta(self, alpha: Array) -> Array:
        return np.multiply(self._signed_weight, alpha)

    def alpha_of(self, theta: Array) -> Array:
        return np.divide(theta, self._signed_weight)

    def clip(self, alpha: Array) -> Array:
        return alpha.clip(0.0, 1.0)

    def alpha_at(self, f: Array) -> Array:
        from convexlin.linalg.probabilities import wrong_class

        return wrong_class(f, self.target)

    def curvature(self, alpha: Array) -> Curvature:
        return Curvature(self.weight * alpha * (1 - alpha))


class CrossEntropy(SmoothLoss):
    """``Σ weightᵢ (log Σₖ exp fᵢₖ − fᵢ,yᵢ)`` for class numbers ``y``; ``alpha`` holds the probabilities.

    The true class's share is always taken as one less the others', which stays accurate near certainty.
    """

    @cached_property
    def _own(self) -> tuple[Array, Array]:
        return np.arange(len(self.target)), self.target

    def value(self, f: Array) -> float:
        relative = f - f[self._own][:, None]
        top = relative.max(axis=1)
        others = np.exp(relative - top[:, None])
        others[self._own] = np.expm1(-top)
        return inner(self.weight, top + np.log1p(others.sum(axis=1)))

    def _wrong(self, alpha: Array) -> tuple[Array, Array]:
        others = alpha.copy()
        others[self._own] = 0
        return others, others @ np.ones(others.shape[1])

    def dual_value(self, alpha: Array) -> float:
        others, wrong = self._wrong(alpha)
        own = (1 - wrong) * np.log1p(-np.minimum(wrong, 1 - 2**-53))
        return -inner(self.weight, _p_log_p(others).sum(axis=1) + own)

    def gap(self, f: Array, alpha: Array) -> float:
        return max(self.value(f) - self.dual_value(alpha) + inner(self.theta(alpha), f), 0.0)

    def theta(self, alpha: Array) -> Array:
        theta, wrong = self._wrong(alpha)
        theta[self._own] = -wrong
        theta *= -self.weight[:, None]
        return theta

    def alpha_of(self, theta: Array) -> Array:
        alpha: Array = theta / -self.weight[:, None]
        alpha[self._own] += 1
        return alpha

    def clip(self, alpha: Array) -> Array:
        positive = np.maximum(alpha, 0.0)
        positive[self._own] += TINY
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))

    def balance(self, alpha: Array, total: Any) -> Array:
        """Tilt the classes' probabilities, as a change of the intercept would, by Newton's method."""
        for _ in range(30):
            theta = self.theta(alpha)
            excess = theta.sum(axis=0) - total
            if not largest(excess) > 1e-16 * np.abs(theta).sum():
                break
            diagonal, coupling = self.curvature(alpha)
            assert coupling is not None
            hessian = -coupling.T @ coupling
            np.fill_diagonal(hessian, diagonal.sum(axis=0))
            tilt = np.linalg.lstsq(hessian, excess, rcond=1e-13)[0]
            alpha = self.clip(alpha * np.exp(tilt / max(1.0, largest(tilt))))
            if largest(tilt) < 1e-8:
                break
        return alpha

    def alpha_at(self, f: Array) -> Array:
        from convexlin.linalg.probabilities import softmax

        return softmax(f)

    def curvature(self, alpha: Array) -> Curvature:
        rest = 1 - alpha
        rest[self._own] = self._wrong(alpha)[1]
        weight = self.weight[:, None]
        return Curvature(weight * alpha * rest, np.sqrt(weight) * alpha)


class MarginLoss(Loss):
    """The cost of a margin ``yᵢfᵢ`` below 1, for every SVM and the perceptron.

    Its conjugate is ``−Σ (αᵢ − ridgeᵢ·αᵢ²/2)`` on ``0 ≤ αᵢ ≤ upperᵢ``. With ``weight = C·s``, the hinge has
    ``upper = weight``, the squared hinge has ``ridge = 1/(2·weight)``, and a hard margin has neither.
    """

    def __init__(self, target: Array, weight: Array, kind: str) -> None:
        super().__init__(target, weight)
        self.hard, self.squared = kind == "hard", kind == "squared_hinge"
        self.upper = weight if kind == "hinge" else np.full(len(target), np.inf)
        self.ridge = 1 / (2 * weight) if self.squared else np.zeros(len(target))

    def value(self, f: Array) -> float:
        """A hard margin is a constraint, and costs nothing here."""
        if self.hard:
            return 0.0
        shortfall = np.maximum(1 - self.target * f, 0)
        return inner(self.weight, shortfall**2 if self.squared else shortfall)

    def dual_value(self, alpha: Array) -> float:
        return float(alpha.sum()) - (inner(self.ridge * alpha, alpha) / 2 if self.squared else 0.0)

    def gap(self, f: Array, alpha: Array) -> float:
        distance = 1 - self.target * f
        shortfall = np.maximum(distance, 0)
        outside = inner(alpha, shortfall - distance)
        if self.squared:
            return outside + inner(self.weight, (shortfall - self.ridge * alpha) ** 2)
        return outside if self.hard else outside + inner(self.upper - alpha, shortfall)

    def theta(self, alpha: Array) -> Array:
        return np.multiply(self.target, alpha)

    def clip(self, alpha: Array) -> Array:
        return np.minimum(np.maximum(alpha, 0.0), self.upper)

    def best_intercepts(self, scores: Array, tilt: float = 0.0) -> tuple[float, float]:
        """The interval of ``b`` that minimises ``L(scores + b) + tilt·b``.

        Under a hard margin it is the feasible interval, or the least infeasible point.
        """
        kinks, positive = self.target - scores, self.target > 0
        if self.hard:
            low, high = float(kinks[positive].max()), float(kinks[~positive].min())
            return (low, high) if low <= high else ((low + high) / 2,) * 2
        if self.squared:
            return self._squared_hinge_intercepts(kinks, positive, tilt)
        # The slope starts at minus the positive class's weight, and each kink adds its sample's weight.
        if not tilt and self.weight.min() == self.weight.max():
            count = np.count_nonzero(positive)
            kinks.partition(count)
            return float(kinks[:count].max()), float(kinks[count])
        order = np.argsort(kinks)
        slopes = np.cumsum(self.weight[order]) - (self.weight @ positive - tilt)
        flat = 1e-15 * len(kinks) ** 0.5 * float(self.weight.sum()) + 1e-9 * abs(tilt)
        ends = np.concatenate([[-np.inf], kinks[order], [np.inf]])
        slopes = np.append(slopes[0] - self.weight[order[0]], slopes)
        return float(ends[np.searchsorted(slopes, -flat)]), float(ends[np.searchsorted(slopes, flat)])

    def _squared_hinge_intercepts(self, kinks: Array, positive: Array, tilt: float) -> tuple[float, float]:
        low, high = float(np.where(positive, kinks, -np.inf).max()), float(np.where(positive, np.inf, kinks).min())
        if low <= high and not tilt:
            return low, high
        reach = abs(tilt) / float(self.weight.min())
        low, high, b = min(low, high) - reach, max(low, high) + reach, 0.0
        for _ in range(100):  # Newton's method on a piecewise linear slope, kept inside a bracket
            b = b if low <= b <= high else (low + high) / 2
            active = self.weight * ((kinks > b) == positive)
            slope, curvature = inner(active, b - kinks) + tilt / 2, float(active.sum())
            step = slope / curvature if curvature else np.inf
            if abs(step) <= 1e-15 * max(1.0, abs(b)):
                break
            low, high = (low, np.nextafter(b, low)) if slope > 0 else (np.nextafter(b, high), high)
            b -= step
        return b, b
