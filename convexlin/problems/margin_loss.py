"""The hinge, the squared hinge and the hard margin, as one loss."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array, inner
from convexlin.problems.losses import Loss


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
