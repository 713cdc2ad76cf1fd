"""The form in which solvers see an SVM's dual, and any other quadratic problem with bounds:

    maximise  Σ (targetᵢ·θᵢ − ridgeᵢ·θᵢ²/2) − ½‖Σ θᵢφ(xᵢ)‖²   over  lower ≤ θ ≤ upper,  with Σθᵢ = 0 for an intercept.

With ``residual = target − f``, it is optimal when ``residual − ridge·θ`` is 0 wherever ``θ`` is free, and
pushes ``θ`` against its bound elsewhere.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array, inner
from convexlin.linalg.compiled import compiled
from convexlin.problems.margin_loss import MarginLoss


@compiled
def _violation(residual: Array, theta: Array, lower: Array, upper: Array, ridge: Array) -> float:
    worst = 0.0
    for i in range(len(theta)):
        push = residual[i] - ridge[i] * theta[i]
        room = theta[i] < upper[i] if push > 0 else theta[i] > lower[i]
        size = abs(push) if room else 0.0
        worst = size if size > worst else worst
    return worst


class Box(NamedTuple):
    target: Array
    lower: Array
    upper: Array
    ridge: Array

    @classmethod
    def of(cls, loss: MarginLoss) -> Box:
        signed = loss.target * loss.upper
        return cls(loss.target, np.minimum(signed, 0.0), np.maximum(signed, 0.0), loss.ridge)

    def take(self, chosen: Array) -> Box:
        return Box(*(part[chosen] for part in self))

    def joined(self, other: Box) -> Box:
        return Box(*map(np.append, self, other))

    def clip(self, theta: Array) -> Array:
        return np.minimum(np.maximum(theta, self.lower), self.upper)

    def is_free(self, theta: Array) -> Array:
        return np.logical_and(self.lower < theta, theta < self.upper)

    def violation(self, residual: Array, theta: Array) -> float:
        """The largest breach of optimality, in the units of the scores."""
        return _violation(residual, theta, self.lower, self.upper, self.ridge)

    def relative_gap(self, residual: Array, theta: Array) -> float:
        """An estimate, for reports of progress."""
        push = residual - self.ridge * theta
        room = np.where(push > 0, self.upper - theta, theta - self.lower)
        mass = float(np.abs(theta).sum())
        return inner(np.abs(push), np.minimum(room, np.abs(theta).max())) / mass if mass else 1.0
