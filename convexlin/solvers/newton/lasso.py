"""A quadratic plus an L1 penalty, within bounds.

Coordinate descent on its Hessian finds the linear piece that each coefficient lies on, and solves there finish.
Throughout, ``rhs`` is minus the quadratic's gradient at ``w``.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin import watch
from convexlin.linalg import EPS, TINY, Array, largest
from convexlin.linalg.compiled import compiled
from convexlin.linalg.factor import Cholesky
from convexlin.linalg.gather import gather_symmetric
from convexlin.losses import Box

_DROPPED_SINGLY = 150  # coefficients
_MOST_ROUNDS = 50
_SOLVES_PER_ROUND = 8  # with more coefficients than are dropped singly
_LEAST_SWEEPS, _COEFFICIENTS_PER_SWEEP = 4, 30  # in a round; more coefficients make a solve dearer
_MOST_STUCK = 5  # rounds that end at a kink
_SHORT_STEP = 0.3
_DAMPING = 1e-14
_LOST_IN_SUM = 1e-8  # a step this small beside w has lost half of its digits


class Separable(NamedTuple):
    """``Σ radiiⱼ·|wⱼ|`` on ``lower ≤ w ≤ upper``."""

    radii: Array
    lower: Array
    upper: Array

    def take(self, chosen: Array | slice) -> Separable:
        return Separable(*(part[chosen] for part in self))

    def support(self, w: Array) -> Array:
        """The coefficients that are at no kink."""
        return np.flatnonzero(((w != 0) | (self.radii == 0)) & (self.lower < w) & (w < self.upper))

    def piece(self, signs: Array) -> tuple[Array, Array]:
        """The ends of the linear piece on which each coefficient has its sign."""
        signs = signs * self.radii
        low = np.where(signs > 0, np.maximum(self.lower, 0), self.lower)
        high = np.where(signs < 0, np.minimum(self.upper, 0), self.upper)
        return low, high

    def violation(self, w: Array, rhs: Array, at_kinks: bool = False) -> float:
        """The largest breach of optimality, or the largest among the coefficients ``at_kinks``."""
        return _violation(w, rhs, *self, at_kinks)


@compiled
def _violation(w: Array, rhs: Array, radii: Array, lower: Array, upper: Array, at_kinks: bool) -> float:
    worst = 0.0
    for j in range(len(w)):
        excess = rhs[j] - (min(max(rhs[j], -radii[j]), radii[j]) if w[j] == 0 else radii[j] * np.sign(w[j]))
        has_room = w[j] < upper[j] if excess > 0 else w[j] > lower[j]
        at_kink = (w[j] == 0 and radii[j] > 0) or w[j] == lower[j] or w[j] == upper[j]
        if has_room and (at_kink or not at_kinks):
            worst = max(worst, abs(excess))
    return worst


@compiled
def _descend_on_hessian(H: Array, rhs: Array, w: Array, radii: Array, lower: Array, upper: Array, sweeps: int) -> None:
    for _ in range(sweeps):
        for j in range(len(w)):
            if H[j, j] > 0:
                aim = H[j, j] * w[j] + rhs[j]
                shrunk = (aim - min(max(aim, -radii[j]), radii[j])) / H[j, j]
                new = min(max(shrunk, lower[j]), upper[j])
                if new != w[j]:
                    move = new - w[j]
                    w[j] = new
                    for m in range(len(w)):
                        rhs[m] -= move * H[j, m]


def _solve_on_support(H: Array, rhs: Array, w: Array, terms: Separable) -> bool:
    """Move towards the minimum on the present pieces, stopping where one would end; say if it was reached."""
    support = terms.support(w)
    if not len(support):
        return True
    block = gather_symmetric(H, support, support, H)
    old, terms = w[support], terms.take(support)
    slope = rhs[support] - terms.radii * np.sign(old)
    move = Cholesky(block, _DAMPING).solve(slope)
    low, high = terms.piece(np.sign(old))
    ends = np.where(move > 0, high, low)
    crossings = np.divide(ends - old, move, out=np.full(len(old), np.inf), where=move != 0)
    first = min(1.0, float(crossings.min()))
    # Stopping several coefficients at once often gains more than stopping at the first.
    gain_at_first = first * (1 - first / 2) * (move @ slope)
    for t in (1.0, _SHORT_STEP, first):
        new = np.where(crossings <= t, ends, old + t * move)
        if t <= first or (new - old) @ (slope - block @ (new - old) / 2) > gain_at_first:
            break
    change = np.zeros(len(w))
    change[support] = new - old
    w[support] = new
    rhs -= H @ change
    return first == 1


def _solve_in_orthant(H: Array, rhs: Array, w: Array, terms: Separable, goal: float) -> None:
    """Minimise while each coefficient keeps its sign, or takes the one that leads downhill.

    With more coefficients than samples, hundreds may have to go, which the augmented Lagrangian does at once.
    """
    from convexlin.solvers.boxes.lagrangian import Settings, maximise
    from convexlin.solvers.boxes.optimality import violation
    from convexlin.solvers.boxes.spaces import Expansion

    sizes = np.sqrt(np.maximum(H.diagonal(), TINY))
    signs = np.where(w != 0, np.sign(w), np.where(rhs < 0, -1.0, 1.0))
    unit = largest(w * sizes) or 1.0
    K = H / np.outer(sizes, sizes)
    K.flat[:: len(K) + 1] += EPS * len(K) ** 0.5
    theta = w * sizes / unit
    residual = (rhs - terms.radii * signs) / (sizes * unit)
    low, high = terms.piece(signs)
    box = Box(residual, low * sizes / unit, high * sizes / unit, np.zeros(len(w)))
    residual_unit = unit * largest(sizes)
    sigma = float(np.abs(theta).mean()) / (violation(box, residual, theta) + largest(terms.radii) / residual_unit)
    space = Expansion(K, theta, intercept=False)
    found, _, _ = maximise(space, box, theta.copy(), residual.copy(), sigma, Settings(goal / residual_unit))
    if (found - theta) @ (residual - K @ (found - theta) / 2) > 0:
        new = np.where(found <= box.lower, low, np.where(found >= box.upper, high, found * unit / sizes))
        rhs -= H @ (new - w)
        w[:] = new


def solve_lasso(H: Array, rhs: Array, start: Array, terms: Separable, accuracy: float) -> Array:
    """The ``Δ`` that minimises ``½ΔᵀHΔ − rhsᵀΔ + terms(start + Δ)``."""
    w, rhs = start.copy(), rhs.copy()
    many = len(w) > _DROPPED_SINGLY
    goal = accuracy * terms.violation(w, rhs)
    stuck = 0
    for _ in range(_MOST_ROUNDS):
        _descend_on_hessian(H, rhs, w, *terms, _LEAST_SWEEPS + int(np.count_nonzero(w)) // _COEFFICIENTS_PER_SWEEP)
        if terms.violation(w, rhs) <= goal or watch.current().expired or (many and stuck > _MOST_STUCK):
            break
        if many and stuck > 1:
            _solve_in_orthant(H, rhs, w, terms, goal)
        # Each solve either reaches the minimum on these pieces, or stops a coefficient at a kink.
        reached = any(_solve_on_support(H, rhs, w, terms) for _ in range(_SOLVES_PER_ROUND if many else len(w) + 1))
        stuck += not reached
        if reached and terms.violation(w, rhs, at_kinks=True) <= _DAMPING * largest(terms.radii) + goal:
            break
    return _refined(w - start, H, rhs, w, terms)


def _refined(step: Array, H: Array, rhs: Array, w: Array, terms: Separable) -> Array:
    """Give a tiny step the digits that it lost as a part of ``w``."""
    if largest(step) < _LOST_IN_SUM * largest(w) and len(support := terms.support(w)):
        slope = rhs[support] - terms.radii[support] * np.sign(w[support])
        rest = Cholesky(H[np.ix_(support, support)], _DAMPING).solve(slope)
        sizes = np.sqrt(np.abs(H.diagonal()[support]))
        if largest(rest * sizes) < _LOST_IN_SUM * largest(w[support] * sizes):
            step[support] += rest
    return step
