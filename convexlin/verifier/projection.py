"""Repair of a regression's dual point, by projection onto the dual's equalities.

Without a penalty the dual needs ``X̃ᵀθ = 0`` exactly, and a small ``X̃ᵀθ`` bounds nothing when ``X`` is
ill-conditioned. The projection is in the metric of the loss's curvature, which shrinks the correction of a
probability in proportion to its distance from 0 and 1.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from convexlin.linalg import TINY, Array, by_row, largest, norm
from convexlin.linalg.hessian import Curvature, NewtonSystem
from convexlin.problems import LeastSquares, Regression

LARGEST_PENALISED = 2000  # coefficients; a penalised problem has a bound without projecting


class Projection(NamedTuple):
    """``remainder`` is what no change of ``θ`` could remove, and ``noise`` what rounding can add to the gap.

    ``interior`` shows that an optimum exists: the projected point is strictly inside the conjugate's domain,
    rounding included, on samples that span every direction. ``convexity`` is a modulus in ``w``, or 0.
    ``prices`` are those of the side constraints, if they were moved too.
    """

    alpha: Array
    remainder: Array
    noise: float
    interior: bool
    convexity: float = 0.0
    prices: Array | None = None


def stationarity_scale(problem: Regression, w: Array, theta_size: float) -> Array:
    """The size against which each entry of ``X̃ᵀθ − ∂R(w)`` is judged: the bound on its two terms."""
    scale = problem.column_sizes * theta_size + TINY
    scale[:-1] += problem.l1 + problem.l2 * norm(w)
    return by_row(scale, w)


def project(
    problem: Regression, alpha: Array, goal: Array, pull_noise: Array, prices: Array | None = None
) -> Projection | None:
    """Move ``alpha`` so that ``X̃ᵀθ = goal``; ``None`` if that leaves the domain or costs too much.

    ``prices`` that are part of the goal may move as well: a binding constraint holds a direction as a sample does.
    """
    if problem.penalty and goal.size > LARGEST_PENALISED:
        return None
    loss, rows = problem.terms, problem.rows
    theta, curvature = loss.theta(alpha), loss.curvature(alpha)
    normals, stiffness, lengths = _binding(problem, None if isinstance(problem, LeastSquares) else prices)
    if isinstance(problem, LeastSquares):
        if problem.is_wide and not goal.any():
            return Projection(problem.unexplained(alpha), goal, 0.0, True)
        root, spans = problem.span.basis * (problem.weight.sum() / 2) ** 0.5, True
    else:
        # A sample that is certain beyond rounding need not stay interior, so long as the others span.
        counted = curvature.by_row > 1e-30 * curvature.by_row.max()
        theta = theta * by_row(counted, theta)
        coupling = None if curvature.coupling is None else curvature.coupling * counted[:, None]
        curvature = Curvature(curvature.diagonal * by_row(counted, theta), coupling)
        root, spans = _inverse_root(problem, curvature, np.sqrt(stiffness)[:, None] * normals)
    if not spans:
        return None

    # Whatever the plain sum's rounding can come to, the inverse Hessian must not magnify it into view.
    magnified = norm(np.broadcast_to(pull_noise, goal.shape).ravel() @ np.abs(root))
    exact = bool(problem.penalty) or magnified * rows.n**0.5 > 1e-9 * loss.unit
    excess = rows.pull(theta, exact=exact) - goal
    step = root @ (excess.ravel() @ root)
    shift, pushes = rows.scores(step.reshape(goal.shape)), stiffness * (normals @ step)
    change = curvature.times(shift)
    remainder = np.zeros_like(goal)
    if goal.any():
        remainder = excess - rows.pull(change, exact=exact) - (pushes @ normals).reshape(goal.shape)
        if problem.penalty:  # columns in far-apart units need a second round
            further = curvature.times(rows.scores((root @ (remainder.ravel() @ root)).reshape(goal.shape)))
            change, remainder = change + further, remainder - rows.pull(further)
        remainder[-1] *= problem.intercept
    projected = loss.alpha_of(theta - change)
    if isinstance(problem, LeastSquares):
        convexity = 1 / norm(root[:-1]) ** 2 if root.shape[1] == rows.d + problem.intercept else 0.0
        return Projection(projected, remainder, magnified**2, True, convexity)
    if not projected.min() >= 0 or not projected.max() <= 1:
        return None
    rounding = magnified * (1 if exact else rows.n**0.5)
    movement = largest(shift[counted]) + rounding * _leverage(problem, root, counted, magnified)
    if prices is not None:
        movement += largest(normals @ step) + rounding * largest(np.linalg.norm(normals @ root, axis=1))
        if not movement < 0.25:
            return None
        prices = prices + pushes / lengths
    return Projection(projected, remainder, magnified**2, movement < 0.25, prices=prices)


def _binding(problem: Regression, prices: Array | None) -> tuple[Array, Array, Array]:
    """The normals of the priced constraints, scaled like rows of ``X̃``; their prices in that scale; and the scale."""
    if prices is None or problem.limits is None:
        return np.zeros((0, (problem.rows.d + 1) * math.prod(problem.score_shape))), np.zeros(0), np.zeros(0)
    sizes = np.repeat(np.where(problem.column_sizes > 0, problem.column_sizes, 1.0), math.prod(problem.score_shape))
    lengths = np.linalg.norm(problem.limits.G / sizes, axis=1) + TINY
    return problem.limits.G * ((prices != 0) / lengths)[:, None], np.abs(prices) * lengths, lengths


def _inverse_root(problem: Regression, curvature: Curvature, extra: Array) -> tuple[Array, bool]:
    """``T`` with ``TTᵀ`` the inverse of the Hessian plus ``extraᵀextra``, and whether that has the rank of ``X̃``."""
    from convexlin.linalg.span import Span

    rows, intercept = problem.rows, problem.intercept
    problem.require_narrow()
    system = NewtonSystem(rows, curvature, intercept, extra=extra if len(extra) else None)
    if not system.singular:
        return system.inverse_root(), True
    span = problem.span if len(extra) else Span(rows, curvature.by_row, intercept, offset=problem.offset)
    system = NewtonSystem(rows, curvature, intercept, span=span, extra=extra)
    return system.inverse_root(), span.rank >= problem.span.rank and not system.singular


def _leverage(problem: Regression, root: Array, counted: Array, magnified: float) -> float:
    """A bound on ``‖Tᵀx̃‖`` over the counted rows; exact, if the cheap one would not do."""
    rows, columns = problem.rows, problem.rows.columns
    extent = np.append(np.maximum(np.maximum(-columns.low, columns.high), 0), 1.0)
    by_column = root.reshape(rows.d + 1, -1)
    cheap = float(extent @ np.linalg.norm(by_column, axis=1))
    if cheap * magnified * rows.n**0.5 < 0.01:
        return cheap
    parts = (slice(*bounds) for bounds in rows.blocks(0, rows.n, by_column.shape[1]))
    return max(largest(np.linalg.norm(rows.take(part).scores(by_column), axis=1) * counted[part]) for part in parts)
