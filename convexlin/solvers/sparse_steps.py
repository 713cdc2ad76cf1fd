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
from convexlin.solvers.lasso import descend_on_columns, solve_lasso
from convexlin.solvers.steps import Steps, hessian_passes
from convexlin.solvers.watch import Watch

_ALL_AT_ONCE = 128  # coefficients
_LARGEST_HELD = 5000


class SparseSteps(Steps):
    def __init__(self, problem: Regression, careful: bool, watch: Watch) -> None:
        super().__init__(problem)
        self.watch, self.careful, self.hold = watch, careful, careful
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
        columns = np.unique(chosen // count)
        intercepts = np.arange(count * problem.intercept)
        chosen_all = np.append(chosen, z[:-1].size + intercepts)
        start = z.ravel()[chosen_all]
        force = pull.ravel()[chosen_all]
        force[: len(chosen)] -= problem.l2 * start[: len(chosen)]
        curvature, accuracy = (
            problem.terms.curvature(alpha),
            min(0.1, max(error**0.5, 0.0 if self.careful else 1e-9 / (error + TINY))),
        )

        if self.all_at_once and isinstance(problem, LeastSquares):
            H = problem.moments[: len(start), : len(start)] * (2 / problem.weight.sum())
            move = self._on_hessian(H, force, start, len(chosen), accuracy)
        elif self._held is not None and np.array_equal(self._held[0], chosen):
            move = self._on_hessian(self._held[1].copy(), force, start, len(chosen), accuracy)
        elif self._prefers_columns(columns, len(chosen)):
            move = self._on_columns(curvature, chosen_all, force, start, len(chosen), accuracy)
        else:
            if self._columns is None or not self._covers(columns):
                self._columns = columns, problem.rows.take_columns(columns)
            kept, rows = self._columns
            places = np.searchsorted(kept, chosen // count) * count + chosen % count
            H = hessian(rows, curvature, np.append(places, len(kept) * count + intercepts))
            if count > 1 and error < 1e-10:  # keep rounding from shifting all classes at once, where that is free
                same = np.equal.outer(chosen // count, chosen // count)
                H[: len(chosen), : len(chosen)] += 1e-7 * same * (same @ H.diagonal()[: len(chosen)])
            self._held = (chosen, H.copy()) if isinstance(problem, LeastSquares) else None
            move = self._on_hessian(H, force, start, len(chosen), accuracy)
        step = np.zeros(z.size)
        step[chosen_all] = move
        step = step.reshape(z.shape)
        if count > 1 and not problem.l2:  # shifting all classes changes no probability, and a median of 0 costs least
            new = np.sort(z[columns] + step[columns], axis=1)
            shift = np.clip(0.0, new[:, (count - 1) // 2], new[:, count // 2])[:, None]
            step[columns] = np.where(
                (z[columns] + step[columns] == shift) & (shift != 0), -z[columns], step[columns] - shift
            )
        return step

    def _covers(self, columns: Array) -> bool:
        """Whether the columns taken for an earlier step hold these, and not many more."""
        assert self._columns is not None
        kept = self._columns[0]
        return len(kept) < 1.5 * len(columns) and bool(np.isin(columns, kept, kind="table").all())

    def _prefers_columns(self, columns: Array, size: int) -> bool:
        """Whether some forty sweeps over the columns cost less than the Hessian's factorisations."""
        if size > _LARGEST_HELD or self.hold or size < 200:
            return size > _LARGEST_HELD
        rows = self.problem.rows
        work = 4 * float(self._column_counts[columns].sum()) if rows.sparse else rows.n * len(columns)
        return 80 * work * (size / len(columns)) < size**3 / 3 + 100 * size**2

    @cached_property
    def _column_counts(self) -> Array:
        return np.asarray(np.diff(self._transposed.matrix.indptr))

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
            own = own - mixed.T @ response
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
        problem, rows, new = self.problem, self.problem.rows, start.copy()
        penalised = np.arange(len(start)) < size
        l1, l2 = problem.l1 * penalised, problem.l2 * penalised
        coupling = np.zeros((rows.n, 1)) if curvature.coupling is None else curvature.coupling
        weights = curvature.diagonal.reshape(rows.n, -1) + coupling**2
        goal = accuracy * largest(np.where(start == 0, force - force.clip(-l1, l1), force - l1 * np.sign(start)))
        sweeps = int(min(300, 40 + 1e9 / rows.work))
        columns, classes = np.divmod(entries, curvature.classes)
        self.hold = not descend_on_columns(
            self._transposed.data,
            columns,
            classes,
            weights.T.copy(),
            coupling.T.copy(),
            force,
            new,
            l1,
            l2,
            goal,
            sweeps,
        )
        return np.subtract(new, start)
