"""Newton steps under a penalty on groups. Sweeps over the groups find those in use, and Newton's method finishes.

Both work on the quadratic model ``½ΔᵀHΔ − rhsᵀΔ + Σ radius·‖w_g + Δ_g‖``, with the entries sorted by group.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin import watch
from convexlin.data.hessian import hessian
from convexlin.linalg import TINY, Array, largest
from convexlin.linalg.compiled import compiled
from convexlin.linalg.factor import Cholesky
from convexlin.linalg.gather import gather_symmetric
from convexlin.solvers.multipliers.subproblem import working_set
from convexlin.solvers.newton.multiplier_steps import MultiplierSteps

_LARGEST = 2000  # coefficients
_MOST_ROUNDS, _SWEEPS = 20, 12  # each round takes the sweeps, and then one Newton step
_ACCURACY, _ENOUGH = 1e-4, 1e-2  # the share of the violation that a step should leave, and may
_TIGHTEST = 1e-11
_DAMPING = 1e-12
_STEP_LENGTHS = 1.0, 0.5, 0.2, 0.05


class _Groups(NamedTuple):
    """Group ``g`` has the entries from ``starts[g]``, and ``numbers`` gives each entry's group."""

    starts: Array
    numbers: Array
    radii: Array

    def lengths(self, values: Array) -> Array:
        return np.sqrt(np.add.reduceat(values * values, self.starts[:-1]))

    def violation(self, w: Array, rhs: Array, sizes: Array) -> float:
        used = self.lengths(w)
        ratios = np.where(used > 0, self.radii / (used + TINY), np.minimum(self.radii / (self.lengths(rhs) + TINY), 1))
        return largest((rhs - ratios[self.numbers] * np.where(used[self.numbers] > 0, w, rhs)) / sizes)


@compiled
def _sweep(H: Array, rhs: Array, w: Array, starts: Array, radii: Array, sweeps: int) -> None:
    """A group goes to 0 if that is its minimum, and otherwise takes a proximal gradient step."""
    aim = np.empty(len(w))
    for _ in range(sweeps):
        for g in range(len(radii)):
            members = range(starts[g], starts[g + 1])
            at_zero, curvature = 0.0, 0.0
            for j in members:
                slope = rhs[j]
                for m in members:
                    slope += H[j, m] * w[m]
                    curvature += H[j, m] ** 2
                at_zero += slope**2
            curvature, length = curvature**0.5 + TINY, 0.0
            for j in members:
                aim[j] = curvature * w[j] + rhs[j]
                length += aim[j] ** 2
            is_used = min(at_zero, length) > radii[g] ** 2
            for j in members:
                move = (aim[j] * (1 - radii[g] / length**0.5) / curvature if is_used else 0.0) - w[j]
                if move != 0:
                    w[j] += move
                    for m in range(len(w)):
                        rhs[m] -= move * H[j, m]


def _newton_step(H: Array, rhs: Array, w: Array, groups: _Groups) -> None:
    """On the groups in use, where the penalty is smooth."""
    lengths = groups.lengths(w)
    used = np.flatnonzero(((lengths > 0) | (groups.radii == 0))[groups.numbers])
    if not len(used):
        return
    numbers = groups.numbers[used]
    bend, unit = (groups.radii / (lengths + TINY))[numbers], w[used] / (lengths + TINY)[numbers]
    matrix = gather_symmetric(H, used, used, H)
    matrix += np.diag(bend) - np.equal.outer(numbers, numbers) * np.outer(bend * unit, unit)
    step = np.zeros(len(w))
    step[used] = Cholesky(matrix, _DAMPING).solve(rhs[used] - bend * w[used])
    change = H @ step
    for t in _STEP_LENGTHS:
        squares = np.add.reduceat(t * step * (2 * w + t * step), groups.starts[:-1])
        cost = groups.radii @ (squares / (groups.lengths(w + t * step) + lengths + TINY))
        if cost <= t * step @ (rhs - t * change / 2):
            w += t * step
            rhs -= t * change
            return


def _minimise(H: Array, rhs: Array, w: Array, groups: _Groups, accuracy: float) -> bool:
    """Improve ``w`` in place, and say if it is good enough."""
    sizes = np.sqrt(H.diagonal()) + TINY**0.5
    first = violation = groups.violation(w, rhs, sizes)
    for _ in range(_MOST_ROUNDS):
        _sweep(H, rhs, w, groups.starts, groups.radii, _SWEEPS)
        violation = groups.violation(w, rhs, sizes)
        if violation <= accuracy * first or watch.current().expired:
            break
        _newton_step(H, rhs, w, groups)
    return violation <= _ENOUGH * first


class GroupSteps(MultiplierSteps):
    """The method of multipliers takes over where all possible care is asked for, or the sweeps have once failed."""

    name = "Newton on groups"

    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        problem, classes = self.problem, self.problem.scores_per_row
        columns = working_set(problem, z[:-1], rhs[:-1])
        if self.careful or self._last is not None or not 0 < len(columns) * classes <= _LARGEST:
            return super().step(z, rhs, scores, error)
        kept = np.append(columns, np.arange(problem.intercept) + problem.rows.d)
        order, groups = self._groups(kept)
        is_last = problem.loss.quadratic and len(columns) == problem.rows.d
        if is_last and not problem.is_wide:
            H = self.workspace.quadratic_hessian[np.ix_(order, order)]
        else:
            rows, entries = problem.rows.take_columns(columns), np.arange(len(order))
            H = hessian(rows, self.risk.curvature(scores), entries)[np.ix_(order, order)]
        entries = (classes * kept[:, None] + np.arange(classes)).ravel()[order]
        w = z.take(entries)
        if not _minimise(H, rhs.take(entries), w, groups, _TIGHTEST if is_last else _ACCURACY):
            return super().step(z, rhs, scores, error)
        step = np.zeros(z.shape)
        step.put(entries, w - z.take(entries))
        return step

    def _groups(self, kept: Array) -> tuple[Array, _Groups]:
        """The order of these columns' entries by group. A free entry is a group of its own."""
        penalty, classes = self.problem.penalty, self.problem.scores_per_row
        assert penalty.labels is not None
        labels = np.repeat(np.append(penalty.labels, 0)[kept], classes)
        radii = np.repeat(np.append(penalty.radii, 0.0)[kept], classes)
        order = np.argsort(labels, kind="stable")
        begins = (np.diff(labels[order], prepend=-1) > 0) | (labels[order] == 0)
        starts = np.flatnonzero(begins)
        return order, _Groups(np.append(starts, len(order)), np.cumsum(begins) - 1, radii[order][starts])
