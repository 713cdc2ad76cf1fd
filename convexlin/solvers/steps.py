"""Newton steps for a smooth objective, by whichever of three methods is cheapest.

A Hessian that costs only a few passes is factored, and reused with BFGS corrections while they converge fast.
One that costs more is left to conjugate gradients, unless they turn out to need more than it would cost.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from convexlin.linalg import EPS, TINY, Array, by_row, inner, spread_sample
from convexlin.linalg.factor import conjugate_gradients
from convexlin.linalg.hessian import Curvature, NewtonSystem, RowSystem, hessian_cost
from convexlin.linalg.moments import is_scattered
from convexlin.problems import LeastSquares, Regression
from convexlin.problems.base import LARGEST_FACTORED

_CHEAP_HESSIAN = 12  # passes


class Steps(ABC):
    """A rule for Newton steps towards a relative gradient of ``goal``. A goal of 0 asks for all possible care."""

    #: How many times its own length a step may be taken.
    longest = 1.0
    prices: Array | None = None

    def __init__(self, problem: Regression, goal: float) -> None:
        self.problem, self.goal, self.careful = problem, goal, not goal

    @abstractmethod
    def step(self, z: Array, pull: Array, alpha: Array, error: float) -> Array:
        """The step from ``z``, where the loss has the gradient ``−pull`` and the relative error is ``error``."""

    def constraint_force(self) -> Any:
        return 0.0

    def tidy(self, z: Array) -> Array:
        """The conventional one among the coefficients that are as good as ``z``."""
        if z.ndim == 2 and self.problem.limits is None:
            shiftable = slice(-1 if self.problem.l1 else 0, None)
            z[shiftable] -= z[shiftable].mean(axis=1, keepdims=True)
        return z


def hessian_passes(problem: Regression) -> float:
    """The cost of forming and factoring the Hessian, in passes over ``X``; infinite if it is too large."""
    rows, classes = problem.rows, math.prod(problem.score_shape)
    size = (rows.d + 1) * classes
    cost = hessian_cost(rows, classes) + size**3 / 12
    if _by_rows(problem):
        size, cost = rows.n, rows.n * rows.stored / (2 if rows.sparse else 7) + rows.n**3 / 12
    one_pass = (2 * rows.work + 10 * rows.n + 20 * rows.d) * (1.5 + classes / 4 if classes > 1 else 1) + 200_000
    return cost / one_pass if size <= LARGEST_FACTORED else math.inf


def _by_rows(problem: Regression) -> bool:
    """Whether to factor ``XXᵀ`` instead, which cannot equilibrate the columns and so needs ``l2`` to show beside it."""
    if not problem.l2 or problem.score_shape or problem.rows.d <= max(2 * problem.rows.n, 300):
        return False
    return problem.rows.d > LARGEST_FACTORED or inner(problem.column_sizes, problem.column_sizes) < 1e15 * problem.l2


def _sufficient_share(problem: Regression, passes: float) -> float:
    """The share of the rows that estimates a Hessian well, if so few save much."""
    rows, size = problem.rows, (problem.rows.d + 1) * math.prod(problem.score_shape)
    share = max(1.5 / passes, (12 if problem.score_shape else 40) * size / rows.n)
    mostly_factoring = not problem.score_shape and size**3 / 12 > rows.n * rows.outer_cost
    return 1.0 if share > 0.5 or mostly_factoring or isinstance(problem, LeastSquares) else share


def _suits_single_precision(problem: Regression) -> bool:
    """Whether it would save time on the Hessian, and has the range for it."""
    rows, size = problem.rows, (problem.rows.d + 1) * math.prod(problem.score_shape)
    if size < 24 or rows.n * size**2 < 5e6 or _by_rows(problem) or is_scattered(rows):
        return False
    return bool(1e-8 < problem.column_units.min() <= problem.column_units.max() < 1e8)


def _preconditioner(problem: Regression, weights: Array, like: Array) -> Callable[[Array], Array]:
    """The inverse of the Hessian's diagonal, in coordinates that centre the columns."""
    rows = problem.rows
    diagonal, means = rows.column_squares(weights), np.zeros(rows.d + 1)
    if problem.intercept:
        means[:-1] = rows.pull(weights)[:-1] / (diagonal[-1] + TINY)
        diagonal = np.maximum(diagonal - diagonal[-1] * means**2, EPS * diagonal)
    if problem.l2:  # in wide data most eigenvalues equal l2, and the diagonal would scatter them
        diagonal[:-1] = diagonal[:-1] * min(1.0, rows.n / rows.d) ** 3 + problem.l2
    inverse = by_row(1 / (diagonal + TINY**0.5), like)
    inverse[-1] *= problem.intercept

    def precondition(v: Array) -> Array:
        scaled: Array = np.multiply.outer(means, -v[-1])
        scaled += v
        scaled *= inverse
        scaled[-1] -= means @ scaled
        return scaled

    return precondition if problem.intercept else inverse.__mul__


class SmoothSteps(Steps):
    longest = 4.0

    def __init__(self, problem: Regression, goal: float) -> None:
        super().__init__(problem, goal)
        self.cost, careful = hessian_passes(problem), self.careful
        #: How many more Hessians may be summed in single precision.
        self.rough = 10 * (not careful and _suits_single_precision(problem))
        self.cost *= 0.75 if self.rough else 1.0
        #: The share of the rows from which the next Hessian is estimated.
        self.share = 1.0 if careful else _sufficient_share(problem, self.cost)
        self.cost *= self.share
        self.products_left = 3 * self.cost if self.cost > _CHEAP_HESSIAN and (not careful or self.cost > 5000) else 0
        self.system: NewtonSystem | RowSystem | None = None
        self.whiten = False
        self._precondition: Callable[[Array], Array] | None = None
        self._history: list[tuple[Array, Array]] = []
        self._last: tuple[Array, Array, float] | None = None
        self._row_products: Array | None = None

    def step(self, z: Array, pull: Array, alpha: Array, error: float) -> Array:
        force = pull.copy()
        force[:-1] -= self.problem.l2 * z[:-1]
        if self.products_left > 0:
            return self._iterate(force, self.problem.terms.curvature(alpha), error)
        last, self._last = self._last, (z, force, error)
        # A fresh Hessian pays when the old one gains less in the passes that the new one would cost.
        if (
            last is None
            or self.careful
            or error > last[2] * 0.05 ** (1 / max(1.0, self.cost / 2))
            or len(self._history) > 20
        ):
            self._refresh(alpha)
        elif inner(z - last[0], last[1] - force) > 0:
            self._history.append((z - last[0], last[1] - force))
        self.longest = 1.0 if self._history else 4.0  # the next correction makes up for a short step, at no cost
        return self._quasi_newton(force)

    def _refresh(self, alpha: Array) -> None:
        problem, self._history = self.problem, []
        if not _by_rows(problem) and (self.share < 1 or self.rough) and self._estimate(alpha):
            return
        curvature = problem.terms.curvature(alpha)
        if _by_rows(problem):
            if self._row_products is None:
                self._row_products = problem.rows.products(problem.rows)
            self.system = RowSystem(problem.rows, self._row_products, curvature, problem.intercept, problem.l2)
            return
        if not self.whiten:
            self.system = NewtonSystem(problem.rows, curvature, problem.intercept, problem.l2)
            self.whiten = self.system.singular
        if self.whiten:
            span = problem.span
            if problem.l2:  # under a penalty, only the shortest coefficients for given scores can be optimal
                span = span.shortest()
            self.system = NewtonSystem(problem.rows, curvature, problem.intercept, problem.l2, span)

    def _estimate(self, alpha: Array) -> bool:
        """Try a cheaper Hessian, and say if it has every direction. The next one will be from more rows."""
        part = self.problem
        if self.share < 1:
            chosen = spread_sample(part.rows.n, int(self.share * part.rows.n))
            part, alpha = part.sample(chosen), alpha[chosen]
        curvature = part.terms.curvature(alpha)
        self.system = NewtonSystem(part.rows, curvature, part.intercept, part.l2, rough=self.rough > 0)
        share = 1.0 if self.system.singular or self.share > 0.35 else 1.5 * self.share
        self.share, self.cost = share, self.cost * share / self.share
        self.rough = 0 if self.system.singular else max(self.rough - 1, 0)
        return not self.system.singular

    def _quasi_newton(self, force: Array) -> Array:
        assert self.system is not None
        shares = []
        for move, turn in reversed(self._history):
            shares.append(inner(move, force) / inner(move, turn))
            force = force - shares[-1] * turn
        step = self.system.solve(force)
        for move, turn in self._history:
            step += (shares.pop() - inner(turn, step) / inner(move, turn)) * move
        return step

    def _iterate(self, force: Array, curvature: Curvature, error: float) -> Array:
        problem, rows, first = self.problem, self.problem.rows, self._precondition is None
        quadratic, weights = isinstance(problem, LeastSquares), curvature.by_row
        if self._precondition is None or (error > 1e-2 and not quadratic):
            self._precondition = _preconditioner(problem, weights / curvature.classes, force)

        def times(p: Array) -> Array:
            product = rows.curve(weights, p) if p.ndim == 1 else rows.pull(curvature.times(rows.scores(p)))
            product[:-1] += problem.l2 * p[:-1]
            return product

        # A first, rough solve measures the rate. After it, only a changing Hessian is a reason to stop early.
        needed = max(self.goal, 1e-9 * self.careful) / 4 / (error + TINY)
        accuracy = min(0.2, max(needed, 0.0 if quadratic and not first else max(error**0.5, 1e-3)))
        limit, remembered = int(min(self.cost, 2000)), min(rows.stored // (16 * force.size), 100)
        step, products = conjugate_gradients(times, force, self._precondition, accuracy, limit, remembered)
        to_come = products * (math.log(needed / accuracy) / math.log(accuracy))
        hessians = 1.2 if quadratic else 2.0  # that Newton's method would form instead
        self.products_left = self.products_left - products if to_come < hessians * self.cost else 0
        return step

    def tidy(self, z: Array) -> Array:
        problem = self.problem
        redundant = self.whiten or (not problem.l2 and self.system is None and problem.rows.d <= LARGEST_FACTORED)
        return super().tidy(problem.span.least_norm(z) if redundant else z)
