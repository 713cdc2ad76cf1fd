"""A free margin ``ρ``, by solving with it fixed until the multipliers have the right sum.

That sum, the *mass*, rises with ``ρ``. The whole solution is linear in ``ρ`` for as long as the same multipliers stay
at their bounds, so a secant step between two such solutions is exact.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from convexlin import watch
from convexlin.linalg import Array, inner
from convexlin.model import Model, Point
from convexlin.model.margin import FreeMargin
from convexlin.model.risk import PiecewiseRisk
from convexlin.solvers import table
from convexlin.solvers.workspace import Candidate, Candidates, Workspace
from convexlin.verifier.witnesses import features, overlaps, row_identities

_MOST_SOLVES, _MOST_CANDIDATES = 80, 4
_ROUGHEST = 1e-3  # the tolerance of a solve far from the root
_TRUSTED = 30  # times its tolerance, by which a solve must miss to say on which side the root is
_LONGEST_STEP = 30.0  # the factor by which ρ may change
_LEAST = 1e-13  # of the scores' scale; a smaller margin is rounding
_LARGEST_DESIGN = 1e8  # entries


class _Trial(NamedTuple):
    rho: float
    mass: float
    point: Point


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    margin, risk = problem.free_margin, problem.risk
    assert margin is not None
    assert isinstance(risk, PiecewiseRisk)
    scale = margin.reward * problem.radius**2
    rho = (start and margin.rho_of(start)) or _first_margin(problem, margin, risk)
    rho = max(rho, 1e-4 * scale) if start is None or rho <= 0 else rho
    low, high = 0.0, math.inf
    last, accuracy, offered = None, _ROUGHEST, 0
    start = start and margin.fixed_point(start)
    for solves in range(_MOST_SOLVES, -1, -1):
        method, point = next(table.candidates(problem.at_margin(rho, rho), start, accuracy, workspace))
        trial = _Trial(rho, inner(risk.y, point.theta), point)
        miss = trial.mass / margin.reward - 1
        if abs(miss) > _TRUSTED * accuracy or accuracy <= tol:
            low, high = (low, rho) if miss > 0 else (rho, high)

        if not low and miss > 0 and last and trial.mass > last.mass / 2 and (null := _null_point(problem, trial)):
            yield Candidate(f"{method}, and projection", null)
        is_over = not solves or rho <= _LEAST * scale or watch.current().expired
        if is_over or (accuracy <= tol and abs(miss) <= tol):
            yield Candidate(f"{method}, with a search for ρ", _between(margin, risk, last or trial, trial))
            offered += 1
            if is_over or offered == _MOST_CANDIDATES:
                return
            tol /= 100

        rho = _next_margin(margin.reward, last, trial, low, high)
        last, accuracy = trial, min(max(miss * miss, tol), accuracy)
        start = point


def _first_margin(problem: Model, margin: FreeMargin, risk: PiecewiseRisk) -> float:
    """``‖w‖²/reward`` if every sample had the same multiplier, as far as a sample of the rows tells."""
    theta = margin.balanced(risk, problem.intercept, np.zeros(problem.rows.n))
    if problem.gram is None:
        w = problem.rows.adjoint(theta)[:-1]
        return inner(w, w) / margin.reward
    step = max(problem.rows.n // 200, 1)
    chosen = np.arange(0, problem.rows.n, step)
    return step**2 * inner(theta[chosen], problem.gram.block(chosen) @ theta[chosen]) / margin.reward


def _next_margin(reward: float, last: _Trial | None, trial: _Trial, low: float, high: float) -> float:
    """The secant's root, if it is inside the bracket. Far from the root, the secant is of the logarithms."""
    if abs(trial.mass / reward - 1) < 1e-14:
        return trial.rho
    rho = trial.rho * (reward / trial.mass) ** 2
    if last is not None and (trial.mass - last.mass) * (trial.rho - last.rho) > 0:
        if abs(math.log(trial.rho / last.rho)) < 0.1:
            rho = trial.rho + (reward - trial.mass) * (trial.rho - last.rho) / (trial.mass - last.mass)
        else:
            power = math.log(reward / trial.mass) / (math.log(trial.mass / last.mass) or 1e-300)
            rho = trial.rho * math.exp(min(power * math.log(trial.rho / last.rho), _LONGEST_STEP))
    elif last is not None and last.rho != trial.rho:  # the mass is level here
        rho = trial.rho * _LONGEST_STEP ** math.copysign(1, reward - trial.mass)
    rho = min(max(rho, trial.rho / _LONGEST_STEP), trial.rho * _LONGEST_STEP)
    return rho if low < rho < high or not 0 < low * high < math.inf else math.sqrt(low * high)


def _between(margin: FreeMargin, risk: PiecewiseRisk, last: _Trial, trial: _Trial) -> Point:
    """The point with the right mass, on the line through two trials if the same multipliers are free in both."""
    here, there = trial.point, last.point
    same = ((here.theta == there.theta) | (risk.box.is_free(here.theta) & risk.box.is_free(there.theta))).all()
    rise = last.mass - trial.mass
    t = (margin.reward - trial.mass) / rise if same and abs(margin.reward - trial.mass) < abs(rise) else 0.0
    theta = risk.clip(here.theta + t * (there.theta - here.theta))
    point = Point(here.w + t * (there.w - here.w), here.b + t * (there.b - here.b), theta)
    return margin.with_rho(point, trial.rho + t * (last.rho - trial.rho))


def _null_point(problem: Model, trial: _Trial) -> Point | None:
    """``w = 0``, if multipliers near the trial's cancel each other and have the right mass."""
    margin, risk = problem.free_margin, problem.risk
    assert margin is not None
    theta = trial.point.theta.copy()
    support = np.flatnonzero(theta)
    if len(support) * problem.rows.d > _LARGEST_DESIGN:
        return None
    fixed = problem.at_margin(0.0, 1.0)
    theta[support] = _cancelling(fixed, support, theta[support])
    alpha = risk.y * theta
    if not alpha.sum() > 0 or not overlaps(fixed, alpha := alpha * (margin.reward / alpha.sum())):
        return None
    return margin.with_rho(Point(0 * trial.point.w, 0.0, risk.y * alpha), 0.0) if (alpha <= risk.weight).all() else None


def _cancelling(problem: Model, support: Array, theta: Array) -> Array:
    """The projection of ``θ`` on ``Σ θᵢφ(xᵢ) = 0``, which changes each multiplier in proportion to its size."""
    sizes = np.abs(theta)
    if (points := features(problem, support)) is None:
        same = row_identities(problem, support)
        return np.asarray(theta - sizes * (np.bincount(same, theta) / np.bincount(same, sizes))[same])
    points = np.column_stack([points, np.full(len(points), float(problem.intercept))])
    points = points[:, points.any(axis=0)]
    design = points / np.abs(points).max(axis=0) * np.sqrt(sizes)[:, None]
    for _ in range(2):
        theta = theta - np.sqrt(sizes) * (design @ np.linalg.lstsq(design, theta / np.sqrt(sizes))[0])
    return theta
