"""Linear SVMs and the perceptron: where the augmented Lagrangian starts, and in which space it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from convexlin.kernels import Linear
from convexlin.linalg import Array, inner, largest, norm, spread_sample
from convexlin.linalg.rows import Rows
from convexlin.problems import MarginProblem, Perceptron, Point
from convexlin.problems.gram import Gram
from convexlin.solvers.box import Box
from convexlin.solvers.lagrangian import Settings, maximise
from convexlin.solvers.overlap import refute_separability
from convexlin.solvers.spaces import Coefficients, WideCoefficients
from convexlin.solvers.watch import Watch

_NARROW = 100  # columns; beyond, coordinate ascent may be tried first
_MOST_GRAM_ROWS = 5000
_FACTORED = 2500  # columns; beyond, the Hessian is not formed


def candidates(problem: MarginProblem, start: Point | None, tol: float, watch: Watch) -> Iterator[Point]:
    """Ever more careful answers, each continuing from the one before."""
    machine = _Machine(problem, start, watch)
    if machine.suits_ascent():
        if machine.ascend(tol) or machine.solve_on_gram(tol):
            yield machine.point()
    elif start is None:
        machine.start_from_sample()
    machine.run(tol / 100)
    yield machine.point()
    for softening in (1.0, 1e-3, 1e-6):
        machine.sigma *= softening
        machine.run(1e-15 if machine.factored else tol * softening / 1e4, exact=True)
        yield machine.point()


def _first_sigma(cost: float, squares: Array, squared: bool) -> float:
    """The multipliers' own size, ``cost``, unless that is huge for columns of these mean ``squares``."""
    used = squares[squares > 0]
    typical = float(np.exp(np.log(used).mean())) * len(used) if len(used) else 1.0
    return min(1e4 * cost, 1000 / typical) if squared else min(cost, 30 / typical)


class _Machine:
    """A problem as a ``Box``. A side constraint is one more row, whose multiplier has no upper bound."""

    def __init__(self, problem: MarginProblem, start: Point | None, watch: Watch) -> None:
        self.problem, self.watch = problem, watch
        self.plain = problem.limits is None and not isinstance(problem, Perceptron)
        rows, loss, sizes = problem.rows, problem.terms, problem.column_sizes
        self.rows, self.box, self.sizes, self.intercept = rows, Box.of(loss), sizes, problem.intercept
        self.penalty = np.ones(rows.d + 1)
        squares = sizes[:-1] ** 2
        if isinstance(problem, Perceptron) and self.factored:  # any separator will do, so equilibrate
            self.penalty[:-1], squares = np.where(squares > 0, squares, 1.0), 1.0 * (squares > 0)
        self.penalty[-1] = 0

        cost = 1 / (2 * float(loss.ridge.mean())) if loss.squared else float(loss.upper.mean())
        #: How far apart the scores can be. Below 1, they all sit at the heavier class's label, ``base``.
        self.unit = min(1.0, cost * rows.n * float(squares.sum())) or 1.0
        crowded = self.unit < 1 and problem.intercept and not loss.squared
        self.base = float(np.sign(loss.weight @ loss.target)) if crowded else 0.0
        self.sigma = _first_sigma(cost, squares, loss.squared) / self.unit

        self.z, self.theta = np.zeros(rows.d + 1), np.zeros(rows.n)
        self.residual: Array | None = None
        if start is not None:
            self.z, self.theta = problem.coefficients(start.w, start.b), self.box.clip(loss.theta(start.alpha))
            if (top := start.alpha.max()) > 0:
                self.sigma = max(self.sigma, 10 * float(np.median(start.alpha[start.alpha >= 1e-3 * top])))
        if problem.limits is not None:
            self._add_constraints(start)
        elif self.base:
            self.z[-1] -= self.base * (start is not None)
            self.box = self.box._replace(target=self.box.target - self.base)

    @property
    def factored(self) -> bool:
        return self.rows.d <= _FACTORED

    def _add_constraints(self, start: Point | None) -> None:
        problem, limits = self.problem, self.problem.limits
        assert limits is not None
        prices = np.zeros(len(limits.h)) if start is None or start.prices is None else start.prices
        used = problem.rows.d + problem.intercept
        lengths = np.linalg.norm((limits.G / np.where(self.sizes > 0, self.sizes, 1.0))[:, :used], axis=1)
        self.row_scale = 1 / np.where(lengths > 0, lengths, 1.0)
        self.rows = Rows(np.vstack([problem.rows.with_ones(), limits.G * self.row_scale[:, None]])[:, :used].copy())
        unbounded = np.full(len(limits.h), np.inf)
        self.box = self.box.joined(
            Box(limits.h * self.row_scale, -unbounded, np.where(limits.equal, unbounded, 0.0), np.zeros(len(limits.h)))
        )
        self.theta = self.box.clip(np.append(self.theta, -prices / self.row_scale))
        self.z, self.penalty, self.sizes = (np.append(part[:used], 0.0) for part in (self.z, self.penalty, self.sizes))
        self.intercept, self.base = False, 0.0

    def start_from_sample(self) -> None:
        """Solve roughly on a sample of the rows, and anchor each multiplier by its residual there."""
        problem, loss = self.problem, self.problem.terms
        size = max(self.rows.n // 12, 30 * self.rows.d, 500)
        if size > self.rows.n / 4 or loss.hard or problem.limits is not None or self.unit < 1:
            return
        chosen, share = spread_sample(self.rows.n, size), size / self.rows.n
        target, lower, upper, ridge = self.box.take(chosen)
        box = Box(target, lower / share, upper / share, ridge * share)
        if target.min() == target.max():
            return
        space = Coefficients(self.rows.take(chosen), self.z, self.penalty, self.intercept, self.sizes)
        error = (self.rows.d / size) ** 0.5  # about how far the sample's scores lie from those of all rows
        settings = Settings(0.0, self.watch, lambda theta, residual: box.violation(residual, theta) < error)
        sigma = maximise(space, box, np.zeros(size), target.copy(), self.sigma / share, settings)[1]
        self.residual = self.box.target - self.rows.scores(self.z)
        if loss.squared:
            self.theta, self.sigma = self.box.clip(self.residual / self.box.ridge), max(self.sigma, sigma * share)
        else:
            self.sigma = float(loss.upper.mean()) / error
            self.theta = self.box.clip((self.box.lower + self.box.upper) / 2 + self.sigma * self.residual)

    def _newton_cost(self) -> float:
        """The multiply-adds that forming and factoring Hessians take in a whole solve."""
        return self.rows.n * self.rows.outer_cost + 2 * self.rows.d**3 if self.factored else np.inf

    def _gram_cost(self) -> float:
        """The same for a solve on the rows' inner products, if they take no more room than ``X`` or a Hessian may."""
        rows = self.rows
        if rows.n > min(max(rows.stored**0.5, _FACTORED), _MOST_GRAM_ROWS) or not rows.squares.max() < 1e200:
            return np.inf
        return rows.n * rows.stored / (2 if rows.sparse else 10) + 100 * rows.n**2

    def suits_ascent(self) -> bool:
        wide = self.rows.d > _NARROW and self._newton_cost() > 40 * (self.rows.work + 100 * self.rows.n)
        return wide and self.plain

    def ascend(self, tol: float) -> bool:
        """Try coordinate ascent for part of the time that the next method would take, and say if it converged."""
        from convexlin.solvers.coordinates import ascend

        if self.unit < 1e-3 or self._gram_cost() < 40 * self.rows.work:
            return False
        budget = min(self._newton_cost() / (4 if self.rows.sparse else 2), self._gram_cost() / 5)
        if self.theta.any() or self.z[:-1].any():
            self.z[:-1] = self.rows.pull(self.theta)[:-1]
        goal, budget = tol * self.unit / 3, min(budget, 2000.0 * self.rows.stored)
        violation = ascend(self.rows, self.box, self.theta, self.z, self.intercept, goal, budget, self.watch)
        self._match_sigma(violation)
        return violation <= goal

    def solve_on_gram(self, tol: float) -> bool:
        """Solve as under a kernel if that is cheaper than Newton's method, and say if it converged."""
        from convexlin.solvers.decomposition import Decomposition

        if not self._gram_cost() < self._newton_cost() or self.watch.expired:
            return False
        loss, gram = self.problem.terms, Gram(Linear(), self.rows)
        gram.held = self.rows.products(self.rows)
        theta = loss.theta(loss.balance(np.abs(self.theta), 0.0)) if self.intercept else self.theta.copy()
        residual, goal = self.box.target - gram.times(theta), tol * self.unit / 10
        Decomposition(gram, self.intercept, self.watch, _MOST_GRAM_ROWS).descend(gram, self.box, theta, residual, goal)
        b = sum(loss.best_intercepts(self.box.target - residual)) / 2 - self.base if self.intercept else 0.0
        violation = self.box.violation(residual - b, theta)
        if violation < 0.01:  # rows that overlap under a hard margin leave nothing worth keeping
            self.theta, self.z = theta, np.append(self.rows.pull(theta)[:-1], b)
            self._match_sigma(violation)
        return violation <= 3 * goal

    def _match_sigma(self, violation: float) -> None:
        free = np.abs(self.theta[self.box.is_free(self.theta)])
        if len(free) and violation < 0.1:
            self.sigma = max(self.sigma, float(free.mean()) / max(violation, 1e-2) / 10)

    def run(self, goal: float, *, exact: bool = False) -> None:
        kind = Coefficients if self.factored else WideCoefficients
        space = kind(self.rows, self.z, self.penalty, self.intercept, self.sizes, exact=exact)
        if exact and self.plain and self.rows.d <= min(max(self.rows.n, 500), _FACTORED):
            self.z[:] = self.problem.span.least_norm(self.z)
        residual = self.box.target - self.rows.scores(self.z) if self.residual is None else self.residual
        self.residual = None
        cheap_goal = 1e-14 * self.unit if self.factored else np.inf
        settings = Settings(goal * self.unit, self.watch, self._stopping_rule(), cheap_goal)
        self.theta, self.sigma, _ = maximise(space, self.box, self.theta, residual, self.sigma, settings)

    def _stopping_rule(self) -> Callable[[Array, Array], bool] | None:
        """Under a hard margin, multipliers that outgrow ``‖w‖²`` suggest overlap, and a witness is sought."""
        problem, searched = self.problem, [0.0]
        if not problem.terms.hard:
            return None

        def enough(theta: Array, residual: Array) -> bool:
            separated = (problem.target * residual[: problem.rows.n]).max() < 0.9
            mass = float(np.abs(theta).sum())
            if not separated and mass > max(30 * inner(self.penalty * self.z, self.z), 1e4 * searched[0]):
                searched[0] = mass
                refute_separability(problem, np.abs(theta[: problem.rows.n]), self.watch)
            return bool(separated) and isinstance(problem, Perceptron) and problem.limits is None

        return enough

    def point(self) -> Point:
        problem, n = self.problem, self.problem.rows.n
        z = np.zeros(problem.rows.d + 1)
        z[: problem.rows.d + problem.intercept] = self.z[: problem.rows.d + problem.intercept]
        z[-1] += self.base
        prices = None if problem.limits is None else -self.theta[n:] * self.row_scale + 0.0
        if isinstance(problem, Perceptron):
            return problem.point(z, np.zeros(n), None if prices is None else 0 * prices)
        return problem.point(z, snapped(problem, np.abs(self.theta[:n]), norm(z[:-1])), prices)


def snapped(problem: MarginProblem, alpha: Array, w_norm: float) -> Array:
    """Put on its bound each multiplier that is off it by rounding alone, as happens at degenerate samples."""
    upper = problem.terms.upper
    negligible = 1e-12 * min(w_norm / problem.radius or np.inf, largest(alpha))
    return np.where(alpha <= negligible, 0.0, np.where(alpha >= upper - negligible, upper, alpha))
