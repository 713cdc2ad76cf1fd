"""The logistic and softmax losses, and their conjugates."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.linalg import TINY, Array, column_sums, inner, largest
from convexlin.linalg.hessian import Curvature
from convexlin.problems.losses import SmoothLoss


def _p_log_p(p: Array) -> Array:
    return np.multiply(p, np.log(np.maximum(p, TINY)))


class Likelihood(SmoothLoss):
    """A loss whose gap is the divergence of ``alpha`` from the probabilities that the scores give."""

    @abstractmethod
    def _difference(self, alpha: Array, own: Array) -> tuple[Array, Array]:
        """Two new arrays, such that ``Σ first²/second`` is a sample's χ²."""

    def gap(self, f: Array, alpha: Array) -> float:
        change, spread = self._difference(alpha, self.alpha_at(f))
        tilt = np.divide(change, np.maximum(spread, 1e-200, out=spread), out=spread)
        if (size := largest(tilt)) < 1e-4:  # two close distributions diverge by half their χ², which cannot cancel
            return float(np.sum(self.weight @ np.multiply(change, tilt, out=tilt))) / 2 * (1 + size)
        return max(self.value(f) - self.dual_value(alpha) + inner(self.theta(alpha), f), 0.0)


class LogLoss(Likelihood):
    """``Σ weightᵢ log(1 + exp(−yᵢfᵢ))``; ``alpha`` is the probability given to the wrong class."""

    def value(self, f: Array) -> float:
        margin = self.target * f
        return inner(self.weight, np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0))

    def dual_value(self, alpha: Array) -> float:
        rest = (1 - alpha) * np.log1p(-np.minimum(alpha, 1 - 2**-53))
        return -inner(self.weight, _p_log_p(alpha) + rest)

    def _difference(self, alpha: Array, own: Array) -> tuple[Array, Array]:
        return alpha - own, own * (1 - own)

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


class CrossEntropy(Likelihood):
    """``Σ weightᵢ (log Σₖ exp fᵢₖ − fᵢ,yᵢ)`` for class numbers ``y``; ``alpha`` holds the probabilities.

    The true class's share is always taken as one less the others', which stays accurate near certainty.
    """

    def __init__(self, target: Array, weight: Array, classes: int) -> None:
        super().__init__(target, weight)
        self.classes = classes

    @cached_property
    def _own(self) -> Array:
        """The flat place of each sample's own class."""
        return np.asarray(np.arange(len(self.target)) * self.classes + self.target)

    def value(self, f: Array) -> float:
        from convexlin.linalg.probabilities import row_maxima

        relative = f - f.take(self._own)[:, None]
        top = row_maxima(np.maximum(relative, 0))
        relative -= top[:, None]
        others = np.exp(relative, out=relative)
        others.put(self._own, np.expm1(-top))
        return inner(self.weight, top + np.log1p(others @ np.ones(f.shape[1])))

    def dual_value(self, alpha: Array) -> float:
        others, ones = alpha.copy(), np.ones(alpha.shape[1])
        others.put(self._own, 0)
        wrong = others @ ones
        return -inner(self.weight, _p_log_p(others) @ ones + (1 - wrong) * np.log1p(-np.minimum(wrong, 1 - 2**-53)))

    def _difference(self, alpha: Array, own: Array) -> tuple[Array, Array]:
        return self.unweighted(alpha - own), own

    def theta(self, alpha: Array) -> Array:
        from convexlin.linalg.probabilities import misses

        return misses(alpha, self.target, self.weight)

    def shrunk(self, alpha: Array, factor: float) -> Array:
        return self.alpha_of(factor * self.theta(alpha))

    def unweighted(self, alpha: Array) -> Array:
        from convexlin.linalg.probabilities import misses

        return misses(alpha, self.target, np.ones(len(alpha)))

    def alpha_of(self, theta: Array) -> Array:
        alpha: Array = theta / -self.weight[:, None]
        alpha.put(self._own, alpha.take(self._own) + 1)
        return alpha

    def clip(self, alpha: Array) -> Array:
        return self._tilted(alpha, np.zeros(self.classes))

    def _tilted(self, alpha: Array, tilt: Array) -> Array:
        from convexlin.linalg.probabilities import normalised

        return normalised(alpha, np.exp(tilt), self.target)

    def balance(self, alpha: Array, total: Any) -> Array:
        """Tilt the classes' probabilities, as a change of the intercept would, by Newton's method."""
        for _ in range(30):
            theta = self.theta(alpha)
            excess = column_sums(theta) - total
            if not largest(excess) > 2e-16 * float(theta.take(self._own).sum()):
                break
            links = (alpha.T * self.weight) @ alpha * (1 - np.eye(self.classes))
            tilt = np.linalg.lstsq(np.diag(links.sum(axis=0)) - links, excess, rcond=1e-13)[0]
            alpha = self._tilted(alpha, tilt / max(1.0, largest(tilt)))
            if largest(tilt) < 1e-8:
                break
        return alpha

    def alpha_at(self, f: Array) -> Array:
        from convexlin.linalg.probabilities import softmax

        return softmax(f)

    def curvature(self, alpha: Array) -> Curvature:
        from convexlin.linalg.probabilities import spreads

        return Curvature(*spreads(alpha, self.target, self.weight))
