"""A piecewise loss without a kernel: where the augmented Lagrangian starts, and in which space it runs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from convexlin import costs, watch
from convexlin.kernels import Linear
from convexlin.linalg import Array, inner, largest, norm, spread_sample
from convexlin.losses import Box
from convexlin.model import Model, Point
from convexlin.solvers.boxes.lagrangian import FINEST, Settings, maximise
from convexlin.solvers.boxes.optimality import violation
from convexlin.solvers.boxes.scaled import ScaledDual
from convexlin.solvers.boxes.spaces import Coefficients, WideCoefficients
from convexlin.solvers.witnesses.overlap import refute_separability
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

_ON_BOUND = 1e-12  # of the largest effect on the scores
_NARROW = 100  # columns; beyond, coordinate ascent may be tried first
_MOST_GRAM_ROWS = 5000
_FACTORED = 2500  # columns; beyond, the Hessian is not formed
_ASCENT_SWEEPS, _MOST_SWEEPS = 40, 2000  # that coordinate ascent needs at best, and may take
_SAMPLED_SHARE, _SAMPLED_PER_COLUMN, _LEAST_SAMPLE = 1 / 12, 30, 500
_LARGEST_SAMPLE = 1 / 4  # of the rows
_FACTORISATIONS = 24  # in a typical solve
_ASCENT_ROW = 2.5 * costs.RANDOM_ROW  # reaching a row and updating its multiplier
_LEAST_SPREAD = 1e-3  # of the scores, for coordinate ascent
_LONGEST_SQUARE = 1e200  # of a row, for inner products that cannot overflow
_SOFTENINGS = 1.0, 1e-3, 1e-6  # of σ, in the attempts that follow one that was not certified
_NEGLIGIBLE = 1e-3  # of the largest multiplier
_WARM_SIGMA = 10  # times a typical multiplier of the start
_SEPARATED = 0.9  # the most by which a margin may fall short of 1
_SUSPECT_MASS = 30  # times ‖w‖², which Σ|θ| equals at the optimum
_SEARCH_AGAIN = 1e4  # times the Σ|θ| of the last search for overlap


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    machine = _Machine(problem, start, workspace)
    if machine.is_wide():
        if machine.ascend(tol):
            yield Candidate("dual coordinate ascent", machine.point())
        elif machine.solve_on_gram(tol):
            yield Candidate("SMO and Newton", machine.point())
    elif start is None:
        machine.start_from_sample()
    machine.run(tol / 100)
    yield Candidate("augmented Lagrangian", machine.point())
    for softening in _SOFTENINGS:
        machine.sigma *= softening
        machine.run(FINEST if machine.factored else tol * softening / 1e4, exact=True)
        yield Candidate("augmented Lagrangian", machine.point())
    if problem.constraints is not None and start is None:  # now that the size of w is known, scale them to it
        yield from candidates(problem, machine.point(), tol, workspace)


def _first_sigma(cost: float, squares: Array, has_ridge: bool) -> float:
    """The multipliers' own size, ``cost``, unless that is huge for columns of these mean ``squares``."""
    used = squares[squares > 0]
    typical = float(np.exp(np.log(used).mean())) * len(used) if len(used) else 1.0
    return min(1e4 * cost, 1000 / typical) if has_ridge else min(cost, 30 / typical)


class _Machine:
    """A problem as a ``Box``. A side constraint is one more row, whose multiplier has no upper bound."""

    def __init__(self, problem: Model, start: Point | None, workspace: Workspace) -> None:
        self.problem, self.workspace = problem, workspace
        self.dual = dual = ScaledDual(problem)
        self.plain = problem.constraints is None and not problem.is_feasibility_problem
        self.rows = problem.rows if dual.samples is None else problem.rows.take(dual.samples)
        self.box = dual.box
        self.sizes = problem.column_sizes
        self.intercept = problem.intercept
        self.penalty = np.append(np.ones(self.rows.d), 0.0)
        squares = self.sizes[:-1] ** 2
        if problem.is_feasibility_problem and self.factored:  # any separator will do, so equilibrate
            self.penalty[:-1] = np.where(squares > 0, squares, 1.0)
            squares = 1.0 * (squares > 0)

        #: How far apart the scores can be.
        self.spread = min(1.0, dual.cost * self.rows.n * float(squares.sum())) or 1.0
        self.sigma = _first_sigma(dual.cost, squares, dual.risk.has_ridge) / self.spread
        self.z, self.theta = np.zeros(self.rows.d + 1), np.zeros(self.rows.n)
        self.residual: Array | None = None
        if start is not None:
            self._start_from(start)

        #: The level around which the scores lie, if that is far from 0 beside their spread.
        self.base = 0.0
        if problem.constraints is not None:
            self._add_constraints(start)
        elif dual.risk.in_units_of_y or (self.spread < 1 and not dual.risk.has_ridge):
            self.base = dual.best_intercept(np.zeros(self.rows.n))
            self.z[-1] -= 0.0 if start is None else self.base
            self.box = self.box._replace(target=self.box.target - self.base)

    @property
    def factored(self) -> bool:
        return self.rows.d <= _FACTORED

    def _start_from(self, start: Point) -> None:
        self.z = self.problem.coefficients(start.w, start.b) / self.dual.unit
        self.theta = self.dual.scaled(start.theta)
        magnitudes = np.abs(self.theta)
        if magnitudes.max() > 0:
            typical = float(np.median(magnitudes[magnitudes >= _NEGLIGIBLE * magnitudes.max()]))
            self.sigma = max(self.sigma, _WARM_SIGMA * typical)

    def _add_constraints(self, start: Point | None) -> None:
        """The intercept becomes a column, which a constraint's row need not have."""
        problem, constraints = self.problem, self.problem.centred_constraints
        assert constraints is not None
        prices = np.zeros(len(constraints.h)) if start is None or start.prices is None else start.prices
        used = problem.rows.d + problem.intercept
        sizes = problem.column_units.copy()
        if (length := norm(self.z[:-1])) and problem.penalty:  # a faint column's coefficient must be right beside ‖w‖
            sizes[:-1] = np.maximum(sizes[:-1], min(1 / length, problem.radius))
        lengths = np.linalg.norm((constraints.G / sizes)[:, :used], axis=1)
        self.row_scale = 1 / np.where(lengths > 0, lengths, 1.0)
        rows = self.rows.with_column(1.0) if problem.intercept else self.rows
        self.rows = rows.stacked(constraints.G[:, :used] * self.row_scale[:, None])
        levels = constraints.h * self.row_scale / self.dual.unit
        unbounded = np.full(len(prices), np.inf)
        upper = np.where(constraints.equal, unbounded, 0.0)
        self.box = self.box.joined(Box(levels, -unbounded, upper, np.zeros(len(prices))))
        self.theta = self.box.clip(np.append(self.theta, -prices / self.row_scale / self.dual.theta_unit))
        self.z, self.penalty, self.sizes = (np.append(part[:used], 0.0) for part in (self.z, self.penalty, self.sizes))
        self.intercept = False

    def start_from_sample(self) -> None:
        """Solve roughly on a sample of the rows, and anchor each multiplier by its residual there."""
        size = max(int(self.rows.n * _SAMPLED_SHARE), _SAMPLED_PER_COLUMN * self.rows.d, _LEAST_SAMPLE)
        if size > _LARGEST_SAMPLE * self.rows.n or self.problem.loss.hard or not self.plain or self.spread < 1:
            return
        chosen = spread_sample(self.rows.n, size)
        share = size / self.rows.n
        box = self.box.take(chosen).times(1 / share)
        if box.target.min() == box.target.max():
            return
        space = Coefficients(self.rows.take(chosen), self.z, self.penalty, self.intercept, self.sizes)
        error = (self.rows.d / size) ** 0.5  # about how far the sample's scores lie from those of all rows
        settings = Settings(0.0, lambda theta, residual: violation(box, residual, theta) < error)
        sigma = maximise(space, box, np.zeros(size), box.target.copy(), self.sigma / share, settings)[1]
        self.residual = self.box.target - self.rows.scores(self.z)
        if self.dual.risk.has_ridge:
            self.sigma = max(self.sigma, sigma * share)
            self.theta = self.box.clip(self.residual / self.box.ridge)
        else:
            self.sigma = self.dual.cost / error
            self.theta = self.box.clip((self.box.lower + self.box.upper) / 2 + self.sigma * self.residual)

    def _newton_cost(self) -> float:
        """That of forming and factoring Hessians, in a whole solve."""
        rows = self.rows
        return rows.n * rows.outer_cost + _FACTORISATIONS * costs.cholesky(rows.d) if self.factored else np.inf

    def _gram_cost(self) -> float:
        """The same for a solve on the rows' inner products, if they take no more room than ``X`` or a Hessian may."""
        rows = self.rows
        most_rows = min(max(rows.stored**0.5, _FACTORED), _MOST_GRAM_ROWS)
        if rows.n > most_rows or not rows.squares.max() < _LONGEST_SQUARE:
            return np.inf
        return rows.products_cost + costs.block_upkeep(rows.n)

    def is_wide(self) -> bool:
        """Whether a method that forms no Hessian is worth trying first."""
        sweeps = _ASCENT_SWEEPS * (self.rows.work + _ASCENT_ROW * self.rows.n)
        return self.plain and self.rows.d > _NARROW and self._newton_cost() > sweeps

    def ascend(self, tol: float) -> bool:
        """Try coordinate ascent for part of the time that the next method would take, and say if it converged."""
        from convexlin.solvers.boxes.coordinates import ascend

        gram_cost = self._gram_cost()
        if self.spread < _LEAST_SPREAD or gram_cost < _ASCENT_SWEEPS * self.rows.work:
            return False
        part_of_newton = self._newton_cost() / (4 if self.rows.sparse else 2)
        budget = min(part_of_newton, gram_cost / 5, _MOST_SWEEPS * self.rows.stored)
        if self.theta.any() or self.z[:-1].any():
            self.z[:-1] = self.rows.adjoint(self.theta)[:-1]
        goal = tol * self.spread / 3
        breach = ascend(self.rows, self.box, self.theta, self.z, self.intercept, goal, float(budget))
        self._match_sigma(breach)
        return breach <= goal

    def solve_on_gram(self, tol: float) -> bool:
        """Solve as under a kernel if that is cheaper than Newton's method, and say if it converged."""
        from convexlin.solvers.boxes.cached_gram import CachedGram
        from convexlin.solvers.boxes.decomposition import NEAR, Decomposition

        if not self._gram_cost() < self._newton_cost() or watch.current().expired:
            return False
        gram = CachedGram(Linear(), self.rows, self.rows.squares, self.rows.products(self.rows))
        theta = self.dual.risk.balanced(self.theta.copy()) if self.intercept else self.theta.copy()
        residual = self.box.target - gram.times(theta)
        goal = tol * self.spread / 10
        Decomposition(gram, self.intercept, _MOST_GRAM_ROWS).descend(gram, self.box, theta, residual, goal)
        b = self.dual.best_intercept(self.box.target - residual) - self.base
        breach = violation(self.box, residual - b, theta)
        if breach < NEAR:  # rows that overlap under a hard margin leave nothing worth keeping
            self.theta = theta
            self.z = np.append(self.rows.adjoint(theta)[:-1], b)
            self._match_sigma(breach)
        return breach <= 3 * goal

    def _match_sigma(self, breach: float) -> None:
        """The nearer another method came, the larger the σ that can go on from there."""
        free = np.abs(self.theta[self.box.is_free(self.theta)])
        if len(free) and breach < 0.1:
            self.sigma = max(self.sigma, float(free.mean()) / max(breach, 1e-2) / 10)

    def run(self, goal: float, *, exact: bool = False) -> None:
        kind = Coefficients if self.factored else WideCoefficients
        space = kind(self.rows, self.z, self.penalty, self.intercept, self.sizes, exact=exact)
        if exact and self.plain and self.rows.d <= min(max(self.rows.n, _LEAST_SAMPLE), _FACTORED):
            self.z[:] = self.workspace.span.least_norm(self.z)
        residual = self.box.target - self.rows.scores(self.z) if self.residual is None else self.residual
        self.residual = None
        cheap_goal = 1e-14 * self.spread if self.factored else np.inf
        settings = Settings(goal * self.spread, self._stopping_rule(), cheap_goal)
        self.theta, self.sigma, _ = maximise(space, self.box, self.theta, residual, self.sigma, settings)

    def _stopping_rule(self) -> Callable[[Array, Array], bool] | None:
        """Under a hard margin, multipliers that outgrow ``‖w‖²`` suggest overlap, and a witness is sought."""
        problem = self.problem
        searched_at = 0.0
        if not problem.loss.hard:
            return None

        def enough(theta: Array, residual: Array) -> bool:
            nonlocal searched_at
            separated = (problem.target * residual[: problem.rows.n]).max() < _SEPARATED
            mass = float(np.abs(theta).sum())
            suspect = _SUSPECT_MASS * inner(self.penalty * self.z, self.z)
            if not separated and mass > max(suspect, _SEARCH_AGAIN * searched_at):
                searched_at = mass
                refute_separability(problem, np.abs(theta[: problem.rows.n]))
            return bool(separated) and problem.is_feasibility_problem and problem.constraints is None

        return enough

    def point(self) -> Point:
        problem, dual = self.problem, self.dual
        count = len(dual.box.target)
        used = problem.rows.d + problem.intercept
        z = np.zeros(problem.rows.d + 1)
        z[:used] = self.z[:used]
        z[-1] += self.base
        theta = dual.unscaled(dual.snapped(self.theta[:count], norm(z[:-1])))
        z *= dual.unit
        prices = None
        if (constraints := problem.centred_constraints) is not None:
            prices = 0.0 - self.theta[count:] * self.row_scale * dual.theta_unit
            rounding = _ON_BOUND * max(largest(z * problem.column_sizes), self.spread * dual.unit)
            z = constraints.snapped(z, prices, rounding / problem.column_units)
        if problem.is_feasibility_problem:
            return problem.point(z, np.zeros(count), None if prices is None else np.zeros(len(prices)))
        return problem.point(z, theta, prices)
