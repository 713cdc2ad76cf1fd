"""Newton steps for a smooth objective, by whichever of three methods is cheapest.

A Hessian that costs only a few passes is factored, and reused with BFGS corrections while they converge fast.
One that costs more is left to conjugate gradients, unless they turn out to need more than it would cost.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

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

_LONGEST = 4.0  # times its length that a step from a fresh Hessian may be taken

# Factored Hessians.
_CHEAP_HESSIAN = 12  # passes
_DEAR_HESSIAN = 5000  # passes, which even a careful solve avoids
_LEAST_WIDE = 300  # columns, for factoring XXᵀ
_FAINTEST_RIDGE = 1e-15  # of a row's squared length, that still shows in XXᵀ
_FRESH_GAIN = 0.05  # the share of the error that a step from a fresh Hessian leaves
_MOST_CORRECTIONS = 20

# Estimated Hessians.
_SAMPLE_PASSES = 1.5  # a sample that costs less saves nothing
_ROWS_PER_COEFFICIENT, _SOFTMAX_ROWS_PER_COEFFICIENT = 40, 12
_SAMPLE_GROWTH = 1.5
_LAST_SAMPLE = 0.35  # of the rows; after a larger one, all are used
_MOST_ROUGH = 10  # Hessians in single precision
_ROUGH_SIDE, _ROUGH_PRODUCTS = 24, 5e6  # from which single precision saves time
_ROUGH_RANGE = 1e-8, 1e8  # of the columns' sizes

# Conjugate gradients.
_HESSIANS_RISKED = 3  # what they may spend before the Hessian is formed after all
_HESSIANS_SPARED, _QUADRATIC_HESSIANS_SPARED = 2.0, 1.2  # that Newton's method would form instead
_SETTLED = 1e-2  # an error below which the preconditioner is kept
_LOOSEST, _TIGHTEST = 0.2, 1e-3  # the accuracy of a solve that is not the last
_CAREFUL_GOAL = 1e-9
_MOST_PRODUCTS = 2000
_MOST_REMEMBERED, _REMEMBERED_SHARE = 100, 16  # residuals, and X's size over theirs


class _Visit(NamedTuple):
    z: Array
    rhs: Array
    error: float


def hessian_passes(problem: Model) -> float:
    """The cost of forming and factoring the Hessian, in passes over ``X``; infinite if it is too large."""
    rows, classes = problem.rows, problem.scores_per_row
    size = (rows.d + 1) * classes
    cost = hessian_cost(rows, classes) + costs.cholesky(size)
    if _by_rows(problem):
        size, cost = rows.n, rows.products_cost + costs.cholesky(rows.n)
    one_score = 2 * rows.work + costs.EXPONENTIAL * rows.n + costs.COEFFICIENT * rows.d
    one_pass = one_score * (1.5 + costs.CLASS * classes if classes > 1 else 1) + costs.INTERPRETER
    return cost / one_pass if size <= LARGEST_FACTORED else math.inf


def _by_rows(problem: Model) -> bool:
    """Whether to factor ``XXᵀ`` instead, which cannot equilibrate the columns and so needs the ridge to show."""
    ridge = problem.penalty.plain_ridge
    if not ridge or problem.score_shape or problem.rows.d <= max(2 * problem.rows.n, _LEAST_WIDE):
        return False
    sizes = problem.column_sizes
    return problem.rows.d > LARGEST_FACTORED or _FAINTEST_RIDGE * inner(sizes, sizes) < ridge


def _sufficient_share(problem: Model, passes: float) -> float:
    """The share of the rows that estimates a Hessian well, if so few save much."""
    rows = problem.rows
    size = (rows.d + 1) * problem.scores_per_row
    per_coefficient = _SOFTMAX_ROWS_PER_COEFFICIENT if problem.score_shape else _ROWS_PER_COEFFICIENT
    share = max(_SAMPLE_PASSES / passes, per_coefficient * size / rows.n)
    mostly_factoring = not problem.score_shape and costs.cholesky(size) > rows.n * rows.outer_cost
    return 1.0 if share > 0.5 or mostly_factoring or problem.loss.quadratic else share


def _suits_single_precision(problem: Model) -> bool:
    """Whether it would save time on the Hessian, and has the range for it."""
    rows = problem.rows
    size = (rows.d + 1) * problem.scores_per_row
    if size < _ROUGH_SIDE or rows.n * size**2 < _ROUGH_PRODUCTS or _by_rows(problem) or is_scattered(rows):
        return False
    least, most = _ROUGH_RANGE
    return bool(least < problem.column_units.min() <= problem.column_units.max() < most)


def _preconditioner(problem: Model, weights: Array, like: Array) -> Callable[[Array], Array]:
    """The inverse of the Hessian's diagonal, in coordinates that centre the columns."""
    rows = problem.rows
    diagonal = rows.column_squares(weights)
    means = np.zeros(rows.d + 1)
    if problem.intercept:
        means[:-1] = rows.adjoint(weights)[:-1] / (diagonal[-1] + TINY)
        diagonal = np.maximum(diagonal - diagonal[-1] * means**2, EPS * diagonal)
    if problem.penalty:  # in wide data most eigenvalues equal the ridge, and the diagonal would scatter them
        ridge = np.ravel(problem.penalty.ridge)
        diagonal[:-1] = diagonal[:-1] * np.where(ridge > 0, min(1.0, rows.n / rows.d) ** 3, 1.0) + ridge
    inverse = by_row(1 / (diagonal + TINY**0.5), like)
    inverse[-1] *= problem.intercept

    def precondition(v: Array) -> Array:
        scaled = np.multiply.outer(means, -v[-1])
        scaled += v
        scaled *= inverse
        scaled[-1] -= means @ scaled
        return scaled

    return precondition if problem.intercept else inverse.__mul__


class SmoothSteps(Steps):
    name = "Newton"
    longest = _LONGEST

    def __init__(self, problem: Model, goal: float, workspace: Workspace) -> None:
        super().__init__(problem, goal, workspace)
        self.ridge = problem.penalty.ridge
        #: That of the next Hessian, in passes.
        self.cost = hessian_passes(problem)
        #: How many more Hessians may be summed in single precision.
        self.rough = 0
        if not self.careful and _suits_single_precision(problem):
            self.rough = _MOST_ROUGH
            self.cost *= costs.SINGLE_PRECISION
        #: The share of the rows from which the next Hessian is estimated.
        self.share = 1.0 if self.careful else _sufficient_share(problem, self.cost)
        self.cost *= self.share
        #: How many more products conjugate gradients may take.
        self.products_left = 0.0
        if self.cost > (_DEAR_HESSIAN if self.careful else _CHEAP_HESSIAN):
            self.products_left = _HESSIANS_RISKED * self.cost
        self.system: NewtonSystem | RowSystem | None = None
        self.whiten = False
        self._precondition: Callable[[Array], Array] | None = None
        self._history: list[tuple[Array, Array]] = []
        self._last: _Visit | None = None
        self._row_products: Array | None = None

    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        if self.products_left > 0:
            return self._iterate(rhs, self.risk.curvature(scores), error)
        last = self._last
        self._last = _Visit(z, rhs, error)
        if last is None or self._is_stale(last.error, error):
            self._refresh(scores)
        else:
            move, gradient_change = z - last.z, last.rhs - rhs
            if inner(move, gradient_change) > 0:
                self._history.append((move, gradient_change))
        self.longest = 1.0 if self._history else _LONGEST  # the next correction makes up for a short step, at no cost
        return self._quasi_newton(rhs)

    def _is_stale(self, previous: float, error: float) -> bool:
        """A fresh Hessian pays when the old one gains less in the passes that the new one would cost."""
        steps_per_hessian = max(1.0, self.cost / 2)
        is_slow = error > previous * _FRESH_GAIN ** (1 / steps_per_hessian)
        return self.careful or is_slow or len(self._history) > _MOST_CORRECTIONS

    def _refresh(self, scores: Array) -> None:
        self._history = []
        if _by_rows(self.problem):
            self.system = self._row_system(self.risk.curvature(scores))
            return
        may_estimate = self.share < 1 or self.rough
        if not (may_estimate and self._estimate(scores)):
            self.system = self._column_system(self.risk.curvature(scores))

    def _row_system(self, curvature: Curvature) -> RowSystem:
        rows = self.problem.rows
        if self._row_products is None:
            self._row_products = rows.products(rows)
        return RowSystem(rows, self._row_products, curvature, self.problem.intercept, self.ridge)

    def _column_system(self, curvature: Curvature) -> NewtonSystem:
        """On the columns as they are until that proves singular, and from then on in an orthonormal basis."""
        problem = self.problem
        if not self.whiten:
            system = NewtonSystem(problem.rows, curvature, problem.intercept, self.ridge)
            if not system.singular:
                return system
            self.whiten = True
        span = self.workspace.span
        if problem.penalty.plain_ridge:  # then only the shortest coefficients for given scores can be optimal
            span = span.shortest()
        elif problem.penalty:
            span = self.workspace.ridged_span(self.ridge / float(curvature.diagonal.sum()))
        return NewtonSystem(problem.rows, curvature, problem.intercept, self.ridge, span)

    def _estimate(self, scores: Array) -> bool:
        """Try a cheaper Hessian, and say if it has every direction. The next one will be from more rows."""
        rows, risk = self.problem.rows, self.risk
        if self.share < 1:
            chosen = spread_sample(rows.n, int(self.share * rows.n))
            rows, risk, scores = rows.take(chosen), risk.take(chosen), scores[chosen]
        curvature = risk.curvature(scores)
        self.system = NewtonSystem(rows, curvature, self.problem.intercept, self.ridge, rough=self.rough > 0)
        share = 1.0 if self.system.singular or self.share > _LAST_SAMPLE else _SAMPLE_GROWTH * self.share
        self.cost = self.cost * share / self.share
        self.share = share
        self.rough = 0 if self.system.singular else max(self.rough - 1, 0)
        return not self.system.singular

    def _quasi_newton(self, rhs: Array) -> Array:
        """The two-loop recursion of limited-memory BFGS, around the factored Hessian."""
        assert self.system is not None
        shares = []
        for move, gradient_change in reversed(self._history):
            shares.append(inner(move, rhs) / inner(move, gradient_change))
            rhs = rhs - shares[-1] * gradient_change
        step = self.system.solve(rhs)
        for move, gradient_change in self._history:
            step += (shares.pop() - inner(gradient_change, step) / inner(move, gradient_change)) * move
        return step

    def _iterate(self, rhs: Array, curvature: Curvature, error: float) -> Array:
        """A step by conjugate gradients, which also shows whether they are worth keeping to."""
        rows, weights = self.problem.rows, curvature.by_row
        quadratic = self.problem.loss.quadratic
        is_first = self._precondition is None
        if self._precondition is None or (error > _SETTLED and not quadratic):
            self._precondition = _preconditioner(self.problem, weights / curvature.classes, rhs)

        def times(p: Array) -> Array:
            product = rows.gram_times(weights, p) if p.ndim == 1 else rows.adjoint(curvature.times(rows.scores(p)))
            product[:-1] += self.ridge * p[:-1]
            return product

        # A first, rough solve measures the rate. After it, only a changing Hessian is a reason to stop early.
        needed = max(self.goal, _CAREFUL_GOAL if self.careful else 0.0) / 4 / (error + TINY)
        useful = 0.0 if quadratic and not is_first else max(error**0.5, _TIGHTEST)
        accuracy = min(_LOOSEST, max(needed, useful))
        limit = int(min(self.cost, _MOST_PRODUCTS))
        remembered = min(rows.stored // (_REMEMBERED_SHARE * rhs.size), _MOST_REMEMBERED)
        step, products = conjugate_gradients(times, rhs, self._precondition, accuracy, limit, remembered)

        to_come = products * (math.log(needed / accuracy) / math.log(accuracy))
        hessians = _QUADRATIC_HESSIANS_SPARED if quadratic else _HESSIANS_SPARED
        self.products_left = self.products_left - products if to_come < hessians * self.cost else 0
        return step

    def tidy(self, z: Array) -> Array:
        problem = self.problem
        unknown = not problem.penalty and self.system is None and problem.rows.d <= LARGEST_FACTORED
        is_even = not problem.penalty or problem.penalty.plain_ridge
        return super().tidy(self.workspace.span.least_norm(z) if (self.whiten or unknown) and is_even else z)
