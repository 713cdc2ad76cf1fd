"""The strengths worth trying, from the data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from convexlin.api import solve
from convexlin.linalg import Array, by_row, largest
from convexlin.model import Problem
from convexlin.selection.folds import Fold
from convexlin.solution import Solution
from convexlin.validation import refuse

_NORM_RANGE, _WIDE_NORM_RANGE = 1e-3, 1e-2  # the weakest strength over the strongest; a wide X is soon fitted exactly
_RIDGE_RANGE = 10.0, 1e-6  # beside the trace of the loss's Hessian
_NU_LOGITS = 4, -4  # of ν over the largest; where classes overlap much, only those near the largest give a w
_PRECISION = 1e-3  # of the least strength, where it must be searched for
_UNMOVED = 1e-7  # of a score's unit
_FARTHEST = 1e12  # the factor by which the search may leave its start


def own_strength(problem: Problem) -> str:
    """The name of the strength that a problem most plainly has."""
    for name in problem.options.keys() & {"C", "nu"}:
        return name
    if problem.loss.hard:
        raise refuse("problem", "has no strength to choose; SoftMarginSVM has C")
    if hasattr(problem.penalty, "strength"):
        return "strength"
    return "l2" if problem.penalty and not problem.penalty.has_norm else "l1"


def pattern(problem: Problem, name: str) -> Any:
    """The strengths by column that each value multiplies, or 1 if the columns are all alike."""
    strengths = getattr(problem.penalty, name, 1.0)
    if np.ndim(strengths):
        return np.ravel(strengths)
    free = problem.penalty.free(problem.n_features)
    if not strengths and free.any() and not free.all():  # what the other strength leaves free stays so
        return np.where(free, 0.0, 1.0)
    return 1.0


def automatic(problem: Problem, name: str, count: int, folds: Sequence[Fold]) -> Array:
    """Values from the most penalised, evenly spaced in their logarithm or, for ν, their logit."""
    if problem.is_open:
        raise refuse(name, "needs a list of values, since the problem has a constraint, a term or a loss in CVXPY")
    if name == "nu" and name in problem.options:
        most = min(_largest_nu(problem, rows) for rows in (problem.kept, *(fold.training for fold in folds)))
        return np.asarray(most * expit(np.linspace(*_NU_LOGITS, count)))
    unit = problem.replace(**{name: pattern(problem, name)})
    if name in ("l1", "strength"):
        span = _NORM_RANGE if problem.rows.n > problem.rows.d else _WIDE_NORM_RANGE
        return least_zeroing(problem, name) * np.geomspace(1, span * _spread(unit, unit.penalty.radii), count)
    risk, ridge = unit.risk, unit.penalty.ridge
    slope = risk.total_weight * (risk.slope_unit or 1.0) / risk.unit
    if problem.kernel is None:
        trace, spread = slope * (np.square(_sizes(unit, np.sqrt(ridge))).sum() or 1.0), _spread(unit, np.sqrt(ridge))
    else:
        trace, spread = slope * problem.radius**2, 1.0
    ridges = trace * np.geomspace(_RIDGE_RANGE[0], _RIDGE_RANGE[1] * spread**2, count)
    return np.asarray(1 / ridges if name == "C" else ridges)


def _largest_nu(problem: Problem, rows: Array) -> float:
    """Twice the smaller class's share of these rows."""
    positive = problem.target[np.searchsorted(problem.kept, rows)] > 0
    share = np.average(positive, weights=problem.sample_weight[rows])
    return float(2 * min(share, 1 - share)) or 1.0  # the fit of a fold with one class says what is wrong


def _sizes(problem: Problem, strengths: Any) -> Array:
    """The size of each penalised column over its strength."""
    strengths = np.broadcast_to(np.ravel(strengths), problem.rows.d)
    sizes = problem.column_sizes[:-1]
    used = (strengths > 0) & (sizes > 0)
    return np.asarray(sizes[used] / strengths[used])


def _spread(problem: Problem, strengths: Any) -> float:
    """How much weaker the penalty must be for a typical column to matter than for the largest."""
    sizes = _sizes(problem, strengths)
    return float(np.median(sizes) / sizes.max()) if len(sizes) else 1.0


def least_zeroing(problem: Problem, name: str = "l1") -> float:
    """The least strength at which the penalised ``w`` is 0, or as near to 0 as the constraints let it be.

    The dual point of that fit gives a strength that suffices. It is the least unless other dual points are optimal too,
    as under side constraints or a piecewise loss; then bisection finds the least.
    """
    search = _Search(problem, name)
    high = min(search.strength, search.sufficient() * (1 + (1e-9 if problem.loss.strictly_convex else _PRECISION)))
    if high < search.strength / _FARTHEST:
        return search.strength  # w is 0 even without the penalty, so any strength will do
    low = high * (1 - 2 * _PRECISION)
    while search.suffices(low):
        if low < search.strength / _FARTHEST:
            return search.strength
        high, low = low, low / 8
    while low < high * (1 - 3 * _PRECISION):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if search.suffices(middle) else (middle, high)
    return high


class _Search:
    """``limit`` is the fit that no stronger penalty changes, and ``strength`` one that gives it."""

    def __init__(self, problem: Problem, name: str) -> None:
        self.name, self.pattern = name, pattern(problem, name)
        self.unit = problem.replace(**{name: self.pattern})
        self.radii = np.broadcast_to(np.ravel(self.unit.penalty.radii), problem.rows.d)
        if not self.radii.any():
            raise refuse(name, "has no column to penalise")
        steepest = (problem.risk.slope_unit or 1.0) * problem.risk.total_weight
        self.strength = 4 * steepest * (largest(_sizes(self.unit, self.radii)) or 1.0)
        self.limit = self._solved(self.strength, None)
        for _ in range(round(math.log(_FARTHEST, 100))):
            if self._is_near(self.limit, 0.0) or self.suffices(100 * self.strength):
                break
            self.strength *= 100
            self.limit = self._solved(self.strength, self.limit)

    def _solved(self, strength: float, start: Solution | None) -> Solution:
        return solve(self.unit.replace(**{self.name: strength * self.pattern}), start=start)

    def _is_near(self, fit: Solution, w: Any) -> bool:
        assert fit.w is not None
        sizes = self.unit.column_sizes[:-1] * (self.radii > 0)
        return largest((fit.w - w) * by_row(sizes, fit.w)) <= _UNMOVED * self.unit.risk.unit

    def suffices(self, strength: float) -> bool:
        return self._is_near(self._solved(strength, self.limit), self.limit.w)

    def sufficient(self) -> float:
        """The least strength whose dual ball holds what the constraints leave of the limit's ``Xᵀθ``."""
        problem, point = self.unit, self.limit.point
        assert point is not None
        correlations = problem.rows.adjoint(point.theta)
        if problem.centred_constraints is not None and point.prices is not None:
            correlations = correlations - (point.prices @ problem.centred_constraints.G).reshape(correlations.shape)
        left = correlations[:-1] - problem.penalty.ridge * point.w
        if problem.bounds is not None:
            left = left - problem.bounds.holding(point.w, left)
        lengths = problem.penalty.block_norms(left)
        return largest(lengths / by_row(np.where(self.radii > 0, self.radii, np.inf), lengths))
