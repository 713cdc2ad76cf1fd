"""The dual of a model with a constraint, a term or a loss in CVXPY, which ``dualize`` writes from its primal page."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import cvxpy as cp

from convexlin.duality import dualize
from convexlin.errors import InfeasibleError, NotCertifiedError, UnboundedError
from convexlin.formulation import opened
from convexlin.formulation.page import numbered
from convexlin.formulation.statement import alpha_of, scattered, set_price
from convexlin.model import Problem
from convexlin.programs import solving
from convexlin.solution import Solution


class OpenDual:
    """Its ``variables`` are the multipliers of the primal's constraints, under those constraints' names."""

    def __init__(self, problem: Problem) -> None:
        self._primal = primal = opened.stated(problem, general=True)
        self._dual = dualize(primal.cvxpy)
        self.cvxpy: cp.Problem = self._dual.cvxpy
        self.constraints = numbered("constraint", self.cvxpy.constraints)
        self.variables: dict[str, Any] = dict(zip(primal.constraints, self._dual.multipliers, strict=True))
        if "scores" in self.variables:
            theta = self.variables.pop("scores")
            self.variables["theta"] = scattered(problem, theta)
            self.variables["alpha"] = scattered(problem, alpha_of(problem, theta))

    def solve(self, method: opened.Method) -> Solution:
        """The dual's multipliers with the primal's point. The simplified dual has no way back, so both are solved."""
        primal, plainly = self._primal, opened.Method(method.tol, method.clock)
        try:
            of_dual, solver = method.run(self.cvxpy)
        except (InfeasibleError, UnboundedError, NotCertifiedError) as error:
            opened.solve(primal, plainly)  # its witness is in the model's terms
            raise NotCertifiedError(f"No certified answer came from the dual; solve the primal. {error}") from error
        of_primal = opened.solve(primal, plainly)
        for constraint, multiplier in zip(primal.cvxpy.constraints, self._dual.multipliers, strict=True):
            parts = multiplier if isinstance(multiplier, list) else [multiplier]
            set_price(constraint, [part.value for part in parts])
        pair = opened.solution_in(primal, solving.verify(primal.cvxpy, method.tol), solver)
        if pair.certificate.ok or not method.polish:
            return pair
        # On a curved problem each side's point is less accurate than its value, so two runs may not fit each other.
        if math.isclose(of_dual.primal_value, of_primal.objective, rel_tol=method.tol):
            return dataclasses.replace(of_primal, solver=f"{solver}, with the primal's own multipliers")
        raise NotCertifiedError(f"No certified answer came from the dual.\n{pair.certificate}", solution=pair)
