"""Coordinate descent on a loss's quadratic model under an L1 penalty and bounds, without forming the Hessian.

Near its end the sweeps are a linear iteration, which Anderson's extrapolation speeds up.
``rhs`` is minus the model's gradient at the start.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.data.rows import Rows
from convexlin.linalg import EPS, TINY, Array, inner
from convexlin.linalg.compiled import compiled, row_entry, row_length
from convexlin.linalg.curvature import Curvature
from convexlin.linalg.factor import Cholesky
from convexlin.solvers.newton.lasso import Separable

_REMEMBERED = 12  # sweeps
_LEAST_SWEEPS, _MOST_SWEEPS = 40, 300  # that a step is allowed
_SPARE_WORK = 1e9  # multiply-adds, for sweeps beyond the least
_CONSTANT = 1e-12  # of a column's square; if centring leaves less, that is rounding
_DAMPING = 100 * EPS


@compiled
def _column_moments(XT: Any, columns: Array, classes: Array, curvature: Array) -> tuple[Array, Array]:
    sums, squares = np.empty(len(columns)), np.empty(len(columns))
    for e in range(len(columns)):
        weights = curvature[classes[e]]
        total, square = 0.0, 0.0
        for m in range(row_length(XT, columns[e])):
            i, x = row_entry(XT, columns[e], m)
            total += x * weights[i]
            square += x * x * weights[i]
        sums[e], squares[e] = total, square
    return sums, squares


@compiled
def _sweep(
    XT: Any, columns: Array, classes: Array, weights: Array, coupling: Array, diagonal: Array, centres: Array,
    rhs: Array, terms: Any, ridge: Array, everything: bool, w: Array, change: Array, mean: Array, drift: Array,
) -> float:  # fmt: skip
    """Visit the coefficients in use, or ``everything``. Returns the largest gradient that a visit removed."""
    radii, lower, upper = terms
    coupled = len(weights) > 1
    worst = 0.0
    for e in range(len(w)):
        at_kink = (w[e] == 0 and radii[e] > 0) or w[e] == lower[e] or w[e] == upper[e]
        if diagonal[e] <= 0 or (at_kink and not everything):
            continue
        j, k = columns[e], classes[e]
        own, scale, shared = change[k], weights[k], coupling[k]
        gradient = rhs[e] - ridge[e] * w[e] + centres[e] * drift[0]
        for m in range(row_length(XT, j)):
            i, x = row_entry(XT, j, m)
            gradient -= x * (own[i] - shared[i] * mean[i] if coupled else own[i])
        aim = diagonal[e] * w[e] + gradient
        shrunk = (aim - min(max(aim, -radii[e]), radii[e])) / diagonal[e]
        new = min(max(shrunk, lower[e]), upper[e])
        if new != w[e]:
            move = new - w[e]
            w[e] = new
            drift[0] += move * centres[e]
            worst = max(worst, abs(move) * diagonal[e])
            for m in range(row_length(XT, j)):
                i, x = row_entry(XT, j, m)
                own[i] += move * x * scale[i]
                if coupled:
                    mean[i] += move * x * shared[i]
    return worst


class _Quadratic:
    """The model. A state holds ``w`` and three parts of the change of ``−θ``, which all extrapolate together."""

    def __init__(
        self, XT: Rows, entries: Array, curvature: Curvature, rhs: Array, start: Array, terms: Separable, ridge: Array
    ) -> None:
        self.start, self.terms, self.ridge = start, terms, ridge
        columns, classes = np.divmod(entries, curvature.classes)
        own = np.ascontiguousarray(curvature.diagonal.reshape(XT.d, -1).T)
        coupling = np.zeros((1, XT.d)) if curvature.coupling is None else curvature.coupling.T.copy()
        self.weights = own + coupling**2
        sums, squares = _column_moments(XT.data, columns, classes, own)

        # A single intercept is eliminated, which centres the columns and takes out most of their correlation.
        self.centred = len(own) == 1 and columns[-1] == XT.n - 1 and squares[-1] > 0
        self.ones_length = squares[-1] ** 0.5
        self.free_move = rhs[-1] / squares[-1] if self.centred else 0.0
        centres = sums / self.ones_length if self.centred else 0 * sums
        self.rhs = rhs - self.free_move * sums
        variances = squares - centres**2
        self.diagonal = np.where(variances > _CONSTANT * squares, variances, 0.0) + ridge
        self._fixed = XT.data, columns, classes, self.weights, coupling, self.diagonal, centres
        self._rhs_at_zero = self.rhs + ridge * start

    def first_state(self) -> Array:
        classes, n = self.weights.shape
        return np.append(self.start, np.zeros(classes * n + (n if classes > 1 else 0) + 1))

    def parts(self, state: Array) -> tuple[Array, Array, Array, Array]:
        size = len(self.start)
        end = size + self.weights.size
        return state[:size], state[size:end].reshape(self.weights.shape), state[end:-1], state[-1:]

    def sweep(self, state: Array, everything: bool) -> float:
        return _sweep(*self._fixed, self._rhs_at_zero, tuple(self.terms), self.ridge, everything, *self.parts(state))

    def improves(self, old: Array, new: Array) -> bool:
        """Whether the state ``new`` is within the bounds, and lower than ``old``."""
        old_w, new_w = self.parts(old)[0], self.parts(new)[0]
        if not ((self.terms.lower <= new_w).all() and (new_w <= self.terms.upper).all()):
            return False
        move, change, *others = self.parts(new - old)
        ends, total, *other_totals = self.parts(new + old)
        quadratic = inner(change / (self.weights + TINY), total) - sum(map(inner, others, other_totals))
        quadratic += inner(self.ridge * move, ends - 2 * self.start)
        return inner(self.rhs, move) - quadratic / 2 > inner(self.terms.radii, np.abs(new_w) - np.abs(old_w))

    def step(self, state: Array) -> Array:
        step = self.parts(state)[0] - self.start
        if self.centred:
            step[-1] = self.free_move - state[-1] / self.ones_length
        return step


def descend(
    XT: Rows,
    entries: Array,
    curvature: Curvature,
    rhs: Array,
    start: Array,
    terms: Separable,
    ridge: Array,
    goal: float,
) -> tuple[Array, bool]:
    """The step of the ``entries`` of ``z.ravel()``, and whether it met the ``goal``. ``XT`` holds ``X̃``'s columns."""
    model = _Quadratic(XT, entries, curvature, rhs, start, terms, ridge)
    state = model.first_state()
    history = np.empty((_REMEMBERED + 1, len(state)))
    count = 0
    everything = True
    for _ in range(int(min(_MOST_SWEEPS, _LEAST_SWEEPS + _SPARE_WORK / XT.work))):
        worst = model.sweep(state, everything)
        if worst <= goal and everything:
            return model.step(state), True
        everything = worst <= goal or count == _REMEMBERED
        history[count] = state
        count += 1
        if count > _REMEMBERED:
            leap = _extrapolated(history, np.sqrt(model.diagonal))
            state = leap if model.improves(state, leap) else state
            count = 0
    return model.step(state), False


def _extrapolated(history: Array, lengths: Array) -> Array:
    """The affine combination of the states whose moves cancel best."""
    moves = np.diff(history[:, : len(lengths)], axis=0) * lengths
    shares = Cholesky(moves @ moves.T, _DAMPING).solve(np.ones(len(moves)))
    return history[-1] + shares[:-1] / shares.sum() @ (history[1:-1] - history[-1])
