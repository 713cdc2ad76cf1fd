"""Repair of a regression's dual point, by projection onto the dual's equalities.

Without a penalty the dual needs ``X̃ᵀθ = 0`` exactly, and a small ``X̃ᵀθ`` bounds nothing when ``X`` is
ill-conditioned. The projection is in the metric of the loss's curvature ``C``: with ``H = X̃ᵀCX̃``,

    step = H⁻¹(X̃ᵀθ − goal),    θ ← θ − C·X̃·step.

That shrinks the correction of a probability in proportion to its distance from 0 and 1. Throughout, ``root`` is a
matrix ``T`` with ``TTᵀ = H⁻¹``.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexlin.linalg import TINY, Array, inner, largest, norm
from convexlin.linalg.hessian import Curvature, NewtonSystem
from convexlin.problems import LeastSquares, Regression

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows

LARGEST_PENALISED = 2000  # coefficients; a penalised problem has a bound without projecting
_SAFE_SHIFT = 0.25  # of a score; it changes no probability by as much as its distance from 0 or 1


class Repair(NamedTuple):
    """Asks for ``X̃ᵀθ = goal``. ``pull`` is ``X̃ᵀθ`` as plainly summed, and ``negligible`` an amount of gap."""

    alpha: Array
    theta: Array
    goal: Array
    pull: Array
    pull_noise: Array
    negligible: float


class Projection(NamedTuple):
    alpha: Array
    #: What no change of ``θ`` could remove.
    remainder: Array
    #: What rounding can add to the gap.
    noise: float
    #: The point is strictly inside the conjugate's domain, rounding included, on samples that span every direction.
    #: Then an optimum exists.
    interior: bool = True
    #: A modulus in ``w``, or 0.
    convexity: float = 0.0
    #: Those of the side constraints, if they moved too.
    prices: Array | None = None
    #: The squared length of a move that was too small to be worth making.
    skipped: float = 0.0


class _Binding(NamedTuple):
    """The priced side constraints, scaled by ``lengths`` to resemble rows of ``X̃``. A price is their curvature."""

    normals: Array
    stiffness: Array
    lengths: Array

    @classmethod
    def of(cls, problem: Regression, prices: Array | None) -> _Binding:
        classes = math.prod(problem.score_shape)
        if prices is None or problem.limits is None:
            return cls(np.zeros((0, (problem.rows.d + 1) * classes)), np.zeros(0), np.zeros(0))
        lengths = np.linalg.norm(problem.limits.G / np.repeat(problem.column_units, classes), axis=1) + TINY
        return cls(problem.limits.G * ((prices != 0) / lengths)[:, None], np.abs(prices) * lengths, lengths)


def project(
    problem: Regression, repair: Repair, *, prices: Array | None = None, among: Array | None = None
) -> Projection | None:
    """The repaired point; ``None`` if it would leave the domain or cost too much.

    ``prices`` that are part of the goal may move as well: a binding constraint holds a direction as a sample does.
    Given ``among``, only those rows move, and only if the move is negligible.
    """
    if problem.penalty and repair.goal.size > LARGEST_PENALISED:
        return None
    if isinstance(problem, LeastSquares):
        return _project_residuals(problem, repair)
    return _project_probabilities(problem, repair, prices, among)


def _project_residuals(problem: LeastSquares, repair: Repair) -> Projection:
    loss, rows, goal = problem.terms, problem.rows, repair.goal
    if problem.is_wide and not goal.any():
        return Projection(problem.unexplained(repair.alpha), goal, 0.0)
    root = problem.span.basis * (problem.weight.sum() / 2) ** 0.5
    convexity = 1 / norm(root[:-1]) ** 2 if root.shape[1] == rows.d + problem.intercept else 0.0
    excess, rounding, exact = _excess(problem, repair, root)
    if not goal.any() and not problem.penalty and (length := norm(excess @ root) ** 2 / 2) < repair.negligible:
        return Projection(repair.alpha, goal, rounding**2, convexity=convexity, skipped=length)
    curvature = loss.curvature(repair.alpha)
    change = curvature.times(rows.scores(_solve(root, excess)))
    remainder = goal
    if goal.any():
        change, remainder = _settle(problem, rows, curvature, root, excess, change, exact)
    return Projection(loss.alpha_of(repair.theta - change), remainder, rounding**2, convexity=convexity)


def _project_probabilities(
    problem: Regression, repair: Repair, prices: Array | None, among: Array | None
) -> Projection | None:
    loss, binding = problem.terms, _Binding.of(problem, prices)
    chosen, rows, curvature = _movable(problem, repair.alpha, among)
    extra = np.sqrt(binding.stiffness)[:, None] * binding.normals
    root = _spanning_root(problem, rows, curvature, extra, persist=among is None) if rows.n else None
    if root is None:
        return None
    excess, rounding, exact = _excess(problem, repair, root)
    step = _solve(root, excess)
    shift, constraint_shift = rows.scores(step), binding.normals @ step.ravel()
    change, pushes = curvature.times(shift), binding.stiffness * constraint_shift
    remainder = repair.goal
    if repair.goal.any():
        excess = excess - (pushes @ binding.normals).reshape(step.shape)
        change, remainder = _settle(problem, rows, curvature, root, excess, change, exact)
    theta = repair.theta.copy()
    theta[chosen] -= change
    alpha = loss.alpha_of(theta)
    if not alpha.min() >= 0 or not alpha.max() <= 1:
        return None
    movement = largest(shift) + rounding * _leverage(problem, rows, root, rounding)
    if among is not None and not (movement < _SAFE_SHIFT and inner(shift, change) < repair.negligible):
        return None
    if prices is None:
        return Projection(alpha, remainder, rounding**2, interior=movement < _SAFE_SHIFT)
    movement += largest(constraint_shift) + rounding * largest(np.linalg.norm(binding.normals @ root, axis=1))
    prices = prices + pushes / binding.lengths
    return Projection(alpha, remainder, rounding**2, prices=prices) if movement < _SAFE_SHIFT else None


def _solve(root: Array, right: Array) -> Array:
    return np.reshape(root @ (right.ravel() @ root), right.shape)


def _excess(problem: Regression, repair: Repair, root: Array) -> tuple[Array, float, bool]:
    """``X̃ᵀθ − goal``, the length of its rounding under ``H⁻¹``, and whether it had to be summed exactly."""
    rows = problem.rows
    magnified = norm(np.broadcast_to(repair.pull_noise, repair.goal.shape).ravel() @ np.abs(root))
    unseen = min(repair.negligible, 1e-14 * problem.terms.unit**2)
    if problem.penalty or magnified**2 * rows.n > unseen:
        return rows.pull(repair.theta, exact=True) - repair.goal, magnified, True
    return repair.pull - repair.goal, magnified * rows.n**0.5, False


def _settle(
    problem: Regression, rows: Rows, curvature: Curvature, root: Array, excess: Array, change: Array, exact: bool
) -> tuple[Array, Array]:
    """The change of ``θ``, and what it leaves of ``excess``: a goal other than 0 may lie outside the columns' span."""
    remainder = excess - rows.pull(change, exact=exact)
    if problem.penalty:  # columns in far-apart units need a second round
        further = curvature.times(rows.scores(_solve(root, remainder)))
        change, remainder = change + further, remainder - rows.pull(further)
    remainder[-1] *= problem.intercept
    return change, remainder


def _movable(problem: Regression, alpha: Array, among: Array | None) -> tuple[Array | slice, Rows, Curvature]:
    """A sample that is certain beyond rounding stays put. It need not be interior, so long as the others span."""
    curvature = problem.terms.curvature(alpha)
    sizes = curvature.by_row
    least = 1e-30 * sizes.max()
    chosen = np.flatnonzero(sizes > least) if among is None else among[sizes[among] > least]
    if len(chosen) == problem.rows.n:
        return slice(None), problem.rows, curvature
    return chosen, problem.rows.take(chosen), curvature.take(chosen)


def _spanning_root(problem: Regression, rows: Rows, curvature: Curvature, extra: Array, persist: bool) -> Array | None:
    """The root for ``H + extraᵀextra``, if that has the rank of ``X̃``. ``persist`` copes with redundant columns."""
    from convexlin.linalg.span import Span

    problem.require_narrow()
    system = NewtonSystem(rows, curvature, problem.intercept, extra=extra if len(extra) else None)
    if system.singular and persist:
        span = problem.span if len(extra) else Span(rows, curvature.by_row, problem.intercept, offset=problem.offset)
        if span.rank >= problem.span.rank:
            system = NewtonSystem(rows, curvature, problem.intercept, span=span, extra=extra)
    return None if system.singular else system.inverse_root()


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
