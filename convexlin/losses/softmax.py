"""The cross-entropy of softmax, the one loss with a score for each class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.curvature import Curvature
from convexlin.losses.base import Constrained, Expression, SmoothLoss, x_log1p, x_log_x
from convexlin.losses.links import LOG


def _own(y: Array, like: Array) -> Array:
    """The flat place of each sample's own class."""
    return np.arange(len(y)) * like.shape[1] + y


@dataclass(frozen=True)
class Softmax(SmoothLoss):
    """``log Σₖ exp(fₖ) − f_y``, for class numbers ``y``. The slopes are the probabilities, less 1 for the own class.

    The own class's slope is always minus the sum of the others', which stays accurate near certainty.
    """

    link = LOG
    most_classes = np.inf

    def value(self, y: Array, f: Array) -> Array:
        from convexlin.linalg.probabilities import row_maxima

        own = _own(y, f)
        relative = f - f.take(own)[:, None]
        top = row_maxima(np.maximum(relative, 0))
        relative -= top[:, None]
        others = np.exp(relative, out=relative)
        others.put(own, np.expm1(-top))
        return top + np.log1p(others @ np.ones(f.shape[1]))

    def derivative(self, y: Array, f: Array) -> Array:
        from convexlin.linalg.probabilities import misses, softmax

        return misses(softmax(f), y, np.full(len(y), -1.0))

    def curvature(self, y: Array, f: Array) -> Array:
        return self.hessian(y, f).diagonal

    def hessian(self, y: Array, f: Array) -> Curvature:
        from convexlin.linalg.probabilities import softmax, variances

        probabilities = softmax(f)
        return Curvature(variances(probabilities), probabilities)

    def clip(self, y: Array, g: Array) -> Array:
        own = _own(y, g)
        others = np.maximum(g, 0)
        others.put(own, 0)
        wrong = others @ np.ones(g.shape[1])
        if wrong.max() > 1:
            others /= np.maximum(wrong, 1)[:, None]
        others.put(own, -np.minimum(wrong, 1))
        return others

    def conjugate(self, y: Array, g: Array) -> Array:
        """Minus the entropy of the probabilities."""
        own = g.take(_own(y, g))
        return x_log_x(np.maximum(g, 0)) @ np.ones(g.shape[1]) + x_log1p(1 + own, own)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        indicator = np.eye(f.shape[1])[y]
        return cp.log_sum_exp(f, axis=1) - cp.sum(cp.multiply(indicator, f), axis=1), []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        import cvxpy as cp

        probabilities = np.eye(g.shape[1])[y] + g
        return -cp.sum(cp.entr(probabilities), axis=1), [cp.sum(g, axis=1) == 0]

    def dual_form_at(self, y: Array, f: Array, g: Array) -> tuple[dict[str, Array], list[Array]]:
        return {}, [self.value(y, f) + f.take(_own(y, f)) - 1]
