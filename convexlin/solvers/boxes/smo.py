"""Sequential minimal optimisation on a small Gram matrix."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled

_INDEX_BITS = 13
LARGEST_WORKING_SET = 1 << _INDEX_BITS
_INDEX = LARGEST_WORKING_SET - 1
_FLAT = 1e-13  # of a row's own curvature; a pair with less is a duplicate
_LEAST_CURVATURE = 1e-100


@compiled
def _best(values: Array, bits: Array) -> int:
    """The place of about the largest positive value, or −1. Integer keys let the search vectorise."""
    best = 0
    for m in range(len(values)):
        key = (bits[m] & ~_INDEX) | m
        best = key if key > best else best
    return best & _INDEX if best > _INDEX else -1


@compiled
def movable_gradients(gradient: Array, theta: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """``gradient`` where ``theta`` can rise, and where it can fall; elsewhere, the least eager value."""
    rising, falling = np.empty(len(gradient)), np.empty(len(gradient))
    for i in range(len(gradient)):
        rising[i] = gradient[i] if theta[i] < upper[i] else -np.inf
        falling[i] = gradient[i] if theta[i] > lower[i] else np.inf
    return rising, falling


@compiled
def optimise_pairs(
    K: Array, lower: Array, upper: Array, ridge: Array, theta: Array, gradient: Array, goal: float, limit: int
) -> int:
    """Improve pairs of multipliers, keeping their sum, until the dual's ``gradient`` is level to within ``goal``.

    The second of each pair is chosen for the gain of the exact step.
    """
    size = len(theta)
    scores, diagonal = np.empty(size), np.empty(size)
    bits = scores.view(np.int64)
    level = np.inf
    for m in range(size):
        diagonal[m] = K[m, m] + ridge[m]
        level = gradient[m] if theta[m] > lower[m] and gradient[m] < level else level
    for m in range(size):
        scores[m] = gradient[m] - level if theta[m] < upper[m] else 0.0
    for step in range(limit):
        i = _best(scores, bits)
        if i < 0:
            return step
        row, top, own = K[i], gradient[i], diagonal[i]
        violators = 0
        for m in range(size):
            gap = top - gradient[m] if theta[m] > lower[m] else 0.0
            curvature = own + diagonal[m] - 2 * row[m]
            scores[m] = gap * abs(gap) / (curvature if curvature > _FLAT * own else _FLAT * own + _LEAST_CURVATURE)
            violators += gap > goal
        j = _best(scores, bits)
        if violators == 0 or j < 0:
            return step
        room_i, room_j = upper[i] - theta[i], theta[j] - lower[j]
        amount = min(scores[j] / (top - gradient[j]), room_i, room_j)
        theta[i] = upper[i] if amount == room_i else theta[i] + amount
        theta[j] = lower[j] if amount == room_j else theta[j] - amount
        gradient[i] -= amount * ridge[i]
        gradient[j] += amount * ridge[j]
        other = K[j]
        level = min(gradient[j] - amount * (row[j] - other[j]), gradient[i] - amount * (row[i] - other[i])) - goal
        for m in range(size):
            gradient[m] -= amount * (row[m] - other[m])
            scores[m] = gradient[m] - level if theta[m] < upper[m] else 0.0
    return limit


@compiled
def optimise_singly(
    K: Array, lower: Array, upper: Array, ridge: Array, theta: Array, gradient: Array, goal: float, limit: int
) -> int:
    """The same without an intercept, where one multiplier can move alone."""
    size = len(theta)
    scores = np.empty(size)
    bits = scores.view(np.int64)
    i, amount = 0, 0.0
    for step in range(limit):
        row = K[i]
        for m in range(size):
            gradient[m] -= amount * row[m]
            room = theta[m] < upper[m] if gradient[m] > 0 else theta[m] > lower[m]
            scores[m] = abs(gradient[m]) if room else 0.0
        i = _best(scores, bits)
        if i < 0 or scores[i] <= goal or step == limit - 1:
            return step
        new = min(max(theta[i] + gradient[i] / (K[i, i] + ridge[i] + _LEAST_CURVATURE), lower[i]), upper[i])
        amount = new - theta[i]
        theta[i] = new
        gradient[i] -= amount * ridge[i]
    return limit
