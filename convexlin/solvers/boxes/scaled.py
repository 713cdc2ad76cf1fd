"""A problem's dual as the solvers see it: under the penalty ``½‖w‖²``, with scores whose unit is 1."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array, largest
from convexlin.losses import Box
from convexlin.model import Model
from convexlin.model.intercepts import best_intercepts
from convexlin.model.risk import PiecewiseRisk

_ROUNDING = 1e-12  # of a multiplier that matters


class ScaledDual:
    """``box`` has one entry for each of ``samples``, which lists a row once for each piece of the loss."""

    def __init__(self, problem: Model) -> None:
        assert isinstance(problem.risk, PiecewiseRisk)
        self.problem, self.risk = problem, problem.risk
        self.unit = self.risk.unit
        self.theta_unit = self.unit * (problem.penalty.plain_ridge or 1.0)
        self.samples = None if self.risk.pieces == 1 else self.risk.per_piece(np.arange(problem.rows.n))
        self.box = box = self.risk.box
        if self.unit != 1 or self.theta_unit != 1:
            ridge = box.ridge * self.theta_unit / self.unit
            self.box = Box(box.target / self.unit, box.lower / self.theta_unit, box.upper / self.theta_unit, ridge)

    @property
    def cost(self) -> float:
        """The mean size of a multiplier whose residual is about 1; infinite under a hard margin."""
        if self.risk.has_ridge:
            return 1 / (2 * float(self.box.ridge.mean()))
        return float(self.box.upper.mean() - self.box.lower.mean())

    def scaled(self, theta: Array, balanced: bool = False) -> Array:
        """The box's multipliers for the problem's ``θ``."""
        theta = self.risk.clip(theta)
        return self.box.clip(self.risk.split(self.risk.balanced(theta) if balanced else theta) / self.theta_unit)

    def unscaled(self, theta: Array) -> Array:
        """The way back, on which a multiplier at its bound stays exactly there."""
        if self.box is not self.risk.box:
            inside = np.where(theta >= self.box.upper, self.risk.box.upper, theta * self.theta_unit)
            theta = np.where(theta <= self.box.lower, self.risk.box.lower, inside)
        return self.risk.per_sample(theta)

    def best_intercept(self, scores: Array, total: float = 0.0) -> float:
        """For the box's scores, and in their units."""
        if not self.problem.intercept:
            return 0.0
        ends = best_intercepts(self.risk, scores[: self.problem.rows.n] * self.unit, total)
        return float(np.mean([end for end in ends if not np.isinf(end)] or ends)) / self.unit

    def snapped(self, theta: Array, w_norm: float) -> Array:
        """Put on its bound each multiplier that is off it by rounding alone, as happens at degenerate samples."""
        _, lower, upper, _ = self.box
        negligible = _ROUNDING * min(w_norm / self.problem.radius or np.inf, largest(theta))
        snapped = np.where(theta <= lower + negligible, lower, np.where(theta >= upper - negligible, upper, theta))
        snapped[(np.abs(theta) <= negligible) & ((lower == 0) | (upper == 0))] = 0.0
        return snapped
