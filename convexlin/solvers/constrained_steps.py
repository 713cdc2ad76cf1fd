"""Newton steps under side constraints.

In coordinates that make the Hessian the identity, the step's quadratic problem is a ``Box``: one row per
constraint, and one per coefficient under an L1 penalty, whose multiplier lies in ``[−l1, l1]``.
"""

from __future__ import annotations

import numpy as np

from convexlin.linalg import TINY, Array, largest
from convexlin.linalg.factor import Cholesky
from convexlin.linalg.hessian import hessian
from convexlin.linalg.rows import Rows
from convexlin.problems import LeastSquares, Regression
from convexlin.solvers.box import Box
from convexlin.solvers.lagrangian import Settings, maximise
from convexlin.solvers.spaces import Coefficients
from convexlin.solvers.steps import Steps
from convexlin.solvers.watch import Watch


class ConstrainedSteps(Steps):
    prices: Array

    def __init__(self, problem: Regression, prices: Array | None, goal: float, watch: Watch) -> None:
        super().__init__(problem, goal)
        assert problem.limits is not None
        prices = np.zeros(len(problem.limits.h)) if prices is None else prices
        self.limits, self.watch, self.damping = problem.limits, watch, 1e-15 if self.careful else 1e-11
        self.shape = (problem.rows.d + 1, *problem.score_shape)
        classes = int(np.prod(problem.score_shape))
        self.used, self.penalised = (problem.rows.d + problem.intercept) * classes, problem.rows.d * classes
        self.sizes = np.repeat(problem.column_units, classes)
        count = self.penalised if problem.l1 else 0
        self.normals = np.vstack([self.limits.G[:, : self.used], np.eye(count, self.used)])
        self.levels = np.append(self.limits.h, np.zeros(count))
        self.lower = np.append(np.where(self.limits.equal, -np.inf, 0.0), np.full(count, -problem.l1))
        self.upper = np.append(np.full(len(prices), np.inf), np.full(count, problem.l1))
        self.multipliers = np.append(self.limits.clip(prices), np.zeros(count))
        self.prices = self.multipliers[: len(prices)]
        self._last_whitened: tuple[Array, Rows, Array] | None = None

    def constraint_force(self) -> Array:
        return np.reshape(self.prices @ self.limits.G, self.shape)

    def _whitened(self, alpha: Array) -> tuple[Array, Rows, Array]:
        """The Hessian's inverse root, and the normals in its coordinates, as unit rows and their lengths."""
        problem, used = self.problem, self.used
        if isinstance(problem, LeastSquares) and self._last_whitened is not None:
            return self._last_whitened
        curvature = problem.terms.curvature(alpha)
        H = problem.hessian() if isinstance(problem, LeastSquares) else hessian(problem.rows, curvature)
        H = np.ascontiguousarray(H[:used, :used])
        H.flat[: self.penalised * (used + 1) : used + 1] += problem.l2
        # Flat directions, as of redundant columns, get a little curvature; repeated steps undo its bias.
        root = Cholesky(H, self.damping).inverse_root()
        normals = self.normals @ root
        lengths = np.linalg.norm(normals, axis=1)
        lengths[lengths == 0] = 1
        self._last_whitened = root, Rows(normals / -lengths[:, None]), lengths
        return self._last_whitened

    def step(self, z: Array, pull: Array, alpha: Array, error: float) -> Array:
        problem, used, (root, rows, lengths) = self.problem, self.used, self._whitened(alpha)
        force = pull.copy()
        force[:-1] -= problem.l2 * z[:-1]
        # Working with the change of the multipliers keeps the step accurate as it vanishes.
        room = (self.lower - self.multipliers) * lengths, (self.upper - self.multipliers) * lengths
        box = Box((self.normals @ z.ravel()[:used] - self.levels) / lengths, *room, np.zeros(rows.n))
        outside = np.append((force.ravel()[:used] - self.multipliers @ self.normals) @ root, 0.0)
        scale = largest(outside) + box.violation(box.target, np.zeros(rows.n)) + 1e-100
        box = Box(box.target / scale, box.lower / scale, box.upper / scale, box.ridge)
        space = Coefficients(
            rows, np.zeros(used + 1), np.ones(used + 1), False, np.full(used + 1, used**-0.5), outside / scale
        )
        rounding = 1e-16 * largest((np.abs(self.normals) @ np.abs(z.ravel()[:used]) + np.abs(self.levels)) / lengths)
        settings = Settings(max(1e-13, rounding / scale), self.watch)
        change, _, _ = maximise(space, box, np.zeros(rows.n), box.target.copy(), 10.0, settings)
        moved = self.multipliers + change * scale / lengths
        self.multipliers[:] = np.where(
            change <= box.lower, self.lower, np.where(change >= box.upper, self.upper, moved)
        )
        loss = problem.terms
        negligible = 1e-14 * (loss.theta_size(loss.theta(alpha)) * loss.unit) ** 0.5
        self.prices[np.abs(self.prices) * lengths[: len(self.prices)] < negligible] = 0
        step = np.zeros(z.size)
        step[:used] = root @ space.z[:-1] * scale
        return self._onto_binding(z.ravel(), step).reshape(z.shape)

    def _onto_binding(self, z: Array, step: Array) -> Array:
        """Flat directions magnify the rounding of large prices, which takes a step off the constraints that bind."""
        binding = (self.lower < self.multipliers) & (self.multipliers < self.upper)
        normals, sizes = self.normals[binding], self.sizes[: self.used]
        missed = (self.levels[binding] - normals @ z[: self.used]) - normals @ step[: self.used]
        lengths = np.linalg.norm(normals / sizes, axis=1) + TINY
        if 1e-12 < largest(missed / lengths) / (largest(z * self.sizes) + TINY) < 1e-5:
            step[: self.used] += np.linalg.lstsq(normals / sizes / lengths[:, None], missed / lengths)[0] / sizes
        return step

    def tidy(self, z: Array) -> Array:
        """A coefficient within rounding of a bound of its own that holds it is put exactly on it."""
        flat, sizes = z.ravel().copy(), self.sizes
        closeness = 1e-12 * max(largest(flat * sizes), 1e-3 * self.problem.terms.unit)
        holding = (self.lower < self.multipliers) & (self.multipliers < self.upper)
        holding[: len(self.prices)] |= self.limits.slack(z) < 0
        for row in np.flatnonzero(holding & (np.count_nonzero(self.normals, axis=1) == 1)):
            j = int(np.abs(self.normals[row]).argmax())
            bound = self.levels[row] / self.normals[row, j] + 0.0
            if abs(flat[j] - bound) * sizes[j] <= closeness:
                flat[j] = bound
        return flat.reshape(z.shape)
