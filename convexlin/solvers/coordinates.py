"""Dual coordinate ascent for a linear SVM: the quickest method for wide data, while it converges."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, row_add, row_dot, row_length
from convexlin.linalg.rows import Rows
from convexlin.solvers.box import Box
from convexlin.solvers.watch import Watch

_BETWEEN_INTERRUPTS = 1e8  # multiply-adds


@compiled
def _epochs(
    X: Any, squares: Array, box: tuple[Array, ...], stiffness: float,
    theta: Array, z: Array, order: Array, goal: float, budget: float,
) -> tuple[float, float]:  # fmt: skip
    """Sweep in random order until the violation is below ``goal`` or ``budget`` multiply-adds are spent.

    The equality ``Σθ = 0`` is a penalty of the given stiffness, whose multiplier ``b`` is updated each sweep.
    A row far on the right side of its bound is set aside until the others have converged.
    """
    target, lower, upper, ridge = box
    count, spent, worst, total, seed = len(order), 0.0, np.inf, 0.0, np.uint64(len(order))
    for i in range(len(theta)):
        total += theta[i]
    checked = np.inf
    while spent < budget:
        whole, slack, worst, position = count == len(order), worst, 0.0, 0
        while position < count:
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = position + np.int64((seed >> np.uint64(32)) * np.uint64(count - position) >> np.uint64(32))
            i = order[other]
            order[other], order[position] = order[position], i
            spent += row_length(X, i) + 8
            push = target[i] - row_dot(X, i, z) - z[-1] - stiffness * total - ridge[i] * theta[i]
            if theta[i] < upper[i] if push > 0 else theta[i] > lower[i]:
                worst = max(worst, abs(push))
                new = min(max(theta[i] + push / (squares[i] + stiffness + ridge[i] + 1e-200), lower[i]), upper[i])
                row_add(X, i, new - theta[i], z)
                total += new - theta[i]
                theta[i] = new
            elif abs(push) > slack:
                count -= 1
                order[position], order[count] = order[count], i
                continue
            position += 1
        z[-1] += stiffness * total
        worst = max(worst, abs(stiffness * total))
        if whole:
            checked = worst
            if worst <= goal:
                break
        elif worst <= max(goal, checked * 1e-2 if checked > 1e-3 else 0.0):
            count = len(order)
    return worst if whole else max(worst, 2 * goal), spent


def ascend(
    rows: Rows, box: Box, theta: Array, z: Array, intercept: bool, goal: float, budget: float, watch: Watch
) -> float:
    """Improve ``theta`` and ``z`` in place within a budget of multiply-adds, and return the violation."""
    stiffness = 0.1 * float(rows.squares.mean()) * intercept
    order, violation = np.arange(rows.n), np.inf
    while budget > 0 and violation > goal and watch.allows_more(min(violation, 1.0)):
        portion = min(budget, max(_BETWEEN_INTERRUPTS, 5.0 * rows.stored))
        violation, spent = _epochs(rows.data, rows.squares, tuple(box), stiffness, theta, z, order, goal, portion)
        budget -= spent
    return violation
