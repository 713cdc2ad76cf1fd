"""The search for Farkas's witness that two classes overlap."""

from __future__ import annotations

import numpy as np

from convexlin import watch
from convexlin.linalg import EPS, TINY, Array, aperiodic
from convexlin.model import Model
from convexlin.solvers.witnesses import nonnegative
from convexlin.verifier.witnesses import LARGEST_LIFT, features, raise_if_overlapping, row_identities

_MOST_SOLVES = 4  # each on the support of the last
_NEGLIGIBLE = 1e-13  # of the largest weight
_FIRST_ROWS, _GROWTH = 64, 4  # of the rows that are searched
_WORTH_WHITENING = 1e9  # multiply-adds, at most
_MOST_ENTRIES = 5 * LARGEST_LIFT


def cancelling_weights(points: Array, gains: Array) -> Array:
    """``λ ≥ 0`` with ``λᵀpoints`` nearest to 0 and ``λᵀgains`` to 1, by non-negative least squares.

    It is solved again on its own support, equilibrated, so that an exact solution holds to rounding there.
    """
    weights = np.zeros(len(points))
    support = np.arange(len(points))
    for _ in range(_MOST_SOLVES):
        system = np.column_stack([points[support], gains[support]])
        system = system[:, np.append(system[:, :-1].any(axis=0), True)]
        sizes = np.abs(system).max(axis=0)
        if not sizes[-1]:
            return 0 * weights
        system = (system / sizes).T
        goal = np.append(np.zeros(len(system) - 1), 1.0)
        found = nonnegative.least_squares(system, goal)
        kept = found > _NEGLIGIBLE * found.max()
        if kept.all():
            found = np.maximum(found + np.linalg.lstsq(system, goal - system @ found)[0], 0)
        weights[support] = found * kept
        if kept.all() or not kept.any():
            break
        support = support[kept]
    return weights


def refute_separability(problem: Model, suspicion: Array, effort: float = np.inf) -> None:
    """Raise ``NotSeparableError`` if a witness is found, looking first at the rows most under ``suspicion``.

    ``effort`` bounds the multiply-adds of one factorisation.
    """
    n, y = problem.rows.n, problem.target
    rank = np.empty(n)
    for side in (y > 0, y < 0):  # take the two classes in step, and ties from all over the data
        order = np.lexsort((aperiodic(side.sum()), -suspicion[side]))
        rank[np.flatnonzero(side)[order]] = np.arange(len(order))
    order = np.argsort(rank, kind="stable")
    size = _FIRST_ROWS
    while not watch.current().expired:
        chosen = order[:size]
        points = features(problem, chosen)
        if points is None or (work := points.size * min(points.shape)) > effort:
            break
        _try(problem, chosen, points, whiten=False)
        if work < _WORTH_WHITENING:
            _try(problem, chosen, points, whiten=True)
        if size >= n:
            return
        size = min(_GROWTH * size, n)
        if size * points.shape[1] > _MOST_ENTRIES:
            break
    _try_duplicates(problem)


def _try_duplicates(problem: Model) -> None:
    """One row under both labels is a witness."""
    n, y = problem.rows.n, problem.target
    identities = row_identities(problem, np.arange(n))
    shared = np.intersect1d(identities[y > 0], identities[y < 0])
    if len(shared):
        weights = np.zeros(n)
        weights[[np.argmax((identities == shared[0]) & (y == label)) for label in (1, -1)]] = 0.5
        raise_if_overlapping(problem, weights)


def _whitened(points: Array) -> Array:
    """The same relations among the rows, with directions in which they barely differ brought into view."""
    scaled = points / np.maximum(np.abs(points).max(axis=0), TINY)
    basis, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    return basis[:, sizes > 2 * EPS * sizes[0]]


def _try(problem: Model, chosen: Array, points: Array, whiten: bool) -> None:
    signed = np.column_stack([points, np.ones(len(points))]) * problem.target[chosen, None]
    gains = np.ones(len(chosen))
    constraints = problem.centred_constraints
    if constraints is not None:  # an equality's multiplier is the difference of two
        signed = np.vstack([signed, -constraints.G, constraints.G[constraints.equal]])
        gains = np.concatenate([gains, -constraints.h, constraints.h[constraints.equal]])
    signed[:, -1] *= problem.intercept
    found = cancelling_weights(_whitened(signed) if whiten else signed, gains)
    weights = np.zeros(problem.rows.n)
    weights[chosen] = found[: len(chosen)]
    prices = None
    if constraints is not None:
        prices, negative_parts = np.split(found[len(chosen) :], [len(constraints.h)])
        prices[constraints.equal] -= negative_parts
    raise_if_overlapping(problem, weights, prices)
