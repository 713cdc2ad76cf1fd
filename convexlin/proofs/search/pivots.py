"""An exact active-set method for ``min ½xᵀQx + cᵀx`` over a box, with or without ``Σx = 0``.

``Q`` may be singular. Only a *basis* of variables, whose system is not singular, is solved for; the others stay
where they are, at a bound or not. From the optimal active set one solve is all it takes. Otherwise each variable
that breaks its optimality condition enters in turn, as in the simplex method.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod

import numpy as np

from convexlin.linalg import Array
from convexlin.proofs.checker.arithmetic import ONE, ZERO, Rational, Vector, dot, total, vector, zeros

_NEWCOMERS = 100  # the most variables that join the working set after a pass over all


class SearchFailed(Exception):
    """The optimum was not reached, for the reason given."""


class Program(ABC):
    """``linear`` is ``c``. An entry of ``lower`` or ``upper`` is ``None`` where there is no bound."""

    linear: Vector
    lower: Vector
    upper: Vector
    balanced: bool

    @abstractmethod
    def times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        """``Q[rows, columns] @ values``."""

    @abstractmethod
    def solve(self, basis: Array, right: Vector, balance: Rational) -> tuple[Vector, Rational]:
        """``p`` and ``ν`` with ``Q[basis, basis] @ p + ν = right`` and ``Σp = balance``; ``ν = 0`` if not balanced."""

    @abstractmethod
    def independent(self, candidates: Array) -> Array:
        """A largest basis among the candidates, preferring the first."""


def _roomiest(x: Vector, lower: Vector, upper: Vector) -> Array:
    """All variables, from the farthest inside its bounds to those on them."""
    room = [
        min(abs(value - end) for end in ends if end is not None) for value, *ends in zip(x, lower, upper, strict=True)
    ]
    return np.argsort(-vector(room), kind="stable")


def rebalanced(x: Vector, lower: Vector, upper: Vector) -> Vector:
    """``x`` with its sum brought to 0, in a box that holds 0. Variables on a bound are the last to move."""
    x, excess = x.copy(), total(x)
    for index in _roomiest(x, lower, upper):
        if excess == 0:
            break
        end = lower[index] if excess > 0 else upper[index]
        change = excess if end is None else min(excess, x[index] - end, key=abs)
        x[index] -= change
        excess -= change
    return x


def minimise(program: Program, start: Vector, deadline: float) -> Vector:
    """The exact optimum, from a feasible ``start``. No pivot begins after the ``deadline``."""
    walk = _Walk(program, start, deadline)
    everything = np.arange(len(start))
    while True:
        walk.optimise_working_set()
        violators = walk.violators(everything, walk.gradient_at(everything))
        if not len(violators):
            return walk.x
        walk.work_on(np.union1d(walk.working, violators[:_NEWCOMERS]))


class _Walk:
    """``gradient`` is kept up to date on the ``working`` set alone. ``price`` is the multiplier of ``Σx = 0``."""

    def __init__(self, program: Program, start: Vector, deadline: float) -> None:
        self.program, self.x, self.deadline = program, start.copy(), deadline
        order = _roomiest(start, program.lower, program.upper)
        free = order[((start != program.lower) & (start != program.upper))[order]]
        if program.balanced and not len(free):  # the constraint on the sum needs one variable to answer for it
            free = order[:1]
        self.basis = program.independent(free)
        self.gradient, self.price = zeros(len(start)), ZERO
        self.stalled: set[tuple[int, ...]] = set()
        self.cycling = False
        self.work_on(free)
        self._settle()

    def gradient_at(self, rows: Array) -> Vector:
        support = np.flatnonzero(self.x != 0)
        return self.program.linear[rows] + self._times(rows, support, self.x[support])

    def _times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        return self.program.times(rows, columns, values) if len(rows) and len(columns) else zeros(len(rows))

    def work_on(self, working: Array) -> None:
        self.working = working
        self.gradient[working] = self.gradient_at(working)

    def violators(self, rows: Array, gradient: Vector) -> Array:
        """The variables along which the objective still falls, steepest first."""
        x, lower, upper = self.x[rows], self.program.lower[rows], self.program.upper[rows]
        wrong = np.flatnonzero(((gradient > -self.price) & (x != lower)) | ((gradient < -self.price) & (x != upper)))
        return np.asarray(rows[wrong[np.argsort(-abs(gradient[wrong] + self.price), kind="stable")]])

    def optimise_working_set(self) -> None:
        while len(violators := self.violators(self.working, self.gradient[self.working])):
            basis = tuple(np.sort(self.basis).tolist())
            self.cycling |= basis in self.stalled
            self.stalled.add(basis)
            self._enter(violators.min() if self.cycling else violators[0])  # the least index is Bland's rule

    def _allow_pivot(self) -> None:
        if time.monotonic() >= self.deadline:
            raise SearchFailed("the solution's active set is not the exact one, and time_limit ended its repair")

    def _settle(self) -> None:
        """Minimise over the basis, which loses each variable that reaches a bound on the way."""
        while len(self.basis):
            step, self.price = self.program.solve(self.basis, -self.gradient[self.basis], ZERO)
            length, blocking = self._reach(self.basis, step, ONE)
            self._move(self.basis, length * step)
            if blocking is None:
                return
            self._allow_pivot()
            self.basis = self.basis[self.basis != blocking]

    def _enter(self, entering: int) -> None:
        """Move one more variable downhill, while the basis follows so as to stay at its own minimum."""
        self._allow_pivot()
        slope, moving = self.gradient[entering] + self.price, np.append(self.basis, entering)
        sign = vector([-ONE if slope > 0 else ONE])
        column = self.program.times(moving, moving[-1:], sign)
        step, price_step = zeros(0), ZERO
        if len(self.basis):
            step, price_step = self.program.solve(self.basis, -column[:-1], -sign[0])
        direction = np.concatenate([step, sign])
        curvature = dot(direction, column) + price_step * sign[0]
        length, blocking = self._reach(moving, direction, abs(slope) / curvature if curvature > 0 else None)
        self._move(moving, length * direction)
        self.price += length * price_step
        self.basis = moving[moving != blocking]
        if blocking not in (None, entering):
            self._settle()

    def _reach(self, moving: Array, direction: Vector, length: Rational | None) -> tuple[Rational, int | None]:
        """How far the box lets ``x`` go, up to ``length``, and the first variable that stops it short."""
        blocking = None
        for place in np.argsort(moving):
            index, speed = moving[place], direction[place]
            end = self.program.upper[index] if speed > 0 else self.program.lower[index]
            if speed != 0 and end is not None and (length is None or abs(end - self.x[index]) < length * abs(speed)):
                length, blocking = (end - self.x[index]) / speed, index
        if length is None:
            raise SearchFailed("in exact arithmetic the classes are not separable")
        return length, blocking

    def _move(self, moving: Array, change: Vector) -> None:
        moved = change != 0
        if moved.any():
            self.x[moving] += change
            self.gradient[self.working] += self._times(self.working, moving[moved], change[moved])
            self.stalled, self.cycling = set(), False
