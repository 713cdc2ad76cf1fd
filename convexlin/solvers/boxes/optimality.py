"""How far a ``Box``'s multipliers are from optimal."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array, inner
from convexlin.linalg.compiled import compiled
from convexlin.losses import Box


@compiled
def _violation(residual: Array, theta: Array, lower: Array, upper: Array, ridge: Array) -> float:
    worst = 0.0
    for i in range(len(theta)):
        gradient = residual[i] - ridge[i] * theta[i]
        room = theta[i] < upper[i] if gradient > 0 else theta[i] > lower[i]
        size = abs(gradient) if room else 0.0
        worst = size if size > worst else worst
    return worst


def violation(box: Box, residual: Array, theta: Array) -> float:
    """The largest breach of optimality, in the units of the scores."""
    return _violation(residual, theta, box.lower, box.upper, box.ridge)


def relative_gap(box: Box, residual: Array, theta: Array) -> float:
    """An estimate, for reports of progress."""
    gradient = residual - box.ridge * theta
    room = np.where(gradient > 0, box.upper - theta, theta - box.lower)
    mass = float(np.abs(theta).sum())
    return inner(np.abs(gradient), np.minimum(room, np.abs(theta).max())) / mass if mass else 1.0
