"""A ``Box`` on a Gram matrix: SMO on working sets, on ever fewer rows near the margin, with a Newton finish.

SMO finds the active set cheaply but converges slowly on it. Once it has spent what Newton's method would cost
on the free rows, the augmented Lagrangian takes over.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from convexlin import costs, watch
from convexlin.linalg import EPS, Array, largest
from convexlin.linalg.factor import double_centred
from convexlin.losses import Box
from convexlin.solvers.boxes import optimality, smo
from convexlin.solvers.boxes.cached_gram import CachedGram
from convexlin.solvers.boxes.lagrangian import FINEST, Settings, maximise
from convexlin.solvers.boxes.spaces import Expansion

NEAR = 0.01  # a violation from which Newton's method is worth trying at once
_WORKING_SET = 448  # rows
_EAGER_SHARE = 1 / 4  # of the worst violation; rows beyond it are the first to be chosen
_STEPS_PER_ROW = 20  # of SMO on a working set
_ROUND_GAIN = 10  # times that a round on many rows should lower the violation
_ALWAYS_NEWTON = 200  # rows, on which an eager solve skips SMO
_ALWAYS_HELD = 800  # rows
_SOLVED_WHOLE = 1300  # rows
_WORTH_SHRINKING = 0.6  # of the rows
_NEAR_NOISE = 100  # times the rounding of a score
_MOST_NOISE = 1e-3  # in a score, beyond which nothing can be solved
_MOST_FINISHES = 4  # attempts that should each have reached the goal
_FACTORISATIONS = 6  # in a typical Newton finish
_NEWTON_SETUP, _ROUND_SETUP = 15 * costs.INTERPRETER, 5 * costs.INTERPRETER
_NEGLIGIBLE = 1e-3  # of the largest multiplier
_EAGER_REACH, _LEAST_REACH = 0.1, 1e-4  # the residual that at first moves a multiplier by its own size


class _Optimality(NamedTuple):
    """The dual's gradient: whole, and where ``θ`` can rise or fall. ``level`` is the intercept that suits it best."""

    gradient: Array
    rising: Array
    falling: Array
    level: float
    violation: float


def _working_set(wants_up: Array, wants_down: Array, still_free: Array, violation: float) -> Array:
    """The worst violators on each side, and the last round's rows that are ``still_free``, which damps zigzagging."""
    chosen = [still_free[-_WORKING_SET // 2 :]]
    count = (_WORKING_SET - len(chosen[0])) // 2
    for wants in (wants_up, wants_down):
        wants[np.concatenate(chosen)] = -np.inf
        eager = np.flatnonzero(wants > _EAGER_SHARE * violation)
        if len(eager) < count:
            eager = np.flatnonzero(wants > -violation)
        if len(eager) > count:
            eager = eager[np.argpartition(wants[eager], -count)[-count:]]
        chosen.append(eager)
    return np.concatenate(chosen)


def _newton_cost(size: int, free: int, violation: float) -> float:
    involved = min(size, free * 1.2 + size * min(violation, 0.5))  # the free rows, and those likely to join them
    factoring = _FACTORISATIONS * costs.CHOLESKY * involved**3
    return factoring + costs.block_upkeep(involved) + costs.MATRIX_ENTRY * size**2 + _NEWTON_SETUP


def _with_sum_of(theta: Array, new: Array, box: Box) -> Array:
    """``new``, with the sum that an unfinished solve may have changed put back, by the free rows if they can."""
    excess = float(new.sum() - theta.sum())
    room = np.minimum(new - box.lower if excess > 0 else box.upper - new, np.abs(new) + np.abs(theta))
    free_room = room * box.is_free(new)
    is_rounding = abs(excess) <= 4 * EPS * np.abs(new).sum()
    if free_room.sum() >= abs(excess):
        room = free_room
    elif is_rounding:
        return box.clip(new)
    return box.clip(new - excess * room / (room.sum() or 1.0))


@dataclass
class Decomposition:
    """``largest_held`` is the side of the largest block that may be kept; ``eager`` goes to Newton once near."""

    everything: CachedGram
    intercept: bool
    largest_held: int
    eager: bool = False

    def descend(self, gram: CachedGram, box: Box, theta: Array, residual: Array, goal: float) -> None:
        """Optimise ``theta`` in place on the rows of ``gram``, keeping ``residual = target − Kθ`` up to date."""
        size = len(theta)
        spent = 0.0  # by SMO, since the last change of method
        working = np.empty(0, np.intp)
        finishes = 0
        while finishes < _MOST_FINISHES:
            now = self._optimality(box, theta, residual)
            noise = EPS * float(np.abs(theta).sum()) * gram.typical_value / 4
            if now.violation <= max(goal, noise) or noise > _MOST_NOISE:
                return
            if not watch.current().allows_more(lambda: optimality.relative_gap(box, residual - now.level, theta)):  # noqa: B023
                return

            # Shrink to the rows near the margin, if they are few.
            if size > _ALWAYS_HELD and theta.any():
                near = np.flatnonzero(np.abs(now.gradient - now.level) <= 2 * now.violation)
                if len(near) < _WORTH_SHRINKING * size:
                    self._descend_on(near, gram, box, theta, residual, goal)
                    working = working[:0]
                    finishes += now.violation < _NEAR_NOISE * noise
                    continue

            # Hold the matrix once SMO has spent half of what that costs.
            eager = self.eager and (now.violation < NEAR or size <= _ALWAYS_NEWTON)
            fits = size <= self.largest_held
            worth_holding = size <= _ALWAYS_HELD or eager or spent > size**2 * gram.cost / 2
            if fits and gram.held is None and worth_holding:
                gram.hold()
                spent = 0.0

            # Finish by Newton's method once SMO has spent what that costs.
            is_free = box.is_free(theta)
            newton_cost = _newton_cost(size, int(np.count_nonzero(is_free)), now.violation)
            newton_is_due = spent > newton_cost or (eager and not finishes)
            if fits and gram.held is not None and newton_is_due:
                self._newton(gram.held, box, theta, residual, now.level, now.violation)
                spent = 0.0
                finishes += 1
                continue

            # Otherwise run a round of SMO.
            if gram.held is not None and size <= _SOLVED_WHOLE:
                working = np.arange(size)
            else:
                still_free = working[is_free[working]]
                working = _working_set(now.rising - now.level, now.level - now.falling, still_free, now.violation)
            limit = _STEPS_PER_ROW * len(working)
            if len(working) == size:
                limit = int(newton_cost / (costs.SMO_ROW * size)) + 1
            local_goal = goal if size <= _ALWAYS_HELD else max(goal, now.violation / _ROUND_GAIN)
            spent += self._round(gram, box, theta, residual, now.gradient, np.sort(working), local_goal, limit)

    def _optimality(self, box: Box, theta: Array, residual: Array) -> _Optimality:
        gradient = residual - box.ridge * theta
        rising, falling = smo.movable_gradients(gradient, theta, box.lower, box.upper)
        top, bottom = float(rising.max()), float(falling.min())
        level = (top + bottom) / 2 if self.intercept else 0.0
        violation = max(top - level, level - bottom) if np.isfinite(level) else 0.0
        return _Optimality(gradient, rising, falling, level, violation)

    def _descend_on(self, near: Array, gram: CachedGram, box: Box, theta: Array, residual: Array, goal: float) -> None:
        part = theta[near]
        self.descend(gram.take(near), box.take(near), part, residual[near], goal)
        self._move(gram, box, theta, residual, near, part)

    def _move(self, gram: CachedGram, box: Box, theta: Array, residual: Array, chosen: Array, new: Array) -> int:
        """Give the rows ``chosen`` their ``new`` multipliers, and return how many changed."""
        change = np.zeros(len(theta))
        change[chosen] = new - theta[chosen]
        theta[chosen] = new
        if gram is self.everything:
            np.subtract(box.target, gram.times(theta), out=residual)
        else:
            residual -= gram.product(change)
        return int(np.count_nonzero(change))

    def _round(
        self,
        gram: CachedGram,
        box: Box,
        theta: Array,
        residual: Array,
        gradient: Array,
        working: Array,
        goal: float,
        limit: int,
    ) -> float:
        """One run of SMO on the working rows. Returns its cost in multiply-adds."""
        whole = len(working) == len(theta)
        K = gram.whole() if whole else gram.block(working)
        part = theta[working]
        _, lower, upper, ridge = box.take(working)
        optimise = smo.optimise_pairs if self.intercept else smo.optimise_singly
        steps = optimise(K, lower, upper, ridge, part, gradient[working], goal, limit)
        changed = self._move(gram, box, theta, residual, working, part)
        entries_read = K.size + changed * len(theta)
        return costs.SMO_ROW * steps * len(working) + entries_read * gram.cost + _ROUND_SETUP

    def _newton(self, K: Array, box: Box, theta: Array, residual: Array, level: float, violation: float) -> None:
        # With an intercept, only the centred matrix matters, and only it is sure to be semidefinite.
        convex = double_centred(K) if self.intercept else K.copy()
        # Rounding leaves a singular matrix slightly indefinite. Raising its diagonal only damps the change of θ.
        convex.flat[:: len(K) + 1] += EPS * len(K) ** 0.5 * (np.abs(K.diagonal()) + np.abs(K.diagonal()).mean()) / 2
        space = Expansion(convex, theta, self.intercept, -float(theta.sum()))
        sigma = self._first_sigma(np.abs(convex.diagonal()), box, theta, violation)
        new, _, converged = maximise(space, box, theta.copy(), residual - level, sigma, Settings(FINEST))
        if converged:  # θ carries σ times the rounding of the residuals, and the expansion does not
            new = box.clip(np.where(box.is_free(new), space.beta, new))
        if self.intercept:
            new = _with_sum_of(theta, new, box)
        if np.isfinite(new).all():
            residual -= K @ (new - theta)
            theta[:] = new

    def _first_sigma(self, diagonal: Array, box: Box, theta: Array, violation: float) -> float:
        """A free multiplier's size over the residual that should move it so far."""
        magnitude = np.abs(theta)
        inside = magnitude[box.is_free(theta) & (magnitude > _NEGLIGIBLE * largest(theta))]
        scale = float(inside.mean()) if len(inside) else largest(theta) or 1 / (largest(diagonal) or 1.0)
        reach = _EAGER_REACH if self.eager else max(violation, _LEAST_REACH)
        return max(scale / reach, 1 / (float(diagonal.sum()) or np.inf))
