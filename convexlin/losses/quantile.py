"""The pinball loss."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression
from convexlin.losses.piecewise import Box, PiecewiseLoss
from convexlin.validation import as_number


@dataclass(frozen=True)
class Quantile(PiecewiseLoss):
    """``max(q·r, (q − 1)·r)`` for the residual ``r = y − f``. The fit leaves the share ``q`` of the weight below it."""

    q: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", as_number(self.q, "q", above=0, below=1))

    def value(self, y: Array, f: Array) -> Array:
        residual = y - f
        return np.maximum(self.q * residual, (self.q - 1) * residual)

    def pieces(self, y: Array) -> tuple[Box]:
        return (Box(y, self.q - 1, self.q),)

    def in_units(self, unit: float) -> tuple[Quantile, float]:
        return self, unit

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.maximum(self.q * (y - f), (self.q - 1) * (y - f)), []
