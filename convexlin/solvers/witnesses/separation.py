"""The search for a direction of the free coefficients along which a smooth loss falls for ever.

Each row of the ``contrasts`` matrix gives one sample's lead: its gain along the direction, or under softmax its gain
over one other class. The direction sought makes no lead negative and as many as possible positive.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse
from scipy.optimize import linprog

from convexlin import watch
from convexlin.data.rows import Rows
from convexlin.data.span import Span
from convexlin.linalg import EPS, TINY, Array, by_row, largest
from convexlin.model import Model
from convexlin.model.model import LARGEST_FACTORED
from convexlin.solvers.witnesses.overlap import cancelling_weights
from convexlin.verifier.witnesses import LARGEST_LIFT, escapes, leads, raise_if_separating

_RUN_OFF = 10  # a lead beyond which Newton's method is taken to have left a sample behind
_FAINT, _ROUNDING = 1e-4, 1e-11  # shares of a direction's largest effect on the scores
_LONGEST_PROGRAM = 60.0  # seconds


def refute_existence(problem: Model, z: Array | None) -> None:
    """Raise ``SeparationError`` if a direction is found. ``z`` is where a solver had got to."""
    if problem.intercept and not problem.score_shape:
        for b in (1.0, -1.0):
            raise_if_separating(
                problem, np.append(np.zeros(problem.rows.d if problem.gram is None else problem.rows.n), b)
            )
    if problem.gram is not None:
        return
    shape = (problem.rows.d + 1, *problem.score_shape)
    sizes = by_row(problem.column_units, np.empty(shape)) * np.ones(shape)
    free = np.append(problem.penalty.free(problem.rows.d), problem.intercept)
    z = np.zeros(shape) if z is None else z * by_row(free, z)
    for direction in (_without_faint(z, sizes, _FAINT), z):  # the plainer, if it will do
        if np.greater(*leads(problem, direction)).all():
            raise_if_separating(problem, direction)
    if np.count_nonzero(free) * problem.scores_per_row > LARGEST_FACTORED + problem.scores_per_row:
        return
    search = _Search(problem, sizes, free)
    if not problem.is_constrained and not watch.current().expired:
        search.follow(z)
    if not watch.current().expired:
        search.solve_linear_program()


def _without_faint(z: Array, sizes: Array, share: float) -> Array:
    effects = np.abs(z * sizes)
    return np.asarray(z * (effects > share * largest(effects)))


class _Search:
    """A direction lists the ``entries`` of ``z.ravel()`` that are free, each times the size of its column."""

    def __init__(self, problem: Model, sizes: Array, free: Array) -> None:
        self.problem, self.sizes = problem, sizes
        self.entries = np.flatnonzero(np.repeat(free, problem.scores_per_row))
        scaling = scipy.sparse.diags_array(1 / sizes.ravel()[self.entries])
        gains, others = self._contrasts(), self._restrictions()
        lengths = abs(others[:, self.entries] @ scaling).max(axis=1).toarray() if others.shape[0] else np.zeros(0)
        others = scipy.sparse.diags_array(1 / np.maximum(lengths, TINY**0.5)) @ others if others.shape[0] else others
        #: The first rows are leads, and the others must merely not be negative.
        self.count = gains.shape[0]
        self.A = (scipy.sparse.vstack([gains, others], format="csr")[:, self.entries] @ scaling).sorted_indices()

    def _rows(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(Rows(scipy.sparse.csr_array(self.problem.rows.matrix)).with_column(1.0).matrix)

    def _contrasts(self) -> scipy.sparse.csr_array:
        X, problem = self._rows(), self.problem
        if not problem.score_shape:
            ways = escapes(problem)
            return scipy.sparse.csr_array(scipy.sparse.diags_array(np.array(ways)) @ X)[np.flatnonzero(ways)]
        count = problem.scores_per_row
        sample, rival = np.nonzero(problem.target[:, None] != np.arange(count))
        entries = X[sample].tocoo()
        values, places = np.append(entries.data, -entries.data), np.tile(entries.row, 2)
        columns = np.tile(entries.col * count, 2) + np.append(problem.target[sample][entries.row], rival[entries.row])
        return scipy.sparse.csr_array((values, (places, columns)), shape=(len(sample), self.sizes.size))

    def _restrictions(self) -> scipy.sparse.csr_array:
        """Samples whose scores must stay as they are, side constraints, and bounds."""
        problem, parts = self.problem, [scipy.sparse.csr_array((0, self.sizes.size))]
        if not problem.score_shape and len(fixed := np.flatnonzero(escapes(problem) == 0)):
            parts += [level := self._rows()[fixed], -level]
        if (constraints := problem.centred_constraints) is not None:
            parts += map(scipy.sparse.csr_array, (-constraints.G, constraints.G[constraints.equal]))
        if problem.bounds is not None:
            identity = scipy.sparse.eye_array(self.sizes.size, format="csr")
            lower, upper = (
                np.flatnonzero(np.repeat(np.isfinite(side), problem.scores_per_row)) for side in problem.bounds
            )
            parts += [identity[lower], -identity[upper]]
        return scipy.sparse.vstack(parts, format="csr")

    def follow(self, z: Array) -> None:
        """Newton's method runs off along the direction, and leaves behind the samples that overlap."""
        direction = (z * self.sizes).ravel()[self.entries]
        lead = self.A @ direction
        lead[self.count :] = 0
        if not np.isfinite(lead).all():
            return
        tied = lead < _RUN_OFF
        if self.count < len(lead) or self._overlap(np.flatnonzero(tied)[np.argsort(np.abs(lead[tied]))]):
            self._try(tied, direction)

    def _overlap(self, tied: Array) -> bool:
        """Whether some of the rows cancel, which rules out complete separation."""
        width = self.A.shape[1]
        for size in (4 * width, int(LARGEST_LIFT / width)):
            points = self.A[tied[:size]].toarray()
            weights = cancelling_weights(points, np.ones(len(points))) if len(points) else np.zeros(0)
            if weights.any():
                rounding = 64 * EPS * np.abs(points[weights > 0]).max(axis=0) * weights.sum()
                if (np.abs(weights @ points) <= rounding).all():
                    return True
        return False

    def _try(self, tied: Array, direction: Array) -> None:
        """Project an approximate direction so that the ``tied`` rows are level to rounding, and check it."""
        problem, sizes = self.problem, self.sizes
        if tied.any():
            level = Rows(self.A[np.flatnonzero(tied)])
            null = Span(level, np.ones(level.n), False).null[:-1]
            if not null.size:
                return
            null = null / np.linalg.norm(null, axis=0)
            direction = null @ np.linalg.lstsq(null, direction)[0]
        z = np.zeros(sizes.shape)
        z.put(self.entries, direction / sizes.take(self.entries))
        simpler = z - z.mean(axis=1, keepdims=True) if z.ndim == 2 else z
        options = [simpler, z]
        if not problem.penalty:
            span = Span(problem.rows, problem.weight, problem.intercept, centre=problem.centre)
            options.insert(0, span.least_norm(simpler))
        for option in options:
            raise_if_separating(problem, _without_faint(option, sizes, _ROUNDING))

    def solve_linear_program(self) -> None:
        """Maximise ``Σ min(lead, 1)`` over directions with no negative lead."""
        count, width = self.A.shape
        clock = watch.current()
        result = linprog(
            np.append(np.zeros(width), -np.ones(count)),
            A_ub=scipy.sparse.hstack([-self.A, scipy.sparse.eye_array(count)]),
            b_ub=np.zeros(count),
            bounds=[(None, None)] * width + [(0, 1)] * count,
            options={"time_limit": max(min(clock.limit - clock.seconds, _LONGEST_PROGRAM), 0.01)},
        )
        if result.status == 0 and result.fun < -0.5:
            self._try(result.x[width:] < 0.5, result.x[:width])
