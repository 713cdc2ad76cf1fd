"""The search for a direction along which a logistic or softmax loss falls for ever.

Each row of the ``contrasts`` matrix gives one sample's lead over one other class. The direction sought makes
no lead negative and as many as possible positive.
"""

from __future__ import annotations

import numpy as np
import scipy.linalg
import scipy.sparse

from convexlin.errors import SeparationError
from convexlin.linalg import EPS, Array, by_row, largest
from convexlin.linalg.rows import Rows
from convexlin.linalg.span import Span
from convexlin.problems import Regression
from convexlin.problems.base import LARGEST_FACTORED
from convexlin.solvers import newton
from convexlin.solvers.overlap import cancelling_weights
from convexlin.solvers.watch import Watch
from convexlin.verifier.witnesses import LARGEST_LIFT, leads, raise_if_separating


def refute_existence(problem: Regression, z: Array, watch: Watch) -> None:
    """Raise ``SeparationError`` if a direction is found. ``z`` is where a solver had got to."""
    sizes = by_row(problem.column_units, z) * np.ones_like(z)
    for direction in (z * (np.abs(z * sizes) > 1e-4 * largest(z * sizes)), z):  # the plainer, if it will do
        if np.greater(*leads(problem, direction)).all():
            raise_if_separating(problem, direction)
    if z.size > LARGEST_FACTORED or watch.expired:
        return
    lead = leads(problem, z)[0]
    A = _contrasts(problem, sizes)
    if problem.limits is None and np.isfinite(lead).all():
        # Newton's method runs off along the direction, and leaves behind the samples that overlap.
        tied = lead < 10
        if _overlap(A, np.flatnonzero(tied)[np.argsort(np.abs(lead[tied]))]):
            _try(problem, A, tied, (z * sizes).ravel(), sizes)
    _try_linear_program(problem, A, sizes, watch)


def refute_in_row_span(problem: Regression, watch: Watch) -> None:
    """Wide data are all but always separated. Only the span of the rows matters, and a search there is far cheaper."""
    units = problem.column_units[:-1, None]
    basis = scipy.linalg.orth(problem.rows.dense().T / units, rcond=1e-10) / units
    if not basis.size:
        return
    narrow = type(problem)(problem.rows.matrix @ basis, problem.target, intercept=problem.intercept)
    point = next(newton.candidates(narrow, None, 1e-8, watch))
    try:
        refute_existence(narrow, np.nan_to_num(narrow.coefficients(point.w, point.b)), watch)
        return
    except SeparationError as error:
        w, b = error.witness
    raise_if_separating(problem, np.concatenate([basis @ w, [b]]))


def _contrasts(problem: Regression, sizes: Array) -> scipy.sparse.csr_array:
    rows = problem.rows
    X = scipy.sparse.hstack(
        [scipy.sparse.csr_array(rows.matrix), np.full((rows.n, 1), float(problem.intercept))], format="csr"
    )
    if sizes.ndim == 1:
        A = scipy.sparse.diags_array(problem.target) @ X
    else:
        count = sizes.shape[1]
        sample, rival = np.nonzero(problem.target[:, None] != np.arange(count))
        entries = X[sample].tocoo()
        values, places = np.append(entries.data, -entries.data), np.tile(entries.row, 2)
        columns = np.tile(entries.col * count, 2) + np.append(problem.target[sample][entries.row], rival[entries.row])
        A = scipy.sparse.csr_array((values, (places, columns)), shape=(len(sample), sizes.size))
    if (limits := problem.limits) is not None:
        G = limits.G.reshape(len(limits.h), rows.d + 1, -1) * np.append(np.ones(rows.d), problem.intercept)[:, None]
        G = G.reshape(limits.G.shape)
        G = G / np.maximum(np.abs(G / sizes.ravel()).max(axis=1, keepdims=True), 1e-300)
        A = scipy.sparse.vstack([A, -G, G[limits.equal]], format="csr")
    return scipy.sparse.csr_array(A @ scipy.sparse.diags_array(1 / sizes.ravel())).sorted_indices()


def _overlap(A: scipy.sparse.csr_array, tied: Array) -> bool:
    """Whether some of the rows cancel, which rules out complete separation."""
    for size in (4 * A.shape[1], int(LARGEST_LIFT / A.shape[1])):
        points = A[tied[:size]].toarray()
        weights = cancelling_weights(points, np.ones(len(points))) if len(points) else np.zeros(0)
        if (
            weights.any()
            and (np.abs(weights @ points) <= 64 * EPS * np.abs(points[weights > 0]).max(axis=0) * weights.sum()).all()
        ):
            return True
    return False


def _try(problem: Regression, A: scipy.sparse.csr_array, tied: Array, direction: Array, sizes: Array) -> None:
    """Project an approximate direction so that the ``tied`` rows are level to rounding, and check it."""
    if tied.any():
        level = Rows(A[np.flatnonzero(tied)])
        null = Span(level, np.ones(level.n), False).null[:-1]
        if not null.size:
            return
        null = null / np.linalg.norm(null, axis=0)
        direction = null @ np.linalg.lstsq(null, direction)[0]
    z = direction.reshape(sizes.shape) / sizes
    z[-1] *= problem.intercept
    simplest = z - z.mean(axis=1, keepdims=True) if z.ndim == 2 else z
    for candidate in (problem.span.least_norm(simplest), simplest, z):
        raise_if_separating(problem, candidate * (np.abs(candidate * sizes) > 1e-11 * largest(candidate * sizes)))


def _try_linear_program(problem: Regression, A: scipy.sparse.csr_array, sizes: Array, watch: Watch) -> None:
    """Maximise ``Σ min(lead, 1)`` over directions with no negative lead."""
    from scipy.optimize import linprog

    count, width = A.shape
    result = linprog(
        np.append(np.zeros(width), -np.ones(count)),
        A_ub=scipy.sparse.hstack([-A, scipy.sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
        options={"time_limit": min(watch.limit, 60.0)},
    )
    if result.status == 0 and result.fun < -0.5:
        _try(problem, A, result.x[width:] < 0.5, result.x[:width], sizes)
