"""A quadratic plus an L1 penalty.

Coordinate descent on its Hessian finds the signs, and solves on the support finish.
"""

from __future__ import annotations

import numpy as np

from convexlin.linalg import EPS, TINY, Array, largest
from convexlin.linalg.compiled import compiled
from convexlin.linalg.distances import gather_symmetric
from convexlin.linalg.factor import Cholesky
from convexlin.solvers.watch import Watch

_DROPPED_SINGLY = 150  # coefficients


@compiled
def _descend_on_hessian(H: Array, force: Array, w: Array, l1: float, sweeps: int) -> None:
    for _ in range(sweeps):
        for j in range(len(w)):
            if H[j, j] > 0:
                goal = H[j, j] * w[j] + force[j]
                new = (goal - min(max(goal, -l1), l1)) / H[j, j]
                if new != w[j]:
                    move, w[j] = new - w[j], new
                    for m in range(len(w)):
                        force[m] -= move * H[j, m]


def _solve_on_support(H: Array, force: Array, w: Array, l1: float) -> bool:
    """Move towards the minimum for the present signs, stopping where one would change; say if it was reached."""
    support = w.nonzero()[0]
    if not len(support):
        return True
    block, old = gather_symmetric(H, support, support, H), w[support]
    push = force[support] - l1 * np.sign(old)
    move = Cholesky(block, 1e-14).solve(push)
    crossings = np.divide(-old, move, out=np.full(len(old), np.inf), where=move * np.sign(old) < -np.abs(old) / 2)
    first = min(1.0, float(crossings.min()))
    for t in (1.0, 0.3, first):  # zeroing several coefficients at once often gains more than stopping at the first
        new = np.where(crossings <= t, 0.0, old + t * move)
        if t <= first or (new - old) @ (push - block @ (new - old) / 2) > first * (1 - first / 2) * (move @ push):
            break
    change = np.zeros(len(w))
    change[support], w[support] = new - old, new
    force -= H @ change
    return first == 1


def _solve_in_orthant(H: Array, force: Array, w: Array, l1: float, goal: float, watch: Watch) -> None:
    """Minimise while each coefficient keeps its sign, or takes that of its force.

    With more coefficients than samples, hundreds may have to go, which the augmented Lagrangian does at once.
    """
    from convexlin.solvers.box import Box
    from convexlin.solvers.lagrangian import Settings, maximise
    from convexlin.solvers.spaces import Expansion

    sizes, signs = np.sqrt(np.maximum(H.diagonal(), TINY)), np.where(w != 0, np.sign(w), np.sign(force))
    unit = largest(w * sizes) or 1.0
    K, theta, push = H / np.outer(sizes, sizes), w * sizes / unit, (force - l1 * signs) / (sizes * unit)
    K.flat[:: len(K) + 1] += EPS * len(K) ** 0.5
    box = Box(push, np.where(signs < 0, -np.inf, 0.0), np.where(signs > 0, np.inf, 0.0), np.zeros(len(w)))
    space, settings = Expansion(K, theta, False), Settings(goal / (unit * largest(sizes)), watch)
    sigma = float(np.abs(theta).mean()) / (box.violation(push, theta) + l1 / (unit * largest(sizes)))
    change = maximise(space, box, theta.copy(), push.copy(), sigma, settings)[0] - theta
    if change @ (push - K @ change / 2) > 0:
        new = (theta + change) * unit / sizes
        force -= H @ (new - w)
        w[:] = new


def solve_lasso(H: Array, force: Array, start: Array, l1: float, accuracy: float, watch: Watch) -> Array:
    """The ``Δ`` that minimises ``½ΔᵀHΔ − forceᵀΔ + l1·‖start + Δ‖₁``."""
    w, force = start.copy(), force.copy()

    def violation() -> float:
        return largest(np.where(w == 0, force - force.clip(-l1, l1), force - l1 * np.sign(w)))

    goal = accuracy * violation()
    stuck = 0
    for _ in range(50):
        _descend_on_hessian(H, force, w, l1, 4 + int(np.count_nonzero(w)) // 30)
        if violation() <= goal or watch.expired or (stuck > 5 and len(w) > _DROPPED_SINGLY):
            break
        if stuck > 1 and len(w) > _DROPPED_SINGLY:
            _solve_in_orthant(H, force, w, l1, goal, watch)
        # Each pass either reaches the minimum for these signs or drops a coefficient.
        reached = any(_solve_on_support(H, force, w, l1) for _ in range(len(w) + 1 if len(w) <= _DROPPED_SINGLY else 8))
        stuck += not reached
        if reached and largest(force[w == 0]) <= l1 * (1 + 1e-14) + goal:
            break
    step, support = w - start, w.nonzero()[0]
    if len(support) and largest(step) < 1e-8 * largest(w):  # it needs digits that adding it to w has cost
        rest = Cholesky(H[np.ix_(support, support)], 1e-14).solve(force[support] - l1 * np.sign(w[support]))
        sizes = np.sqrt(np.abs(H.diagonal()[support]))
        step[support] += rest * (largest(rest * sizes) < 1e-8 * largest(w[support] * sizes))
    return step
