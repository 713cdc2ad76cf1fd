"""Newton steps under side constraints or a penalty on groups: the method of multipliers on the quadratic model."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Model
from convexlin.solvers.multipliers.subproblem import Subproblem, working_set
from convexlin.solvers.multipliers.terms import Quadratic
from convexlin.solvers.newton.steps import Steps
from convexlin.solvers.workspace import Workspace

_ACCURACY = 1e-8  # of the present error; a rougher step may not descend under a weak penalty


class MultiplierSteps(Steps):
    name = "Newton with multipliers"
    is_costly = True

    def __init__(self, problem: Model, goal: float, workspace: Workspace) -> None:
        super().__init__(problem, goal, workspace)
        self.prices = None if problem.constraints is None else np.zeros(len(problem.constraints.h))
        self._last: Subproblem | None = None

    def normal(self) -> Array | float:
        constraints = self.problem.centred_constraints
        if constraints is None or self.prices is None:
            return 0.0
        return np.reshape(self.prices @ constraints.G, (-1, *self.problem.score_shape))

    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        problem = self.problem
        columns = working_set(problem, z[:-1], rhs[:-1])
        entries = np.append(columns, problem.rows.d)
        curvature = self.risk.curvature(scores)
        whole = problem.loss.quadratic and len(columns) == problem.rows.d and not problem.is_wide
        hessian = self.workspace.quadratic_hessian if whole else None
        loss = Quadratic(problem.rows.take_columns(columns), curvature, rhs[entries], hessian)
        theta_size = self.risk.theta_size(self.risk.theta_at(scores))
        self._last = Subproblem(problem, columns, z, rhs, self.prices, theta_size, self._last)
        step = np.zeros(z.shape)
        step[entries] = self._last.solve([loss], 0.0 if self.careful else _ACCURACY * min(error, 1.0))
        self.prices = self._last.prices
        return step

    def tidy(self, z: Array) -> Array:
        return super().tidy(z if self._last is None else self._last.snapped(z))
