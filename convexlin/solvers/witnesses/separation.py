"""The search for a direction of the free coefficients along which a smooth loss falls for ever.

Each row of the ``contrasts`` matrix gives one sample's lead: its gain along the direction, or under softmax its gain
over one other class. The direction sought makes no lead negative and as many as possible positive.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse

from convexlin import watch
from convexlin.data.rows import Rows
from convexlin.data.span import Span
from convexlin.linalg import EPS, TINY, Array, by_row, largest, norm
from convexlin.model import Model
from convexlin.model.model import LARGEST_FACTORED
from convexlin.solvers.witnesses import nonnegative
from convexlin.solvers.witnesses.overlap import cancelling_weights
from convexlin.verifier.witnesses import LARGEST_LIFT, escapes, leads, raise_if_separating

_RUN_OFF = 10  # a lead beyond which Newton's method is taken to have left a sample behind
_FAINT, _ROUNDING = 1e-4, 1e-11  # shares of a direction's largest effect on the scores
_MOST_TIES = 20  # rounds
_FREED = 1e-7  # the cosine between a row and a direction that gives it a lead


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
        search.project_on_cone()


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
            self._level(tied, direction)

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

    def _level(self, tied: Array, direction: Array) -> None:
        """Project an approximate direction so that the ``tied`` rows are level, and tie any that it then harms."""
        size = largest(direction)
        for _ in range(_MOST_TIES):
            if tied.any():
                level = Rows(self.A[np.flatnonzero(tied)])
                null = Span(level, np.ones(level.n), False).null[:-1]
                if not null.size:
                    return
                null = null / np.linalg.norm(null, axis=0)
                direction = null @ np.linalg.lstsq(null, direction)[0]
            lead = self.A @ direction
            if largest(lead) <= _ROUNDING * size:
                return
            self._try(direction)
            harmed = ~tied & (lead < -_ROUNDING * largest(lead))
            if not harmed.any() or watch.current().expired:
                return
            tied = tied | harmed

    def _try(self, direction: Array) -> None:
        problem, sizes = self.problem, self.sizes
        z = np.zeros(sizes.shape)
        z.put(self.entries, direction / sizes.take(self.entries))
        simpler = z - z.mean(axis=1, keepdims=True) if z.ndim == 2 else z
        options = [simpler, z]
        if not problem.penalty:
            span = Span(problem.rows, problem.weight, problem.intercept, centre=problem.centre)
            options.insert(0, span.least_norm(simpler))
        for option in options:
            raise_if_separating(problem, _without_faint(option, sizes, _ROUNDING))

    def project_on_cone(self) -> None:
        """Project the sum of the rows still tied onto the directions with no negative lead, until that frees none.

        The projection is 0 just when no direction can free any of them, which is Stiemke's theorem.
        """
        lengths = np.sqrt(np.ravel((self.A * self.A).sum(axis=1)))
        normals = (scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1.0)) @ self.A).T
        tied = np.ones(len(lengths), bool)
        direction = np.zeros(self.A.shape[1])
        while tied[: self.count].any() and not watch.current().expired:
            wanted = normals[:, : self.count] @ tied[: self.count]
            weights = nonnegative.least_squares(normals, -wanted)
            found = wanted + normals @ weights
            freed = tied & (found @ normals > max(_FREED * norm(found), _ROUNDING * norm(wanted)))
            if not freed[: self.count].any() or (found @ normals).min() < -_FAINT * norm(found):
                break
            direction += found / norm(found)
            tied &= ~freed
        if direction.any():
            self._level(tied, direction)
