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
from convexlin.solvers.boxes.coordinates import AHEAD, shuffle

_MOST_SWEEPS = 100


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
    """One Newton step on each logit. Records the error of each ``α``, and returns ``Σθ``."""
    total = 0.0
    for i in range(len(y)):
        total += y[i] * shares[i] * alpha[i]
    for m, i in enumerate(order):
        row_prefetch(X, order[min(m + AHEAD, len(order) - 1)])
        error = logits[i] + y[i] * (row_dot(X, i, z) + z[-1] + stiffness * total)
        q, old, u = shares[i] * (squares[i] + stiffness), alpha[i], logits[i]
        new = old
        for _ in range(8):
            residual = error + (u - logits[i]) + q * (new - old)
            u -= min(max(residual / (1 + q * new * (1 - new)), -2.0), 2.0)
            new = 1 / (1 + math.exp(min(-u, 700.0)))
            if abs(residual) < 0.3:
                break
        errors[i] = abs(error) * max(old * (1 - old), new * (1 - new))
        row_add(X, i, y[i] * shares[i] * (new - old), z)
        total += y[i] * shares[i] * (new - old)
        logits[i], alpha[i] = u, new
    return total


def ascend(problem: Model, tol: float) -> tuple[Point, bool]:
    """Sweep while that promises to reach ``tol`` in time, and say whether it did."""
    rows, y = problem.rows, problem.target
    shares, stiffness = (
        problem.risk.weight / problem.penalty.plain_ridge,
        0.1 * float(rows.squares.mean()) * problem.intercept,
    )
    logits, order = -np.log1p(1 + shares * rows.squares) - 2, np.arange(rows.n)
    alpha = 1 / (1 + np.exp(-logits))
    z = rows.adjoint(y * shares * alpha)
    z[-1], errors, each = 0.0, [1.0], np.empty(rows.n)
    fixed = rows.data, y, shares, rows.squares, stiffness
    while watch.current().allows_more(errors[-1] ** 2):
        shuffle(order)
        imbalance = stiffness * _sweep(*fixed, order, logits, alpha, z, each)
        z[-1] += imbalance
        errors.append(max(each.max(), abs(imbalance)) / alpha.max())
        if errors[-1] <= tol / 2:
            return problem.point(z, problem.risk.weight * y * alpha), True
        if len(errors) > 6 and not errors[-1] * (errors[-1] / errors[-5]) ** ((_MOST_SWEEPS - len(errors)) / 4) < tol:
            break
        slowest = np.flatnonzero(each > each.max() / 6)
        for _ in range(min(rows.n // (3 * len(slowest) + 1), 12) * (rows.work > 1e6)):
            _sweep(*fixed, slowest, logits, alpha, z, each)
    return problem.point(z, problem.risk.weight * y * alpha), False
