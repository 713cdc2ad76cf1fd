"""Evidence that a problem has no solution. A witness must hold to rounding, not merely to a tolerance."""

from __future__ import annotations

import itertools
import math
from typing import Literal, NamedTuple

import numpy as np

from convexlin.errors import Direction, NotSeparableError, SeparationError
from convexlin.kernels import Polynomial
from convexlin.linalg import EPS, Array, by_row, inner, largest, norm
from convexlin.model import Model

LARGEST_LIFT = 2e7  # entries of an explicit feature matrix


class Overlap(NamedTuple):
    """Farkas's weights on the samples and, under side constraints, their prices."""

    weights: Array
    prices: Array | None = None


def refutes(problem: Model, witness: Overlap | Direction) -> bool:
    """Whether the witness shows that no point is feasible, or that the objective falls for ever."""
    if isinstance(witness, Overlap):
        return problem.loss.hard and overlaps(problem, *witness)
    return _recession(problem, problem.coefficients(*witness)) is not None


def features(problem: Model, chosen: Array) -> Array | None:
    """Dense coordinates in which the chosen rows are separable exactly when the problem's features are.

    ``None`` stands for a space so rich that only identical rows can be shown to overlap. ``λᵀKλ`` is no test:
    it is the square of the distance in question, and vanishes in rounding long before that does.
    """
    gram, kernel = problem.gram, problem.kernel
    if gram is None or kernel is None:
        return problem.rows.take(chosen).dense()
    if kernel.radial:
        return None
    if not isinstance(kernel, Polynomial) or not kernel.known_psd:
        if gram.supplied is not None:
            return np.array(gram.supplied[chosen])
        return kernel.block(problem.rows.take(chosen), problem.rows.view())
    if math.comb(problem.rows.d + kernel.degree, kernel.degree) * problem.rows.n > LARGEST_LIFT:
        return None
    X = problem.rows.take(chosen).dense()
    if kernel.coef0:  # then all lower degrees are present, and a shift changes nothing
        X = np.column_stack([X - problem.rows.columns.total / problem.rows.n, np.ones(len(X))])
    monomials = np.array(list(itertools.combinations_with_replacement(range(X.shape[1]), kernel.degree)))
    return np.asarray(math.prod(X[:, factor] for factor in monomials.T))


def row_identities(problem: Model, chosen: Array) -> Array:
    """A number for each chosen row, shared by identical rows only."""
    from convexlin.data.repeats import repeats

    return repeats(problem.rows.take(chosen), np.zeros(len(chosen)))[1]


def overlaps(problem: Model, weights: Array, prices: Array | None = None) -> bool:
    """Whether ``Σ weightsᵢ yᵢφ(xᵢ)`` vanishes, or equals the side constraints' ``Gᵀμ``, as Farkas requires."""
    support = np.flatnonzero(weights)
    if not len(support) or not weights.min() >= 0:
        return False
    theta, points = weights[support] * problem.target[support], features(problem, support)
    if points is None:
        same = row_identities(problem, support)
        rounding = EPS * (np.bincount(same) - 1) * np.bincount(same, np.abs(theta))
        return bool((np.abs(np.bincount(same, theta)) <= rounding).all())
    points = np.column_stack([points, np.full(len(points), float(problem.intercept))])
    total, sizes = theta @ points, np.abs(points).max(axis=0) * weights.sum()
    if (constraints := problem.centred_constraints) is not None and prices is not None:
        G = constraints.G * np.append(np.ones(problem.rows.d), problem.intercept)
        total, sizes = total - prices @ G, sizes + np.abs(prices) @ np.abs(G)
        surplus = weights.sum() - inner(prices, constraints.h)
        if (constraints.clip(prices) != prices).any():
            return False
        if not surplus > 1e-9 * inner(np.abs(prices), np.abs(constraints.h)):
            return False
    return bool((np.abs(total) <= 8 * EPS * sizes).all())


def raise_if_overlapping(problem: Model, weights: Array, prices: Array | None = None) -> None:
    """Raise ``NotSeparableError`` if ``weights`` prove it."""
    if not refutes(problem, Overlap(weights, prices)):
        return
    total, support = weights.sum(), np.flatnonzero(weights)
    theta = weights / total * problem.target
    if problem.gram is None:
        sweep = problem.rows.sweep(np.zeros(problem.rows.d + 1), theta)
        constraints = problem.centred_constraints
        normal = 0.0 if constraints is None or prices is None else prices / total @ constraints.G
        distance = norm((sweep.correlations - normal)[:-1]) + EPS * norm(sweep.correlation_sizes[:-1])
    else:
        square = inner(theta[support], problem.gram.times(theta, at=support))
        distance = (abs(square) + EPS * inner(np.abs(theta), problem.gram.term_sizes(theta))) ** 0.5
    shown = ", ".join(map(str, problem.kept[support[:8]])) + (", ..." if len(support) > 8 else "")
    hyperplane = "hyperplane" if problem.intercept else "hyperplane through the origin"
    hyperplane += "" if prices is None else " that meets the side constraints"
    classes = "the classes" if problem.gram is None else "the classes under this kernel"
    raise NotSeparableError(
        f"No {hyperplane} separates {classes}: the witness weighs samples {shown} so that the two classes cancel, "
        f"which leaves room for a margin of at most {2 * distance:.1e}. SoftMarginSVM allows overlap.",
        witness=problem.scatter(weights / total),
        margin_bound=2 * distance,
        prices=None if prices is None else prices / total,
    )


def escapes(problem: Model) -> Array:
    """The way, −1 or +1, in which each sample's score can run off while its loss falls; 0 if there is none."""
    lowest, highest = problem.loss.slopes(problem.target)
    return np.broadcast_to(1.0 * (highest == 0) - (lowest == 0), problem.rows.n)


def leads(problem: Model, z: Array) -> tuple[Array, Array]:
    """How much each sample gains along ``z``, under softmax over each other class; and the rounding of that."""
    columns = by_row(problem.column_units, z)
    envelope = (z != 0) * largest(z * columns) / columns
    scores = problem.rows.scores(z)
    noise = 32 * EPS * problem.rows.sweep(envelope, np.zeros_like(scores)).score_sizes
    if z.ndim == 1:
        ways = escapes(problem)
        return np.where(ways == 0, -np.abs(scores), ways * scores), noise
    others = problem.target[:, None] != np.arange(z.shape[1])
    own = scores[np.arange(len(scores)), problem.target]
    return (own[:, None] - scores)[others], np.repeat(2 * noise, z.shape[1] - 1)


def _recession(problem: Model, z: Array) -> Literal["complete", "quasi"] | None:
    """How the objective falls for ever along ``z``, within the bounds and the side constraints; or ``None``."""
    w = z[:-1]
    if not problem.loss.strictly_convex or (z[-1].any() and not problem.intercept):
        return None
    if w[~problem.penalty.free(len(w))].any():
        return None
    if problem.bounds is not None and np.isfinite(problem.bounds.priced(w)[w != 0]).any():
        return None
    if (constraints := problem.centred_constraints) is not None:
        drift = constraints.G @ z.ravel()
        allowed = 32 * EPS * np.abs(constraints.G) @ np.abs(z.ravel())
        if (np.where(constraints.equal, np.abs(drift), drift) > allowed).any():
            return None
    if problem.gram is not None:  # only the intercept is free
        lead, noise = escapes(problem) * z[-1] - (escapes(problem) == 0), np.zeros(1)
    else:
        lead, noise = leads(problem, z)
    if not (lead >= -noise).all() or not (lead > 1e4 * noise).any():
        return None
    return "complete" if (lead > noise).all() else "quasi"


def raise_if_separating(problem: Model, z: Array) -> None:
    """Raise ``SeparationError`` if the objective falls for ever along ``z``."""
    if (kind := _recession(problem, z)) is None:
        return
    direction = problem.point(z / (largest(z[:-1]) or largest(z)), np.empty(0))
    infinite = tuple(map(int, np.flatnonzero(direction.w.reshape(len(z) - 1, -1).any(axis=1))))
    names = [
        problem.column_name(j) + ("" if z.ndim == 2 else " (+inf)" if z[j] > 0 else " (-inf)") for j in infinite[:8]
    ]
    listed = ", ".join(names) + (f" and {len(infinite) - 8} more" if len(infinite) > 8 else "")
    moving = (
        f"coefficients of {listed} run" if len(infinite) > 1 else f"coefficient of {listed or 'the intercept'} runs"
    )
    if problem.classes is None:
        cause = "the targets that lie at an end of their range are separated from the others"
    else:
        cause = f"the classes are {'completely' if kind == 'complete' else 'quasi-completely'} separated"
    cure = " Any penalty on them gives a finite answer: set l2 > 0." if infinite else ""
    raise SeparationError(
        f"No maximum-likelihood estimate exists: {cause}, so the loss keeps falling as the {moving} to infinity.{cure}",
        witness=Direction(direction.w, direction.b),
        kind=kind,
        infinite=infinite,
    )
