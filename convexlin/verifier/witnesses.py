"""Evidence that a problem has no solution. A witness must hold to rounding, not merely to a tolerance."""

from __future__ import annotations

import itertools
import math
from typing import Literal

import numpy as np

from convexlin.errors import Direction, NotSeparableError, SeparationError
from convexlin.kernels import Polynomial
from convexlin.linalg import EPS, Array, by_row, inner, largest, norm
from convexlin.problems import MarginProblem, Problem, Regression

LARGEST_LIFT = 2e7  # entries of an explicit feature matrix


def features(problem: Problem, chosen: Array) -> Array | None:
    """Dense coordinates in which the chosen rows are separable exactly when the problem's features are.

    ``None`` stands for a space so rich that only identical rows can be shown to overlap. ``λᵀKλ`` is no test:
    it is the square of the distance in question, and vanishes in rounding long before that does.
    """
    gram, kernel = getattr(problem, "gram", None), problem.kernel
    if gram is None or kernel is None:
        return problem.rows.take(chosen).dense()
    if kernel.radial:
        return None
    if not isinstance(kernel, Polynomial) or not kernel.known_psd:
        return np.array(
            gram.held[chosen] if gram.held is not None else kernel.block(problem.rows.take(chosen), problem.rows)
        )
    if math.comb(problem.rows.d + kernel.degree, kernel.degree) * problem.rows.n > LARGEST_LIFT:
        return None
    X = problem.rows.take(chosen).dense()
    if kernel.coef0:  # then all lower degrees are present, and a shift changes nothing
        X = np.column_stack([X - problem.rows.columns.total / problem.rows.n, np.ones(len(X))])
    monomials = np.array(list(itertools.combinations_with_replacement(range(X.shape[1]), kernel.degree)))
    return np.asarray(math.prod(X[:, factor] for factor in monomials.T))


def row_identities(problem: Problem, chosen: Array) -> Array:
    """A number for each chosen row, shared by identical rows only."""
    parts = (chosen[start:stop] for start, stop in problem.rows.blocks(0, len(chosen), problem.rows.d))
    rows = itertools.chain.from_iterable(problem.rows.take(part).dense() for part in parts)
    seen: dict[bytes, int] = {}
    return np.array(
        [seen.setdefault((at := np.flatnonzero(row)).tobytes() + row[at].tobytes(), len(seen)) for row in rows]
    )


def overlaps(problem: Problem, weights: Array, prices: Array | None = None) -> bool:
    """Whether ``Σ weightsᵢ yᵢφ(xᵢ)`` vanishes, or equals the side constraints' force, as Farkas requires."""
    support = np.flatnonzero(weights)
    if not len(support) or not weights.min() >= 0:
        return False
    theta, points = weights[support] * problem.target[support], features(problem, support)
    if points is None:
        return not np.bincount(row_identities(problem, support), theta).any()
    points = np.column_stack([points, np.full(len(points), float(problem.intercept))])
    total, sizes = theta @ points, np.abs(points).max(axis=0) * weights.sum()
    if problem.limits is not None and prices is not None:
        G = problem.limits.G * np.append(np.ones(problem.rows.d), problem.intercept)
        total, sizes = total - prices @ G, sizes + np.abs(prices) @ np.abs(G)
        surplus = weights.sum() - inner(prices, problem.limits.h)
        if (problem.limits.clip(prices) != prices).any() or not surplus > 1e-9 * inner(
            np.abs(prices), np.abs(problem.limits.h)
        ):
            return False
    return bool((np.abs(total) <= 8 * EPS * sizes).all())


def raise_if_overlapping(problem: MarginProblem, weights: Array, prices: Array | None = None) -> None:
    """Raise ``NotSeparableError`` if ``weights`` prove it."""
    if not overlaps(problem, weights, prices):
        return
    total, support = weights.sum(), np.flatnonzero(weights)
    theta = weights / total * problem.target
    if problem.gram is None:
        sweep = problem.rows.sweep(np.zeros(problem.rows.d + 1), theta)
        force = 0.0 if problem.limits is None or prices is None else prices / total @ problem.limits.G
        distance = norm((sweep.pull - force)[:-1]) + EPS * norm(sweep.pull_sizes[:-1])
    else:
        square = inner(theta[support], problem.gram.times(theta, at=support))
        distance = (abs(square) + EPS * inner(np.abs(theta), problem.gram.term_sizes(theta))) ** 0.5
    shown = ", ".join(map(str, problem.kept[support[:8]])) + ", ..." * (len(support) > 8)
    raise NotSeparableError(
        f"No hyperplane{' through the origin' * (not problem.intercept)}"
        f"{' that meets the side constraints' * (prices is not None)} separates the classes"
        f"{' under this kernel' * (problem.gram is not None)}: the witness weighs samples {shown} so that the two "
        f"classes cancel, which leaves room for a margin of at most {2 * distance:.1e}. SoftMarginSVM allows overlap.",
        witness=problem.scatter(weights / total),
        margin_bound=2 * distance,
        prices=None if prices is None else prices / total,
    )


def leads(problem: Problem, z: Array) -> tuple[Array, Array]:
    """How far each sample's own class leads each other class along ``z``, and the rounding of that."""
    columns = by_row(problem.column_units, z)
    envelope = (z != 0) * largest(z * columns) / columns
    scores = problem.rows.scores(z)
    noise = 32 * EPS * problem.rows.sweep(envelope, np.zeros_like(scores)).score_sizes
    if z.ndim == 1:
        return problem.target * scores, noise
    others = problem.target[:, None] != np.arange(z.shape[1])
    own = scores[np.arange(len(scores)), problem.target]
    return (own[:, None] - scores)[others], np.repeat(2 * noise, z.shape[1] - 1)


def raise_if_separating(problem: Regression, z: Array) -> None:
    """Raise ``SeparationError`` if the loss falls for ever along ``z``, within the side constraints."""
    lead, noise = leads(problem, z)
    if not (lead >= -noise).all() or not (lead > 1e4 * noise).any() or (z[-1].any() and not problem.intercept):
        return
    if (limits := problem.limits) is not None:
        drift, allowed = limits.G @ z.ravel(), 32 * EPS * np.abs(limits.G) @ np.abs(z.ravel())
        if (np.where(limits.equal, np.abs(drift), drift) > allowed).any():
            return
    kind: Literal["complete", "quasi"] = "complete" if (lead > noise).all() else "quasi"
    direction = problem.point(z / (largest(z[:-1]) or largest(z)), np.empty(0))
    infinite = tuple(map(int, np.flatnonzero(direction.w.reshape(problem.rows.d, -1).any(axis=1))))
    names = [
        problem.column_name(j) + ("" if z.ndim == 2 else " (+inf)" if z[j] > 0 else " (-inf)") for j in infinite[:8]
    ]
    how = "completely" if kind == "complete" else "quasi-completely"
    raise SeparationError(
        f"No maximum-likelihood estimate exists: the classes are {how} separated, so the loss keeps falling as the "
        f"coefficient{'s' * (len(infinite) > 1)} of {', '.join(names) or 'the intercept'}"
        f"{f' and {len(infinite) - 8} more' * (len(infinite) > 8)} run{'s' * (len(infinite) < 2)} to infinity. "
        "Any penalty gives a finite answer: set l2 > 0.",
        witness=Direction(direction.w, direction.b),
        kind=kind,
        infinite=infinite,
    )
