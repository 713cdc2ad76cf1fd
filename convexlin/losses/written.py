"""A loss that a user's function writes in CVXPY."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression
from convexlin.losses.links import IDENTITY
from convexlin.validation import refuse


@dataclass(frozen=True, repr=False)
class Written:
    """``function(y, f)``, for an array of targets and a CVXPY vector of scores.

    It has only what a primal page asks of a ``Loss``, so its model is solved as any CVXPY problem is.
    """

    function: Callable[[Array, Expression], Any]

    name = "CVXPY"
    link = IDENTITY
    most_classes = 0
    hard = quadratic = strictly_convex = False

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        try:
            losses = self.function(y.copy(), f)
        except Exception as error:  # the user's code, or CVXPY's bare Exception at a NumPy function
            raise refuse("loss", f"failed on an array y and a CVXPY vector f: {error}") from error
        if not isinstance(losses, cp.Expression):
            raise refuse("loss", f"must return a CVXPY expression such as cp.abs(y - f), not {type(losses).__name__}")
        if losses.shape != y.shape:
            raise refuse("loss", f"must have one entry per sample, in the shape {y.shape}, not {losses.shape}")
        if not losses.is_convex() or losses.is_complex():
            raise refuse("loss", f"must be real and convex in f by CVXPY's rules, but is {losses.curvature.lower()}")
        if not any(variable is f for variable in losses.variables()):
            raise refuse("loss", "does not depend on the scores f")
        return losses, []

    def accepts(self, y: Array) -> Array:
        """All numbers, if the function makes a loss of them."""
        import cvxpy as cp

        self.primal_form(y, cp.Variable(len(y), name="f"))
        return np.ones(len(y), bool)
