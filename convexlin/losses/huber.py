"""Huber's loss, which outliers cannot dominate."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression
from convexlin.losses.piecewise import Box, PiecewiseLoss
from convexlin.validation import as_number


@dataclass(frozen=True)
class Huber(PiecewiseLoss):
    """``r²`` for a residual ``|r| ≤ delta``, and ``2·delta·|r| − delta²`` beyond."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", as_number(self.delta, "delta", above=0))

    def value(self, y: Array, f: Array) -> Array:
        size = np.abs(y - f)
        inner = np.minimum(size, self.delta)
        return inner * (2 * size - inner)

    def pieces(self, y: Array) -> tuple[Box]:
        return (Box(y, -2 * self.delta, 2 * self.delta, ridge=1 / 2),)

    def in_units(self, unit: float) -> tuple[Huber, float]:
        return replace(self, delta=self.delta / unit), unit**2

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        return cp.huber(y - f, self.delta), []
