"""Dual coordinate ascent for L2-penalised logistic regression, which starts wide problems far faster than Newton.

With the other multipliers fixed, sample ``i``'s best ``α = σ(u)`` solves ``u + margin + q·(α − old α) = 0``, where
``q`` is how far its own ``α`` moves its margin. The intercept is handled as in ``coordinates``.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from convexlin import watch
from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, row_add, row_dot, row_prefetch
from convexlin.model import Model, Point
from convexlin.solvers.boxes.coordinates import AHEAD, equality_stiffness, shuffle

_MOST_SWEEPS = 100
_FIRST_SWEEPS, _RATE_SWEEPS = 6, 4  # before the rate of convergence is judged, and over which
_MOST_STEPS, _LONGEST_STEP, _CLOSE = 8, 2.0, 0.3  # of Newton's method on one logit
_LARGEST_EXPONENT = 700.0
_SLOW = 6  # times smaller than the worst error; rows beyond that get sweeps of their own
_MOST_EXTRA_SWEEPS = 12  # which together visit at most a third as many rows as a whole sweep
_WORTH_EXTRA_SWEEPS = 1e6  # multiply-adds in a pass


@compiled
def _sweep(
    X: Any,
    y: Array,
    shares: Array,
    squares: Array,
    stiffness: float,
    order: Array,
    logits: Array,
    alpha: Array,
    z: Array,
    errors: Array,
) -> float:
    """A few Newton steps on each logit. Records the error of each ``α``, and returns ``Σθ``."""
    total = 0.0
    for i in range(len(y)):
        total += y[i] * shares[i] * alpha[i]
    for m, i in enumerate(order):
        row_prefetch(X, order[min(m + AHEAD, len(order) - 1)])
        error = logits[i] + y[i] * (row_dot(X, i, z) + z[-1] + stiffness * total)
        q = shares[i] * (squares[i] + stiffness)
        u = logits[i]
        new = old = alpha[i]
        for _ in range(_MOST_STEPS):
            residual = error + (u - logits[i]) + q * (new - old)
            u -= min(max(residual / (1 + q * new * (1 - new)), -_LONGEST_STEP), _LONGEST_STEP)
            new = 1 / (1 + math.exp(min(-u, _LARGEST_EXPONENT)))
            if abs(residual) < _CLOSE:
                break
        errors[i] = abs(error) * max(old * (1 - old), new * (1 - new))
        row_add(X, i, y[i] * shares[i] * (new - old), z)
        total += y[i] * shares[i] * (new - old)
        logits[i], alpha[i] = u, new
    return total


def _last_error(errors: list[float]) -> float:
    """The error after the last sweep allowed, at the recent rate."""
    recent_gain = errors[-1] / errors[-1 - _RATE_SWEEPS]
    return errors[-1] * recent_gain ** ((_MOST_SWEEPS - len(errors)) / _RATE_SWEEPS)


def ascend(problem: Model, tol: float) -> tuple[Point, bool]:
    """Sweep while that promises to reach ``tol`` in time, and say whether it did."""
    rows, y = problem.rows, problem.target
    shares = problem.risk.weight / problem.penalty.plain_ridge
    stiffness = equality_stiffness(rows, problem.intercept)
    logits = -np.log1p(1 + shares * rows.squares) - 2
    alpha = 1 / (1 + np.exp(-logits))
    z = rows.adjoint(y * shares * alpha)
    z[-1] = 0.0
    order = np.arange(rows.n)
    errors = [1.0]  # after each sweep
    row_errors = np.empty(rows.n)
    fixed = rows.data, y, shares, rows.squares, stiffness
    while watch.current().allows_more(errors[-1] ** 2):
        shuffle(order)
        imbalance = stiffness * _sweep(*fixed, order, logits, alpha, z, row_errors)
        z[-1] += imbalance
        errors.append(max(row_errors.max(), abs(imbalance)) / alpha.max())
        if errors[-1] <= tol / 2:
            return problem.point(z, problem.risk.weight * y * alpha), True
        if len(errors) > _FIRST_SWEEPS and not _last_error(errors) < tol:
            break
        if rows.work > _WORTH_EXTRA_SWEEPS:
            slowest = np.flatnonzero(row_errors > row_errors.max() / _SLOW)
            for _ in range(min(rows.n // (3 * len(slowest) + 1), _MOST_EXTRA_SWEEPS)):
                _sweep(*fixed, slowest, logits, alpha, z, row_errors)
    return problem.point(z, problem.risk.weight * y * alpha), False
