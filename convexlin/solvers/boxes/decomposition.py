"""A ``Box`` on a Gram matrix: SMO on working sets, on ever fewer rows near the margin, with a Newton finish.

SMO finds the active set cheaply but converges slowly on it. Once it has spent what Newton's method would cost
on the free rows, the augmented Lagrangian takes over.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin import costs, watch
from convexlin.linalg import EPS, Array, largest
from convexlin.linalg.factor import double_centred
from convexlin.losses import Box
from convexlin.solvers.boxes import optimality, smo
from convexlin.solvers.boxes.cached_gram import CachedGram
from convexlin.solvers.boxes.lagrangian import Settings, maximise
from convexlin.solvers.boxes.spaces import Expansion

NEAR = 0.01  # a violation from which Newton's method is worth trying at once
_WORKING_SET = 448
_ALWAYS_HELD = 800  # rows
_SOLVED_WHOLE = 1300  # rows


def _working_set(wants_up: Array, wants_down: Array, still_free: Array, violation: float) -> Array:
    """The worst violators on each side, and the last round's rows that are ``still_free``, which damps zigzagging."""
    chosen = [still_free[-_WORKING_SET // 2 :]]
    count = (_WORKING_SET - len(chosen[0])) // 2
    for wants in (wants_up, wants_down):
        wants[np.concatenate(chosen)] = -np.inf
        eager = np.flatnonzero(wants > violation / 4)
        eager = eager if len(eager) >= count else np.flatnonzero(wants > -violation)
        eager = eager[np.argpartition(wants[eager], -count)[-count:]] if len(eager) > count else eager
        chosen.append(eager)
    return np.concatenate(chosen)


@dataclass
class Decomposition:
    """``largest_held`` is the side of the largest block that may be kept; ``eager`` goes to Newton once near."""

    everything: CachedGram
    intercept: bool
    largest_held: int
    eager: bool = False

    def descend(self, gram: CachedGram, box: Box, theta: Array, residual: Array, goal: float) -> None:
        """Optimise ``theta`` in place on the rows of ``gram``, keeping ``residual = target − Kθ`` up to date."""
        size, spent, working, newton_tries = len(theta), 0.0, np.empty(0, np.intp), 0
        while True:
            gradient = residual - box.ridge * theta
            rising, falling = smo.movable_gradients(gradient, theta, box.lower, box.upper)
            top, bottom = float(rising.max()), float(falling.min())
            level = (top + bottom) / 2 if self.intercept else 0.0
            violation = max(top - level, level - bottom) if np.isfinite(level) else 0.0
            noise = EPS * float(np.abs(theta).sum()) * gram.typical_value / 4
            if violation <= max(goal, noise) or noise > 1e-3 or newton_tries > 3:
                return
            if not watch.current().allows_more(lambda: optimality.relative_gap(box, residual - level, theta)):  # noqa: B023
                return

            eager = self.eager and (violation < NEAR or size <= 200)
            is_free = box.is_free(theta)
            free = np.count_nonzero(is_free)
            if size > _ALWAYS_HELD and theta.any():
                near = np.flatnonzero(np.abs(gradient - level) <= 2 * violation)
                if len(near) < 0.6 * size:
                    self._descend_on(near, gram, box, theta, residual, goal)
                    working = working[:0]
                    newton_tries += violation < 100 * noise
                    continue
            fits, repaid = size <= self.largest_held, spent > size**2 * gram.cost / 2
            if fits and gram.held is None and (size <= _ALWAYS_HELD or eager or repaid):
                gram.hold()
                spent = 0.0
            involved = min(size, free * 1.2 + size * min(violation, 0.5))  # the rows that Newton's method would factor
            newton_cost = involved**3 / 2 + 100 * involved**2 + 10 * size**2 + 3e6
            if fits and gram.held is not None and (spent > newton_cost or (eager and not newton_tries)):
                self._newton(gram.held, box, theta, residual, level, violation)
                spent, newton_tries = 0.0, newton_tries + 1
                continue
            if gram.held is not None and size <= _SOLVED_WHOLE:
                working = np.arange(size)
            else:
                working = _working_set(rising - level, level - falling, working[is_free[working]], violation)
            limit = int(newton_cost / (costs.SMO_ROW * len(working))) + 1 if len(working) == size else 20 * len(working)
            local_goal = goal if size <= _ALWAYS_HELD else max(goal, violation / 10)
            spent += self._round(gram, box, theta, residual, gradient, np.sort(working), local_goal, limit)

    def _descend_on(self, near: Array, gram: CachedGram, box: Box, theta: Array, residual: Array, goal: float) -> None:
        part = theta[near]
        self.descend(gram.take(near), box.take(near), part, residual[near], goal)
        self._move(gram, box, theta, residual, near, part)

    def _move(self, gram: CachedGram, box: Box, theta: Array, residual: Array, chosen: Array, new: Array) -> int:
        """Give the rows ``chosen`` their ``new`` multipliers, and return how many changed."""
        change = np.zeros(len(theta))
        change[chosen], theta[chosen] = new - theta[chosen], new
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
        part, (_, lower, upper, ridge) = theta[working], box.take(working)
        optimise = smo.optimise_pairs if self.intercept else smo.optimise_singly
        steps = optimise(K, lower, upper, ridge, part, gradient[working], goal, limit)
        changed = self._move(gram, box, theta, residual, working, part)
        return costs.SMO_ROW * steps * len(working) + (K.size + changed * len(theta)) * gram.cost + 1e6

    def _newton(self, K: Array, box: Box, theta: Array, residual: Array, level: float, violation: float) -> None:
        # With an intercept, only the centred matrix matters, and only it is sure to be semidefinite.
        convex = double_centred(K) if self.intercept else K.copy()
        # Rounding leaves a singular matrix slightly indefinite. Raising its diagonal only damps the change of θ.
        convex.flat[:: len(K) + 1] += EPS * len(K) ** 0.5 * (np.abs(K.diagonal()) + np.abs(K.diagonal()).mean()) / 2
        space = Expansion(convex, theta, self.intercept, -float(theta.sum()))
        magnitude = np.abs(theta)
        inside = magnitude[box.is_free(theta) & (magnitude > 1e-3 * largest(theta))]
        scale = float(inside.mean()) if len(inside) else largest(theta) or 1 / (largest(space.K.diagonal()) or 1.0)
        sigma = scale / (max(violation, 1e-4) if not self.eager else 0.1)
        sigma = max(sigma, 1 / (float(np.abs(space.K.diagonal()).sum()) or np.inf))
        new, _, converged = maximise(space, box, theta.copy(), residual - level, sigma, Settings(1e-15))
        if converged:  # θ carries σ times the rounding of the residuals, and the expansion does not
            new = box.clip(np.where(box.is_free(new), space.beta, new))
        if self.intercept:  # an unfinished solve may leave the sum changed
            excess = float(new.sum() - theta.sum())
            room = np.minimum(new - box.lower if excess > 0 else box.upper - new, np.abs(new) + np.abs(theta))
            free_room = room * box.is_free(new)
            room = free_room if free_room.sum() >= abs(excess) else room * (abs(excess) > 4 * EPS * np.abs(new).sum())
            new = box.clip(new - excess * room / (room.sum() or 1.0))
        if np.isfinite(new).all():
            residual -= K @ (new - theta)
            theta[:] = new
