"""Proximal Newton steps under an L1 penalty, on a working set of coefficients."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from convexlin.linalg import TINY, Array, largest
from convexlin.linalg.factor import Cholesky
from convexlin.linalg.hessian import Curvature, hessian
from convexlin.linalg.rows import Rows
from convexlin.problems import LeastSquares, Regression
from convexlin.solvers import column_descent
from convexlin.solvers.lasso import solve_lasso
from convexlin.solvers.steps import Steps, hessian_passes
from convexlin.solvers.watch import Watch

_ALL_AT_ONCE = 128  # coefficients
_LARGEST_HELD = 5000


def _to_median_zero(w: Array, step: Array) -> Array:
    """Shifting all of softmax's classes changes no probability, and a median of 0 costs least."""
    count, new = w.shape[1], w + step
    ordered = np.sort(new, axis=1)
    shift = np.clip(0.0, ordered[:, (count - 1) // 2], ordered[:, count // 2])[:, None]
    return np.where((new == shift) & (shift != 0), -w, step - shift)


class SparseSteps(Steps):
    def __init__(self, problem: Regression, goal: float, watch: Watch) -> None:
        super().__init__(problem, goal)
        self.watch, self.hold = watch, self.careful
        # A quadratic's Hessian is formed only once, so it may cost more.
        reused = isinstance(problem, LeastSquares) and hessian_passes(problem) < 20
        self.all_at_once = reused or problem.rows.d * math.prod(problem.score_shape) <= _ALL_AT_ONCE
        self._columns: tuple[Array, Rows] | None = None
        self._held: tuple[Array, Array] | None = None

    def _working_set(self, z: Array, pull: Array) -> Array:
        """The entries of ``z.ravel()`` that are in use, and as many again of those most eager to be."""
        w = z[:-1].ravel()
        if self.all_at_once:
            return np.arange(len(w))
        eagerness = np.abs(pull[:-1].ravel())
        eagerness[w != 0] = np.inf
        chosen = np.flatnonzero(eagerness > 0.9 * self.problem.l1)
        size = max(2 * int(np.count_nonzero(w != 0)), _ALL_AT_ONCE)
        return chosen if len(chosen) <= size else np.sort(chosen[np.argpartition(eagerness[chosen], -size)[-size:]])

    def step(self, z: Array, pull: Array, alpha: Array, error: float) -> Array:
        problem, count = self.problem, z[-1].size
        chosen = self._working_set(z, pull)
        entries, size = np.append(chosen, z[:-1].size + np.arange(count * problem.intercept)), len(chosen)
        columns = chosen if count == 1 else np.unique(chosen // count)
        start, force = z.ravel()[entries], pull.ravel()[entries]
        force[:size] -= problem.l2 * start[:size]
        accuracy = min(0.1, max(error**0.5, self.goal / 4 / (error + TINY)))
        step = np.zeros(z.shape)
        if self._prefers_columns(chosen, columns):
            step.put(entries, self._on_columns(problem.terms.curvature(alpha), entries, force, start, size, accuracy))
        else:
            H = self._hessian(alpha, chosen, columns)
            if count > 1 and error < 1e-10:  # keep rounding from shifting all classes at once, where that is free
                same = np.equal.outer(chosen // count, chosen // count)
                H[:size, :size] += 1e-7 * same * (same @ H.diagonal()[:size])
            step.put(entries, self._on_hessian(H, force, start, size, accuracy))
        if count > 1 and not problem.l2:
            step[columns] = _to_median_zero(z[columns], step[columns])
        return step

    def _is_held(self, chosen: Array) -> bool:
        return self._held is not None and np.array_equal(self._held[0], chosen)

    def _prefers_columns(self, chosen: Array, columns: Array) -> bool:
        """Whether some forty sweeps over the columns cost less than forming and factoring the Hessian."""
        rows, size = self.problem.rows, len(chosen)
        if self.all_at_once or self._is_held(chosen) or not size:
            return False
        if size > _LARGEST_HELD or self.hold:
            return size > _LARGEST_HELD
        if rows.sparse and rows.d > max(rows.n / 4, 2000):  # merely picking the columns from the rows would cost more
            return True
        work = 4 * rows.stored * (len(columns) / rows.d) ** 0.5 if rows.sparse else rows.n * len(columns)
        return size >= 200 and 80 * work * (size / len(columns)) < size**3 / 3 + 100 * size**2

    def _hessian(self, alpha: Array, chosen: Array, columns: Array) -> Array:
        """For the entries ``chosen`` and then the intercepts. It is the caller's to change."""
        problem, count = self.problem, math.prod(self.problem.score_shape)
        if self.all_at_once and isinstance(problem, LeastSquares):
            used = problem.rows.d + problem.intercept
            return problem.hessian()[:used, :used]
        if self._held is not None and self._is_held(chosen):
            return self._held[1].copy()
        kept, rows = self._rows_with(columns)
        places = np.searchsorted(kept, chosen // count) * count + chosen % count
        intercepts = len(kept) * count + np.arange(count * problem.intercept)
        H = hessian(rows, problem.terms.curvature(alpha), np.append(places, intercepts))
        self._held = (chosen, H.copy()) if isinstance(problem, LeastSquares) else None
        return H

    def _rows_with(self, columns: Array) -> tuple[Array, Rows]:
        """Columns that include these and not many more, and the rows cut down to them."""
        rows = self.problem.rows
        if len(columns) > (0.5 if rows.sparse else 0.8) * rows.d:
            return np.arange(rows.d), rows
        kept = columns[:0] if self._columns is None else self._columns[0]
        if self._columns is None or len(kept) > 1.5 * len(columns) or not np.isin(columns, kept, kind="table").all():
            self._columns = columns, rows.take_columns(columns)
        return self._columns

    @cached_property
    def _transposed(self) -> Rows:
        return self.problem.rows.columns_with_ones()

    def _on_hessian(self, H: Array, force: Array, start: Array, size: int, accuracy: float) -> Array:
        """The intercepts are eliminated first, which centres the columns."""
        H.flat[: size * (len(H) + 1) : len(H) + 1] += self.problem.l2
        own, mixed, corner = H[:size, :size], H[size:, :size], H[size:, size:]
        response, free_move = mixed, force[size:]
        if len(corner):
            factor = Cholesky(corner + (corner.trace() / corner.size if len(corner) > 1 else 0))
            response, free_move = factor.solve(mixed) if size else mixed, factor.solve(force[size:])
            own = own - np.dot(mixed.T, response)
        accuracy = 1e-12 if isinstance(self.problem, LeastSquares) and size == self.problem.rows.d else accuracy / 10
        move = solve_lasso(
            np.ascontiguousarray(own),
            force[:size] - free_move @ mixed,
            start[:size],
            self.problem.l1,
            accuracy,
            self.watch,
        )
        return np.append(move, free_move - response @ move)

    def _on_columns(
        self, curvature: Curvature, entries: Array, force: Array, start: Array, size: int, accuracy: float
    ) -> Array:
        penalised = np.arange(len(start)) < size
        l1, l2 = self.problem.l1 * penalised, self.problem.l2 * penalised
        goal = accuracy * largest(np.where(start == 0, force - force.clip(-l1, l1), force - l1 * np.sign(start)))
        move, converged = column_descent.descend(self._transposed, entries, curvature, force, start, l1, l2, goal)
        self.hold = not converged
        return move
