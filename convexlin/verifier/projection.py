"""Repair of a regression's dual point, by projection onto the dual's equalities.

Without a penalty the dual needs ``X̃ᵀθ = 0`` exactly, and a small ``X̃ᵀθ`` bounds nothing when ``X`` is
ill-conditioned. The projection is in the metric of the loss's curvature, which shrinks the correction of a
probability in proportion to its distance from 0 and 1.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexlin.linalg import TINY, Array, by_row, inner, largest, norm
from convexlin.linalg.hessian import Curvature, NewtonSystem
from convexlin.problems import LeastSquares, Regression

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows

LARGEST_PENALISED = 2000  # coefficients; a penalised problem has a bound without projecting


class Projection(NamedTuple):
    """``remainder`` is what no change of ``θ`` could remove, and ``noise`` what rounding can add to the gap.

    ``interior`` shows that an optimum exists: the projected point is strictly inside the conjugate's domain,
    rounding included, on samples that span every direction. ``convexity`` is a modulus in ``w``, or 0.
    ``prices`` are those of the side constraints, if they were moved too. ``length`` is the move's squared length.
    """

    alpha: Array
    remainder: Array
    noise: float
    interior: bool
    convexity: float = 0.0
    prices: Array | None = None
    length: float = 0.0


def stationarity_scale(problem: Regression, w: Array, theta_size: float) -> Array:
    """The size against which each entry of ``X̃ᵀθ − ∂R(w)`` is judged: the bound on its two terms."""
    scale = problem.column_sizes * theta_size + TINY
    scale[:-1] += problem.l1 + problem.l2 * norm(w)
    return by_row(scale, w)


def project(
    problem: Regression,
    alpha: Array,
    goal: Array,
    pull: Array,
    pull_noise: Array,
    negligible: float,
    prices: Array | None = None,
    among: Array | None = None,
) -> Projection | None:
    """Move ``alpha`` so that ``X̃ᵀθ = goal``; ``None`` if that leaves the domain or costs too much.

    ``prices`` that are part of the goal may move as well: a binding constraint holds a direction as a sample does.
    ``pull`` is ``X̃ᵀθ`` as plainly summed, and ``negligible`` an amount of gap. Only the rows ``among`` move, if given.
    """
    if problem.penalty and goal.size > LARGEST_PENALISED:
        return None
    loss, rows, moving = problem.terms, problem.rows, problem.rows
    places: Array | slice = slice(None)
    theta, curvature = loss.theta(alpha), loss.curvature(alpha)
    normals, stiffness, lengths = _binding(problem, None if isinstance(problem, LeastSquares) else prices)
    if isinstance(problem, LeastSquares):
        if problem.is_wide and not goal.any():
            return Projection(problem.unexplained(alpha), goal, 0.0, True)
        root, spans = problem.span.basis * (problem.weight.sum() / 2) ** 0.5, True
    else:
        # A sample that is certain beyond rounding stays put and need not be interior, so long as the others span.
        sizes = curvature.by_row
        unsure = sizes > 1e-30 * sizes.max()
        counted = np.flatnonzero(unsure) if among is None else among[unsure[among]]
        if not len(counted):
            return None
        if len(counted) < rows.n:
            places, moving, curvature = counted, rows.take(counted), curvature.take(counted)
        root, spans = _inverse_root(problem, moving, curvature, np.sqrt(stiffness)[:, None] * normals, among is None)
    if not spans:
        return None

    # Whatever the plain sum's rounding can come to, the inverse Hessian must not magnify it into view.
    magnified = norm(np.broadcast_to(pull_noise, goal.shape).ravel() @ np.abs(root))
    exact = bool(problem.penalty) or magnified**2 * rows.n > min(negligible, 1e-14 * loss.unit**2)
    rounding = magnified * (1 if exact else rows.n**0.5)
    excess = (rows.pull(theta, exact=exact) if exact else pull) - goal
    step = root @ (excess.ravel() @ root)
    shift, pushes = moving.scores(step.reshape(goal.shape)), stiffness * (normals @ step)
    change = curvature.times(shift)
    remainder = np.zeros_like(goal)
    if goal.any():
        remainder = excess - moving.pull(change, exact=exact) - (pushes @ normals).reshape(goal.shape)
        if problem.penalty:  # columns in far-apart units need a second round
            further = curvature.times(moving.scores((root @ (remainder.ravel() @ root)).reshape(goal.shape)))
            change, remainder = change + further, remainder - moving.pull(further)
        remainder[-1] *= problem.intercept
    theta[places] -= change
    projected = loss.alpha_of(theta)
    if isinstance(problem, LeastSquares):
        convexity = 1 / norm(root[:-1]) ** 2 if root.shape[1] == rows.d + problem.intercept else 0.0
        return Projection(projected, remainder, rounding**2, True, convexity)
    if not projected.min() >= 0 or not projected.max() <= 1:
        return None
    movement = largest(shift) + rounding * _leverage(problem, moving, root, rounding)
    if prices is not None:
        movement += largest(normals @ step) + rounding * largest(np.linalg.norm(normals @ root, axis=1))
        if not movement < 0.25:
            return None
        prices = prices + pushes / lengths
    return Projection(projected, remainder, rounding**2, movement < 0.25, prices=prices, length=inner(shift, change))


def _binding(problem: Regression, prices: Array | None) -> tuple[Array, Array, Array]:
    """The normals of the priced constraints, scaled like rows of ``X̃``; their prices in that scale; and the scale."""
    if prices is None or problem.limits is None:
        return np.zeros((0, (problem.rows.d + 1) * math.prod(problem.score_shape))), np.zeros(0), np.zeros(0)
    sizes = np.repeat(problem.column_units, math.prod(problem.score_shape))
    lengths = np.linalg.norm(problem.limits.G / sizes, axis=1) + TINY
    return problem.limits.G * ((prices != 0) / lengths)[:, None], np.abs(prices) * lengths, lengths


def _inverse_root(
    problem: Regression, rows: Rows, curvature: Curvature, extra: Array, persist: bool
) -> tuple[Array, bool]:
    """``T`` with ``TTᵀ`` the inverse of the Hessian plus ``extraᵀextra``, and whether that has the rank of ``X̃``."""
    from convexlin.linalg.span import Span

    problem.require_narrow()
    system = NewtonSystem(rows, curvature, problem.intercept, extra=extra if len(extra) else None)
    if not system.singular or not persist:
        return system.inverse_root(), not system.singular
    span = problem.span if len(extra) else Span(rows, curvature.by_row, problem.intercept, offset=problem.offset)
    system = NewtonSystem(rows, curvature, problem.intercept, span=span, extra=extra)
    return system.inverse_root(), span.rank >= problem.span.rank and not system.singular


def _leverage(problem: Regression, rows: Rows, root: Array, rounding: float) -> float:
    """A bound on ``‖Tᵀx̃‖`` over some of the problem's rows; exact, if the cheap one would not do."""
    columns = problem.rows.columns
    extent = np.append(np.maximum(np.maximum(-columns.low, columns.high), 0), 1.0)
    by_column = root.reshape(rows.d + 1, -1)
    cheap = float(extent @ np.linalg.norm(by_column, axis=1))
    if cheap * rounding < 0.01:
        return cheap
    parts = (slice(*bounds) for bounds in rows.blocks(0, rows.n, by_column.shape[1]))
    return max(largest(np.linalg.norm(rows.take(part).scores(by_column), axis=1)) for part in parts)
