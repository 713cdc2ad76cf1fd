"""A loss's terms with the penalty, the bounds and the side constraints, on a working set of columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from convexlin.data.rows import Rows
from convexlin.linalg import EPS, TINY, Array, by_row, largest
from convexlin.losses import Box
from convexlin.model import Model
from convexlin.solvers.multipliers.rounds import Scales, minimise
from convexlin.solvers.multipliers.terms import Boxes, Norm, Ridge, Term

_ALL_AT_ONCE = 200  # coefficients
_NEARLY_IN = 0.9  # of its radius; a correlation beyond that earns a place in the working set
_FIRST_STIFFNESS = 3  # the penalty's kink is first rounded over a block's length divided by this
_RELAXATION = 1000  # by which the stiffness that one subproblem needed is lowered for the next
_ON_BOUND = 1e-12  # of the largest effect on the scores


def working_set(problem: Model, w: Array, v: Array) -> Array:
    """The columns in use, and as many again of those whose correlations ``v`` make them most eager to be."""
    penalty, d = problem.penalty, problem.rows.d
    if w.size <= _ALL_AT_ONCE or not penalty.has_norm or problem.constraints is not None:
        return np.arange(d)
    if problem.bounds is not None:
        v = v - problem.bounds.holding(w, v)
    eagerness = np.where(
        (penalty.block_norms(w) > 0) | (penalty.radii == 0), np.inf, penalty.block_norms(v) / penalty.radii
    )
    eagerness = eagerness.reshape(d, -1).max(axis=1)
    size = min(max(2 * int(np.isinf(eagerness).sum()), _ALL_AT_ONCE // problem.scores_per_row, 1), d)
    # A block's columns are equally eager, so a threshold keeps it whole.
    return np.flatnonzero(eagerness >= max(np.partition(eagerness, -size)[-size], _NEARLY_IN))


class Subproblem:
    """``correlations`` is minus the gradient of the loss and the ridge at ``z``, from which multipliers are guessed."""

    def __init__(
        self, problem: Model, columns: Array, z: Array, correlations: Array, prices: Array | None, theta_size: float,
        previous: Subproblem | None,
    ) -> None:  # fmt: skip
        self.problem, self.theta_size = problem, theta_size
        self.entries = np.append(columns, problem.rows.d)
        self.z = z[self.entries]
        penalty, classes, unit = problem.penalty.take(columns), problem.scores_per_row, problem.risk.unit
        w = self.z[:-1]
        self.sizes = np.repeat(problem.column_units[self.entries], classes)
        self.ridge = self._flat(penalty.ridge)
        #: What the loss's curvature would be, were it to change its slope by all of ``θ`` over one unit of the scores.
        self.curvatures = self.sizes**2 * theta_size / unit + self.ridge
        gradient_scale = self.sizes * theta_size + self._flat(penalty.radii) + self.ridge * largest(w) + TINY
        self.scales = Scales(unit, self.sizes, gradient_scale, self.z.size - classes * (not problem.intercept))

        self.constraints = None if prices is None else self._side_constraints(prices)
        v = correlations[self.entries].ravel() + (0.0 if self.constraints is None else self.constraints.rhs())
        v = v.reshape(self.z.shape)[:-1]
        self.bounds: list[Boxes] = []
        if problem.bounds is not None:
            bounds = problem.bounds.take(columns)
            excess = v - penalty.nearest_subgradient(w, 0 * v) + penalty.ridge * w
            held = bounds.holding(w, excess, _ON_BOUND * unit / by_row(problem.column_units[columns], w))
            self.bounds = [self._bounds(bounds.lower, 1, held), self._bounds(bounds.upper, -1, held)]
            v = v - held
        self.norm = None
        if penalty.has_norm:
            sizes = self.sizes[: w.size].reshape(w.shape)
            # A block is about as long as its largest column needs to move the scores, or as the objective can afford.
            inverse_length = penalty.block_norms(sizes) / unit + penalty.radii / (theta_size * unit)
            scale = np.where(penalty.radii > 0, _FIRST_STIFFNESS * penalty.radii * inverse_length, 1.0)
            guess = penalty.nearest_subgradient(w, v) - penalty.ridge * w
            per_turn = unit * penalty.radii / gradient_scale[: w.size].reshape(w.shape)
            self.norm = Norm(penalty, guess, scale, sizes, per_turn, classes)
        if previous is not None:
            for term, before in zip(self._kinked, previous._kinked, strict=True):
                if term is not None and before is not None:
                    term.stiffness = max(1.0, before.stiffness / _RELAXATION)

    @property
    def _kinked(self) -> tuple[Term | None, ...]:
        return self.constraints, *self.bounds, self.norm

    def _flat(self, by_column: Array | float, for_intercepts: float = 0.0) -> Array:
        values = np.full(self.z.shape, for_intercepts)
        values[:-1] = by_column
        return values.ravel()

    def _rows(self, G: Array, levels: Array, lower: Array, upper: Array, theta: Array) -> Boxes:
        """Constraints on ``Gx``, each already scaled so that its residual is in the units of the scores."""
        box = Box(levels, lower, upper, np.zeros(len(levels)))
        compliance = (G * G) @ (1 / self.curvatures)
        return Boxes(Rows(G), box, theta, 1 / np.where(compliance > 0, compliance, 1.0), ones=False)

    def _side_constraints(self, prices: Array) -> Boxes:
        assert self.problem.centred_constraints is not None
        constraints = self.problem.centred_constraints
        G = constraints.G * (np.arange(self.z.size) < self.scales.used)
        lengths = np.linalg.norm(G / self.sizes, axis=1)
        self._lengths = np.where(lengths > 0, lengths, 1.0)
        G /= self._lengths[:, None]
        G = scipy.sparse.csr_array(G) if np.count_nonzero(G) < G.size / 10 else G
        unbounded = np.full(len(prices), np.inf)
        upper = np.where(constraints.equal, unbounded, 0.0)
        return self._rows(G, constraints.h / self._lengths, -unbounded, upper, -prices * self._lengths)

    def _bounds(self, levels: Array, side: int, prices: Array) -> Boxes:
        levels = self._flat(levels, np.inf)
        entries = np.flatnonzero(np.isfinite(levels))
        sizes = self.sizes[entries]
        G = scipy.sparse.csr_array((sizes, entries, np.arange(len(entries) + 1)), shape=(len(entries), self.z.size))
        ends = np.full(len(entries), side * np.inf)
        theta = -self._flat(prices)[entries] / sizes
        return self._rows(G, levels[entries] * sizes, np.minimum(ends, 0), np.maximum(ends, 0), theta)

    @property
    def prices(self) -> Array | None:
        if self.constraints is None:
            return None
        theta = self.constraints.theta
        return np.where(np.abs(theta) > 4 * EPS * self.theta_size, -theta / self._lengths, 0.0)

    def solve(self, loss: Sequence[Term], goal: float, has_ridge_gradient: bool = True) -> Array:
        """The step to the minimum. ``has_ridge_gradient`` says that the ``loss``'s gradient includes the ridge's."""
        x = self.z.ravel()
        terms = [*loss, *(term for term in (self.constraints, *self.bounds) if term and term.rows.n)]
        if self.ridge.any():
            terms.append(Ridge(self.ridge, np.zeros(len(x)) if has_ridge_gradient else -self.ridge * x))
        if self.norm is not None:
            terms.append(self.norm)
        step = minimise(terms, x, self.scales, goal).reshape(self.z.shape)
        if self.norm is not None:
            step[:-1] = np.where(self.norm.zeros, -self.z[:-1], step[:-1])
        return step

    def snapped(self, z: Array) -> Array:
        """A coefficient within rounding of a bound that holds it, or past one, is put exactly on it."""
        problem, flat = self.problem, z[self.entries].ravel()
        leeway = _ON_BOUND * max(largest(flat * self.sizes), 1e-3 * problem.risk.unit) / self.sizes
        if (prices := self.prices) is not None:
            assert problem.centred_constraints is not None
            flat = problem.centred_constraints.snapped(flat, prices, leeway)
        for term, side in zip(self.bounds, problem.bounds or (), strict=True):
            levels = self._flat(side[self.entries[:-1]])
            held = term.rows.matrix.indices[term.theta != 0]
            held = held[np.abs(flat[held] - levels[held]) <= leeway[held]]
            flat[held] = levels[held]
        z = z.copy()
        z[self.entries] = flat.reshape(self.z.shape)
        if problem.bounds is not None:
            z[:-1] = problem.bounds.clip(z[:-1])
        return z
