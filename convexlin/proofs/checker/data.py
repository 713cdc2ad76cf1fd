"""A problem as the rationals that its floats are."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexlin.proofs.checker.arithmetic import ZERO, Matrix, Rational, Vector, rational, rationals, total
from convexlin.proofs.given import Given


class Optimum(NamedTuple):
    """A point that has passed every check, over the rows and columns of its ``Data``."""

    w: Vector | None
    b: Rational
    alpha: Vector
    objective: Rational
    b_interval: tuple[Rational, Rational] | None = None


class Bounds(NamedTuple):
    """``lower ≤ optimal value ≤ upper``."""

    lower: Rational
    upper: Rational


class Data:
    """``X``, the targets or signs ``y``, and the positive weights ``s``."""

    def __init__(self, given: Given) -> None:
        self.given, self.intercept = given, given.problem.intercept
        self.X = Matrix.of(given.X[given.rows])
        self.y, self.s = rationals(given.y[given.rows]), rationals(given.problem.sample_weight[given.rows])
        self.n, self.d = self.X.shape


class RegressionData(Data):
    """``share`` is ``s/S``."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self.l1, self.l2 = (rational(given.problem.options[name]) for name in ("l1", "l2"))
        self.share = self.s / total(self.s)


class MarginData(Data):
    """``loss`` is ``"hard"``, ``"hinge"`` or ``"squared_hinge"``."""

    @cached_property
    def loss(self) -> str:
        return str(self.given.problem.options.get("loss", "hard"))

    @cached_property
    def cost(self) -> Vector:
        """``C·s``, for a soft margin."""
        return self.s * rational(self.given.problem.options["C"])

    @cached_property
    def cap(self) -> Vector:
        """The upper bound of each ``alpha``, or ``None``."""
        return self.cost if self.loss == "hinge" else np.full(self.n, None)

    @cached_property
    def ridge(self) -> Vector:
        """The slack that each unit of ``alpha`` stands for under the squared hinge; otherwise 0."""
        return 1 / (2 * self.cost) if self.loss == "squared_hinge" else np.full(self.n, ZERO)
