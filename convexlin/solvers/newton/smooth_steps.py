"""Newton steps for a smooth objective, by whichever of three methods is cheapest.

A Hessian that costs only a few passes is factored, and reused with BFGS corrections while they converge fast.
One that costs more is left to conjugate gradients, unless they turn out to need more than it would cost.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from convexlin import costs
from convexlin.data.hessian import NewtonSystem, RowSystem, hessian_cost
from convexlin.data.moments import is_scattered
from convexlin.linalg import EPS, TINY, Array, by_row, inner, spread_sample
from convexlin.linalg.curvature import Curvature
from convexlin.linalg.factor import conjugate_gradients
from convexlin.model import Model
from convexlin.model.model import LARGEST_FACTORED
from convexlin.solvers.newton.steps import Steps
from convexlin.solvers.workspace import Workspace

_CHEAP_HESSIAN = 12  # passes


def hessian_passes(problem: Model) -> float:
    """The cost of forming and factoring the Hessian, in passes over ``X``; infinite if it is too large."""
    rows, classes = problem.rows, problem.scores_per_row
    size = (rows.d + 1) * classes
    cost = hessian_cost(rows, classes) + costs.cholesky(size)
    if _by_rows(problem):
        size, cost = rows.n, rows.products_cost + costs.cholesky(rows.n)
    one_pass = (2 * rows.work + costs.EXPONENTIAL * rows.n + 20 * rows.d) * (
        1.5 + classes / 4 if classes > 1 else 1
    ) + costs.INTERPRETER
    return cost / one_pass if size <= LARGEST_FACTORED else math.inf


def _by_rows(problem: Model) -> bool:
    """Whether to factor ``XXᵀ`` instead, which cannot equilibrate the columns and so needs the ridge to show."""
    ridge = problem.penalty.plain_ridge
    if not ridge or problem.score_shape or problem.rows.d <= max(2 * problem.rows.n, 300):
        return False
    return problem.rows.d > LARGEST_FACTORED or inner(problem.column_sizes, problem.column_sizes) < 1e15 * ridge


def _sufficient_share(problem: Model, passes: float) -> float:
    """The share of the rows that estimates a Hessian well, if so few save much."""
    rows, size = problem.rows, (problem.rows.d + 1) * problem.scores_per_row
    share = max(1.5 / passes, (12 if problem.score_shape else 40) * size / rows.n)
    mostly_factoring = not problem.score_shape and costs.cholesky(size) > rows.n * rows.outer_cost
    return 1.0 if share > 0.5 or mostly_factoring or problem.loss.quadratic else share


def _suits_single_precision(problem: Model) -> bool:
    """Whether it would save time on the Hessian, and has the range for it."""
    rows, size = problem.rows, (problem.rows.d + 1) * problem.scores_per_row
    if size < 24 or rows.n * size**2 < 5e6 or _by_rows(problem) or is_scattered(rows):
        return False
    return bool(1e-8 < problem.column_units.min() <= problem.column_units.max() < 1e8)


def _preconditioner(problem: Model, weights: Array, like: Array) -> Callable[[Array], Array]:
    """The inverse of the Hessian's diagonal, in coordinates that centre the columns."""
    rows = problem.rows
    diagonal, means = rows.column_squares(weights), np.zeros(rows.d + 1)
    if problem.intercept:
        means[:-1] = rows.adjoint(weights)[:-1] / (diagonal[-1] + TINY)
        diagonal = np.maximum(diagonal - diagonal[-1] * means**2, EPS * diagonal)
    if problem.penalty:  # in wide data most eigenvalues equal the ridge, and the diagonal would scatter them
        ridge = np.ravel(problem.penalty.ridge)
        diagonal[:-1] = diagonal[:-1] * np.where(ridge > 0, min(1.0, rows.n / rows.d) ** 3, 1.0) + ridge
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
    name = "Newton"
    longest = 4.0

    def __init__(self, problem: Model, goal: float, workspace: Workspace) -> None:
        super().__init__(problem, goal, workspace)
        self.ridge = problem.penalty.ridge
        self.cost, careful = hessian_passes(problem), self.careful
        #: How many more Hessians may be summed in single precision.
        self.rough = 10 * (not careful and _suits_single_precision(problem))
        self.cost *= costs.SINGLE_PRECISION if self.rough else 1.0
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

    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        if self.products_left > 0:
            return self._iterate(rhs, self.risk.curvature(scores), error)
        last, self._last = self._last, (z, rhs, error)
        # A fresh Hessian pays when the old one gains less in the passes that the new one would cost.
        if (
            last is None
            or self.careful
            or error > last[2] * 0.05 ** (1 / max(1.0, self.cost / 2))
            or len(self._history) > 20
        ):
            self._refresh(scores)
        elif inner(z - last[0], last[1] - rhs) > 0:
            self._history.append((z - last[0], last[1] - rhs))
        self.longest = 1.0 if self._history else 4.0  # the next correction makes up for a short step, at no cost
        return self._quasi_newton(rhs)

    def _refresh(self, scores: Array) -> None:
        problem, self._history = self.problem, []
        if not _by_rows(problem) and (self.share < 1 or self.rough) and self._estimate(scores):
            return
        curvature = self.risk.curvature(scores)
        if _by_rows(problem):
            if self._row_products is None:
                self._row_products = problem.rows.products(problem.rows)
            self.system = RowSystem(problem.rows, self._row_products, curvature, problem.intercept, self.ridge)
            return
        if not self.whiten:
            self.system = NewtonSystem(problem.rows, curvature, problem.intercept, self.ridge)
            self.whiten = self.system.singular
        if self.whiten:
            span = self.workspace.span
            if problem.penalty.plain_ridge:  # then only the shortest coefficients for given scores can be optimal
                span = span.shortest()
            elif problem.penalty:
                span = self.workspace.ridged_span(self.ridge / float(curvature.diagonal.sum()))
            self.system = NewtonSystem(problem.rows, curvature, problem.intercept, self.ridge, span)

    def _estimate(self, scores: Array) -> bool:
        """Try a cheaper Hessian, and say if it has every direction. The next one will be from more rows."""
        rows, risk = self.problem.rows, self.risk
        if self.share < 1:
            chosen = spread_sample(rows.n, int(self.share * rows.n))
            rows, risk, scores = rows.take(chosen), risk.take(chosen), scores[chosen]
        curvature = risk.curvature(scores)
        self.system = NewtonSystem(rows, curvature, self.problem.intercept, self.ridge, rough=self.rough > 0)
        share = 1.0 if self.system.singular or self.share > 0.35 else 1.5 * self.share
        self.share, self.cost = share, self.cost * share / self.share
        self.rough = 0 if self.system.singular else max(self.rough - 1, 0)
        return not self.system.singular

    def _quasi_newton(self, rhs: Array) -> Array:
        assert self.system is not None
        shares = []
        for move, turn in reversed(self._history):
            shares.append(inner(move, rhs) / inner(move, turn))
            rhs = rhs - shares[-1] * turn
        step = self.system.solve(rhs)
        for move, turn in self._history:
            step += (shares.pop() - inner(turn, step) / inner(move, turn)) * move
        return step

    def _iterate(self, rhs: Array, curvature: Curvature, error: float) -> Array:
        problem, rows, first = self.problem, self.problem.rows, self._precondition is None
        quadratic, weights = problem.loss.quadratic, curvature.by_row
        if self._precondition is None or (error > 1e-2 and not quadratic):
            self._precondition = _preconditioner(problem, weights / curvature.classes, rhs)

        def times(p: Array) -> Array:
            product = rows.gram_times(weights, p) if p.ndim == 1 else rows.adjoint(curvature.times(rows.scores(p)))
            product[:-1] += self.ridge * p[:-1]
            return product

        # A first, rough solve measures the rate. After it, only a changing Hessian is a reason to stop early.
        needed = max(self.goal, 1e-9 * self.careful) / 4 / (error + TINY)
        accuracy = min(0.2, max(needed, 0.0 if quadratic and not first else max(error**0.5, 1e-3)))
        limit, remembered = int(min(self.cost, 2000)), min(rows.stored // (16 * rhs.size), 100)
        step, products = conjugate_gradients(times, rhs, self._precondition, accuracy, limit, remembered)
        to_come = products * (math.log(needed / accuracy) / math.log(accuracy))
        hessians = 1.2 if quadratic else 2.0  # that Newton's method would form instead
        self.products_left = self.products_left - products if to_come < hessians * self.cost else 0
        return step

    def tidy(self, z: Array) -> Array:
        problem = self.problem
        unknown = not problem.penalty and self.system is None and problem.rows.d <= LARGEST_FACTORED
        is_even = not problem.penalty or problem.penalty.plain_ridge
        return super().tidy(self.workspace.span.least_norm(z) if (self.whiten or unknown) and is_even else z)
