"""Proximal Newton steps under an L1 penalty or bounds, on a working set of coefficients."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from convexlin import costs
from convexlin.data.hessian import hessian
from convexlin.data.rows import Rows
from convexlin.linalg import EPS, TINY, Array
from convexlin.linalg.factor import Cholesky
from convexlin.model import Model, Point
from convexlin.solvers.newton import column_descent
from convexlin.solvers.newton.lasso import Separable, solve_lasso
from convexlin.solvers.newton.smooth_steps import hessian_passes
from convexlin.solvers.newton.steps import Steps
from convexlin.solvers.workspace import Workspace

_ALL_AT_ONCE = 128  # coefficients
_LARGEST_HELD = 5000  # coefficients
_WORTH_SWEEPING = 200  # coefficients
_CHEAP_GRAM = 20  # passes; a quadratic's Hessian is formed only once, so it may cost more
_SWEEPS = 40  # that coordinate descent typically takes for a step
_NEARLY_IN = 0.9  # of its radius; a correlation beyond that earns a place in the working set
_FACTORISATIONS = 4  # in a typical step on the Hessian
_WIDE = 2000  # sparse columns; merely picking some from the rows costs more than sweeping them
_WORTH_CUTTING, _WORTH_CUTTING_SPARSE = 0.8, 0.5  # of the columns
_MOST_SPARE = 1.5  # times the columns in use, that a cut-down copy may hold
_LOOSEST, _TIGHTEST = 0.1, 1e-12  # the accuracy of a step
_ROUNDING = 1e-10  # an error below which rounding steers a step
_SHIFT_CURVATURE = 1e-7  # of a column's own, against shifting all its classes at once


def _to_median_zero(w: Array, step: Array) -> Array:
    """Shifting all of softmax's classes changes no probability, and a median of 0 costs least."""
    count = w.shape[1]
    new = w + step
    ordered = np.sort(new, axis=1)
    shift = np.clip(0.0, ordered[:, (count - 1) // 2], ordered[:, count // 2])[:, None]
    return np.where((new == shift) & (shift != 0), -w, step - shift)


class SparseSteps(Steps):
    """``entries`` index ``z.ravel()``: those ``chosen`` of ``w``, and then the intercepts."""

    name = "proximal Newton"

    def __init__(self, problem: Model, goal: float, workspace: Workspace) -> None:
        super().__init__(problem, goal, workspace)
        #: Whether to form the Hessian even where sweeps over the columns look cheaper.
        self.hold = self.careful
        self.classes = problem.scores_per_row
        reused = problem.loss.quadratic and hessian_passes(problem) < _CHEAP_GRAM
        self.all_at_once = reused or problem.rows.d * self.classes <= _ALL_AT_ONCE
        self._columns: tuple[Array, Rows] | None = None
        self._held: tuple[Array, Array] | None = None

    def _at(self, chosen: Array, by_column: Any, for_intercepts: float) -> Array:
        """A number, or one for each column, as one for each entry."""
        values = np.full(len(chosen) + self.classes * self.problem.intercept, for_intercepts)
        values[: len(chosen)] = by_column if isinstance(by_column, float) else by_column.take(chosen // self.classes)
        return values

    def _terms(self, chosen: Array) -> Separable:
        lower, upper = self.problem.bounds or (-np.inf, np.inf)
        radii = self._at(chosen, self.problem.penalty.radii, 0.0)
        return Separable(radii, self._at(chosen, lower, -np.inf), self._at(chosen, upper, np.inf))

    def _on_bounds(self, w: Array) -> Array:
        """Adding a step that ends on a bound misses it by rounding."""
        if (bounds := self.problem.bounds) is None:
            return w
        leeway = 4 * EPS * np.abs(w)
        return np.where(w <= bounds.lower + leeway, bounds.lower, np.where(w >= bounds.upper - leeway, bounds.upper, w))

    def _working_set(self, w: Array, rhs: Array) -> Array:
        """The entries of ``w.ravel()`` that are in use, and as many again of those most eager to be."""
        if self.all_at_once:
            return np.arange(w.size)
        radii, bounds = self.problem.penalty.radii, self.problem.bounds
        eagerness = np.abs(rhs) - _NEARLY_IN * radii
        in_use = (w != 0) | (radii == 0)
        if bounds is not None:
            excess = rhs - radii * np.sign(w)
            eagerness = np.where(w == 0, eagerness, np.abs(excess))
            eagerness[bounds.holding(w, excess) != 0] = 0
            in_use &= (bounds.lower < w) & (w < bounds.upper)
        eagerness[in_use] = np.inf
        eagerness = eagerness.ravel()
        chosen = np.flatnonzero(eagerness > 0)
        size = max(2 * int(np.count_nonzero(in_use)), _ALL_AT_ONCE)
        return chosen if len(chosen) <= size else np.sort(chosen[np.argpartition(eagerness[chosen], -size)[-size:]])

    def solve_quadratic(self, start: Point | None) -> Point:
        """Where the Gram matrix is cheap, one step on it solves least squares, unless its rounding calls for more."""
        problem, moments = self.problem, self.workspace.moments
        z = np.zeros(problem.rows.d + 1) if start is None else problem.coefficients(start.w, start.b)
        z[:-1] = self._on_bounds(z[:-1])
        rhs = (self.workspace.target_moments(self.risk) - moments @ z) * (2 / moments[-1, -1])
        rhs[:-1] -= problem.penalty.ridge * z[:-1]
        z = self.tidy(z + self.step(z, rhs, np.empty(0), 1.0))
        theta = problem.rows.scores(z)
        np.subtract(self.risk.target, theta, out=theta)
        theta *= self.risk.weight
        return problem.point(z, np.add(theta, theta, out=theta))

    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        problem, classes = self.problem, self.classes
        w = self._on_bounds(z[:-1])
        chosen = self._working_set(w, rhs[:-1])
        entries = np.append(chosen, w.size + np.arange(classes * problem.intercept))
        columns = chosen if classes == 1 else np.unique(chosen // classes)
        start, rhs = z.take(entries), rhs.take(entries)
        start[: len(chosen)] = w.take(chosen)
        terms = self._terms(chosen)
        ridge = self._at(chosen, problem.penalty.ridge, 0.0)
        accuracy = min(_LOOSEST, max(error**0.5, self.goal / 4 / (error + TINY)))
        if self._prefers_columns(chosen, columns):
            goal = accuracy * terms.violation(start, rhs)
            curvature = self.risk.curvature(scores)
            move, converged = column_descent.descend(
                self._transposed, entries, curvature, rhs, start, terms, ridge, goal
            )
            self.hold = not converged
        else:
            H = self._hessian(scores, chosen, columns)
            if classes > 1 and error < _ROUNDING:  # keep rounding from shifting all classes at once, where that is free
                same = np.equal.outer(chosen // classes, chosen // classes)
                H[: len(chosen), : len(chosen)] += _SHIFT_CURVATURE * same * (same @ H.diagonal()[: len(chosen)])
            H.flat[:: len(H) + 1] += ridge
            move = self._on_hessian(H, rhs, start, terms, len(chosen), accuracy)
        step = np.zeros(z.shape)
        step.put(entries, move)
        if classes > 1:
            columns = columns[(self.unbounded & np.ravel(problem.penalty.ridge == 0))[columns]]
            step[columns] = _to_median_zero(z[columns], step[columns])
        return step

    def tidy(self, z: Array) -> Array:
        z[:-1] = self._on_bounds(z[:-1])
        return super().tidy(z)

    def _is_held(self, chosen: Array) -> bool:
        return self._held is not None and np.array_equal(self._held[0], chosen)

    def _prefers_columns(self, chosen: Array, columns: Array) -> bool:
        """Whether the sweeps over the columns cost less than forming and factoring the Hessian."""
        rows, size = self.problem.rows, len(chosen)
        if self.all_at_once or self._is_held(chosen) or not size:
            return False
        if size > _LARGEST_HELD:
            return True
        if self.hold:
            return False
        if rows.sparse and rows.d > max(rows.n / 4, _WIDE):
            return True
        work = rows.n * len(columns)
        if rows.sparse:  # the columns in use tend to be the fuller ones
            work = costs.SPARSE_ENTRY * rows.stored * (len(columns) / rows.d) ** 0.5
        sweeping = 2 * _SWEEPS * work * (size / len(columns))
        factoring = _FACTORISATIONS * costs.cholesky(size) + costs.block_upkeep(size)
        return size >= _WORTH_SWEEPING and sweeping < factoring

    def _hessian(self, scores: Array, chosen: Array, columns: Array) -> Array:
        """The loss's, for the entries. It is the caller's to change."""
        problem, classes = self.problem, self.classes
        if self.all_at_once and problem.loss.quadratic:
            used = problem.rows.d + problem.intercept
            return self.workspace.quadratic_hessian[:used, :used]
        if self._held is not None and self._is_held(chosen):
            return self._held[1].copy()
        kept, rows = self._rows_with(columns)
        places = np.searchsorted(kept, chosen // classes) * classes + chosen % classes
        intercepts = len(kept) * classes + np.arange(classes * problem.intercept)
        H = hessian(rows, self.risk.curvature(scores), np.append(places, intercepts))
        self._held = (chosen, H.copy()) if problem.loss.quadratic else None
        return H

    def _rows_with(self, columns: Array) -> tuple[Array, Rows]:
        """Columns that include these and not many more, and the rows cut down to them."""
        rows = self.problem.rows
        if len(columns) > (_WORTH_CUTTING_SPARSE if rows.sparse else _WORTH_CUTTING) * rows.d:
            return np.arange(rows.d), rows
        if self._columns is not None:
            kept = self._columns[0]
            if len(kept) <= _MOST_SPARE * len(columns) and np.isin(columns, kept, kind="table").all():
                return self._columns
        self._columns = columns, rows.take_columns(columns)
        return self._columns

    @cached_property
    def _transposed(self) -> Rows:
        return self.problem.rows.columns_with_ones()

    def _on_hessian(self, H: Array, rhs: Array, start: Array, terms: Separable, size: int, accuracy: float) -> Array:
        """The intercepts are eliminated first, which centres the columns."""
        own, mixed, corner = H[:size, :size], H[size:, :size], H[size:, size:]
        response, free_move = mixed, rhs[size:]
        if len(corner):
            factor = Cholesky(corner + (corner.trace() / corner.size if len(corner) > 1 else 0))
            response = factor.solve(mixed) if size else mixed
            free_move = factor.solve(rhs[size:])
            own = own - np.dot(mixed.T, response)
        is_last = self.problem.loss.quadratic and size == self.problem.rows.d
        centred_rhs = rhs[:size] - free_move @ mixed
        own = np.ascontiguousarray(own)
        accuracy = _TIGHTEST if is_last else accuracy / 10
        move = solve_lasso(own, centred_rhs, start[:size], terms.take(slice(size)), accuracy)
        return np.append(move, free_move - response @ move)
