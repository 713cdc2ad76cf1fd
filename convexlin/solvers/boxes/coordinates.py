"""Dual coordinate ascent for a linear SVM: the quickest method for wide data, while it converges.

It works on three nested sets: all rows; those not far beyond a bound; and the few that converge slowest, such as
near-duplicates with opposite labels. The equality ``Σθ = 0`` is a penalty, whose multiplier is ``b``.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin import watch
from convexlin.costs import RANDOM_ROW
from convexlin.data.rows import Rows
from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, row_add, row_dot, row_length, row_prefetch
from convexlin.losses import Box

AHEAD = 3  # rows, which are fetched before they are needed
_STIFFNESS = 0.1  # of a row's mean squared length
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's linear congruential generator
_BURST = 2e5  # multiply-adds on the near rows, before they are chosen again
_RECHECK = 30  # times that the violation may fall before all rows are swept again,
_TRUSTED = 1e-3  # unless it was already this small
_SLOW = 1 / 8  # of the worst violation; rows beyond it get sweeps of their own, if they are at most this share
_SLOW_GAIN = 20  # times that those sweeps should lower it


@compiled
def shuffle(order: Array) -> None:
    """Permute in place, seeded by the present order so that a solve can be repeated."""
    seed = np.uint64(len(order) + order[0])
    for position in range(len(order)):
        seed = seed * np.uint64(_MULTIPLIER) + np.uint64(_INCREMENT)
        other = np.int64((seed >> np.uint64(32)) * np.uint64(position + 1) >> np.uint64(32))
        order[other], order[position] = order[position], order[other]


@compiled
def _sweeps(
    X: Any, squares: Array, box: tuple[Array, ...], stiffness: float,
    theta: Array, z: Array, order: Array, excess: Array, goal: float, budget: float,
) -> tuple[float, float]:  # fmt: skip
    """Sweep the rows ``order``, shuffled, until the violation is below ``goal`` or ``budget`` is spent.

    Returns both. ``excess`` gets each row's violation, or minus the gradient that holds it against its bound.
    """
    target, lower, upper, ridge = box
    spent, total = 0.0, 0.0
    for i in range(len(theta)):
        total += theta[i]
    while True:
        shuffle(order)
        worst = 0.0
        for m, i in enumerate(order):
            row_prefetch(X, order[min(m + AHEAD, len(order) - 1)])
            spent += row_length(X, i) + RANDOM_ROW
            gradient = target[i] - row_dot(X, i, z) - z[-1] - stiffness * total - ridge[i] * theta[i]
            excess[i] = -abs(gradient)
            if theta[i] < upper[i] if gradient > 0 else theta[i] > lower[i]:
                excess[i] = abs(gradient)
                worst = max(worst, abs(gradient))
                new = min(max(theta[i] + gradient / (squares[i] + stiffness + ridge[i] + 1e-200), lower[i]), upper[i])
                row_add(X, i, new - theta[i], z)
                total += new - theta[i]
                theta[i] = new
        if worst <= goal or spent >= budget:
            return worst, spent


def equality_stiffness(rows: Rows, intercept: bool) -> float:
    """The weight of the penalty on ``Σθ``."""
    return _STIFFNESS * float(rows.squares.mean()) if intercept else 0.0


def ascend(rows: Rows, box: Box, theta: Array, z: Array, intercept: bool, goal: float, budget: float) -> float:
    """Improve ``theta`` and ``z`` in place within a budget of multiply-adds, and return the violation."""
    stiffness = equality_stiffness(rows, intercept)
    fixed = rows.data, rows.squares, tuple(box), stiffness, theta, z
    excess = np.empty(rows.n)
    near = everything = np.arange(rows.n)
    violation = on_all_rows = np.inf
    while budget > 0 and watch.current().allows_more(min(violation, 1.0)):
        is_whole = len(near) == rows.n
        violation, spent = _sweeps(*fixed, near, excess, goal, 0.0 if is_whole else _BURST)
        budget -= spent
        imbalance = stiffness * float(theta.sum())
        z[-1] += imbalance
        violation = max(violation, abs(imbalance))
        if is_whole:
            on_all_rows = violation
            if violation <= goal:
                return violation
        elif violation <= max(goal, on_all_rows / _RECHECK if on_all_rows > _TRUSTED else 0.0):
            near = everything
            continue
        near = near[excess[near] >= -violation]
        slowest = near[excess[near] > _SLOW * violation]
        if 0 < len(slowest) < _SLOW * len(near):
            budget -= _sweeps(*fixed, slowest, excess, violation / _SLOW_GAIN, spent)[1]
        near = near if len(near) else everything
    return max(violation, 2 * goal)
