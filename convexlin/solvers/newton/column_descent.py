"""Coordinate descent on a loss's quadratic model under an L1 penalty and bounds, without forming the Hessian.

Near its end the sweeps are a linear iteration, which Anderson's extrapolation speeds up.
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


@compiled
def _column_moments(XT: Any, columns: Array, classes: Array, curvature: Array) -> tuple[Array, Array]:
    sums, squares = np.empty(len(columns)), np.empty(len(columns))
    for e in range(len(columns)):
        total, square, weights = 0.0, 0.0, curvature[classes[e]]
        for m in range(row_length(XT, columns[e])):
            i, x = row_entry(XT, columns[e], m)
            total, square = total + x * weights[i], square + x * x * weights[i]
        sums[e], squares[e] = total, square
    return sums, squares


@compiled
def _sweep(
    XT: Any, columns: Array, classes: Array, weights: Array, coupling: Array, diagonal: Array, centres: Array,
    rhs: Array, terms: Any, ridge: Array, everything: bool, w: Array, change: Array, mean: Array, drift: Array,
) -> float:  # fmt: skip
    """Visit the coefficients in use, or ``everything``. Returns the largest gradient that a visit removed."""
    radii, lower, upper = terms
    worst, coupled = 0.0, len(weights) > 1
    for e in range(len(w)):
        at_kink = (w[e] == 0 and radii[e] > 0) or w[e] == lower[e] or w[e] == upper[e]
        if diagonal[e] <= 0 or (at_kink and not everything):
            continue
        j, k = columns[e], classes[e]
        gradient, own, scale, shared = (
            rhs[e] - ridge[e] * w[e] + centres[e] * drift[0],
            change[k],
            weights[k],
            coupling[k],
        )
        for m in range(row_length(XT, j)):
            i, x = row_entry(XT, j, m)
            gradient -= x * (own[i] - shared[i] * mean[i] if coupled else own[i])
        aim = diagonal[e] * w[e] + gradient
        shrunk = (aim - min(max(aim, -radii[e]), radii[e])) / diagonal[e]
        new = min(max(shrunk, lower[e]), upper[e])
        if new != w[e]:
            move, w[e] = new - w[e], new
            drift[0] += move * centres[e]
            worst = max(worst, abs(move) * diagonal[e])
            for m in range(row_length(XT, j)):
                i, x = row_entry(XT, j, m)
                own[i] += move * x * scale[i]
                if coupled:
                    mean[i] += move * x * shared[i]
    return worst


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
    n, size = XT.d, len(start)
    columns, classes = np.divmod(entries, curvature.classes)
    own = np.ascontiguousarray(curvature.diagonal.reshape(n, -1).T)
    coupling = np.zeros((1, n)) if curvature.coupling is None else curvature.coupling.T.copy()
    weights, (sums, squares) = own + coupling**2, _column_moments(XT.data, columns, classes, own)
    # A single intercept is eliminated, which centres the columns and takes out most of their correlation.
    centred = len(own) == 1 and columns[-1] == XT.n - 1 and squares[-1] > 0
    centres = sums / squares[-1] ** 0.5 if centred else 0 * sums
    free_move = rhs[-1] / squares[-1] if centred else 0.0
    diagonal, rhs = squares - centres**2, rhs - free_move * sums
    diagonal = np.where(diagonal > 1e-12 * squares, diagonal, 0.0) + ridge
    fixed = XT.data, columns, classes, weights, coupling, diagonal, centres, rhs + ridge * start, tuple(terms), ridge

    def parts(state: Array) -> tuple[Array, Array, Array, Array]:
        """``w``, and three parts of the change of ``−θ``. All are linear in the step, and extrapolate together."""
        end = size + weights.size
        return state[:size], state[size:end].reshape(weights.shape), state[end:-1], state[-1:]

    def gain(old: Array, new: Array) -> float:
        (move, change, *others), (ends, total, *other_totals) = parts(new - old), parts(new + old)
        bend = inner(change / (weights + TINY), total) - sum(map(inner, others, other_totals))
        bend += inner(ridge * move, ends - 2 * start)
        return inner(rhs, move) - bend / 2 - inner(terms.radii, np.abs(new[:size]) - np.abs(old[:size]))

    state = np.append(start, np.zeros(weights.size + n * (len(weights) > 1) + 1))
    history, count, everything = np.empty((_REMEMBERED + 1, len(state))), 0, True
    for _ in range(int(min(300, 40 + 1e9 / XT.work))):
        worst = _sweep(*fixed, everything, *parts(state))
        if converged := worst <= goal and everything:
            break
        everything = worst <= goal or count == _REMEMBERED
        history[count], count = state, count + 1
        if count > _REMEMBERED:
            leap, count = _extrapolated(history, np.sqrt(diagonal)), 0
            is_within = (terms.lower <= leap[:size]).all() and (leap[:size] <= terms.upper).all()
            state = leap if is_within and gain(state, leap) > 0 else state
    step = state[:size] - start
    if centred:
        step[-1] = free_move - state[-1] / squares[-1] ** 0.5
    return step, converged


def _extrapolated(history: Array, lengths: Array) -> Array:
    """The affine combination of the states whose moves cancel best."""
    moves = np.diff(history[:, : len(lengths)], axis=0) * lengths
    shares = Cholesky(moves @ moves.T, 100 * EPS).solve(np.ones(len(moves)))
    return np.asarray(history[-1] + shares[:-1] / shares.sum() @ (history[1:-1] - history[-1]))
