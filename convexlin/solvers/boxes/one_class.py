"""A margin that is the intercept, under a radial kernel. SMO keeps the sum of the multipliers, so it need only start
with the right one."""

from __future__ import annotations

import dataclasses

import numpy as np

from convexlin.kernels.tiles import expansion_scores
from convexlin.linalg import Array, inner, spread_sample
from convexlin.model import Model, Point
from convexlin.model.risk import PiecewiseRisk
from convexlin.solvers.boxes import kernel
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

_SAMPLE = 128  # rows, from which the density is estimated


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    margin, risk, rows = problem.free_margin, problem.risk, problem.rows
    assert margin is not None
    assert problem.kernel is not None
    assert isinstance(risk, PiecewiseRisk)
    sample = rows.take(spread_sample(rows.n, min(rows.n, _SAMPLE)))
    density = expansion_scores(problem.kernel, rows, sample, np.full(sample.n, 1 / sample.n))
    theta = margin.balanced(risk, False, _on_sparsest(density, risk.weight) if start is None else start.theta)
    unit = max(inner(theta, density), 1 / rows.n) / 2  # about ρ
    fixed = problem.at_margin(0.0, unit).variant(intercept=True)
    first = Point(theta, -unit if start is None else start.b, theta)
    for method, point in kernel.candidates(fixed, first, tol, workspace, total=margin.reward):
        yield Candidate(method, dataclasses.replace(point, rho=-point.b))


def _on_sparsest(density: Array, caps: Array) -> Array:
    """Multipliers that sum to 1, and are at their caps where the density is least."""
    order = np.argsort(density)
    theta = np.empty(len(caps))
    theta[order] = (1 - (np.cumsum(caps[order]) - caps[order])).clip(0, caps[order])
    return theta
