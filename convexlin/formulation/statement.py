"""A problem as the user sees it: its page in the user's own numbers, with whatever was added to it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.formulation.page import Answer, Values, numbered
from convexlin.formulation.symbols import GENERAL, Which, gram_of, symbols_of, write
from convexlin.linalg import Array
from convexlin.model import Point, Problem

_NOT_BY_SAMPLE = ("w", "b", "rho", "mu")


class Statement:
    """``page`` has a row for each sample of positive weight. ``side_constraints`` are the user's, in their order."""

    def __init__(self, problem: Problem, side: Which, name: str) -> None:
        self.problem = problem
        self.in_theta = name in GENERAL
        symbols = symbols_of(problem)
        self._kernel_means = None
        if problem.kernel is None:
            symbols["X"] = problem.X if problem.left_out is None else problem.X[problem.kept]
        else:
            symbols["K"], self._kernel_means = gram_of(problem)
            symbols["X"] = symbols["K"]
        self.page = write(side, name, symbols)
        self.variables = self._variables()
        self.side_constraints: list[cp.Constraint] = []
        if side == "primal" and problem.constraints is not None:
            self.side_constraints = _written_out(symbols["side"], problem.constraints.shapes, self.page.variables)

    def _variables(self) -> dict[str, cp.Expression]:
        problem, shown = self.problem, dict(self.page.variables)
        if "theta" in shown:
            shown["alpha"] = alpha_of(problem, shown["theta"])
        if self._kernel_means is not None:
            shown.pop("b", None)  # an intercept of the centred kernel is not the user's
        return {name: one if name in _NOT_BY_SAMPLE else scattered(problem, one) for name, one in shown.items()}

    def under(self, constraints: Sequence[cp.Constraint]) -> Self:
        """The same variables under further side constraints."""
        other = copy.copy(self)
        other.__dict__.pop("cvxpy", None)
        other.side_constraints = [*self.side_constraints, *constraints]
        return other

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return self.page.constraints | numbered("side", self.side_constraints)

    @cached_property
    def cvxpy(self) -> cp.Problem:
        return cp.Problem(self.page.objective, list(self.constraints.values()))

    def values_at(self, point: Point, prices: Sequence[Any]) -> Values:
        """What the variables and multipliers are, by name, if this point is optimal."""
        problem = self.problem
        f = problem.scores(point.w, point.b) + (0 if problem.offset is None else problem.of_kept(problem.offset))
        b = point.b if self._kernel_means is None else point.b + self._kernel_means @ point.w
        alpha = problem.alpha_of(point.theta)
        at = Answer(point.w, b, alpha, point.theta, f, point.rho, point.prices, point.bound_prices)
        values = at._asdict() | {"stationarity": at.w, "balance": at.b} | numbered("side", prices)
        with alone_and_quiet():
            return values | self.page.rest(at)

    def assign(self, values: Values) -> None:
        """Set the variables and the ``dual_value``s. One that is not named is left without a value."""

        def value_of(name: str, shape: tuple[int, ...]) -> Array | None:
            return None if values.get(name) is None else np.array(values[name], dtype=float).reshape(shape)

        with alone_and_quiet():
            for variable in cp.Problem(self.page.objective, list(self.page.constraints.values())).variables():
                variable.save_value(value_of(variable.name(), variable.shape))
            for name, constraint in self.constraints.items():
                constraint.dual_variables[0].save_value(value_of(name, constraint.shape))


def alpha_of(problem: Problem, theta: cp.Expression) -> cp.Expression:
    """Each entry of a model's own ``alpha`` is an affine function of that of ``θ``."""
    at_zero = problem.alpha_of(np.zeros(theta.shape))
    slope = problem.alpha_of(np.ones(theta.shape)) - at_zero
    scaled = theta if np.all(slope == 1) else cp.multiply(slope, theta)
    return scaled + at_zero if at_zero.any() else scaled


def scattered(problem: Problem, by_sample: cp.Expression) -> cp.Expression:
    """With a row for every sample, which is 0 where the weight is."""
    if problem.left_out is None:
        return by_sample
    return scipy.sparse.eye_array(problem.n_samples, format="csc")[:, problem.kept] @ by_sample


def _written_out(side: Any, shapes: Sequence[tuple[int, ...]], variables: dict[str, Any]) -> list[cp.Constraint]:
    """The constraints that a problem holds as arrays, each in the shape in which it was given."""
    constraints = []
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    for shape, rows in zip(shapes, np.split(np.arange(len(side.h)), ends[:-1]), strict=True):
        part = type(side)(*(array[rows] for array in side))
        left = cp.reshape(part.left(variables["w"], variables["b"]), shape, order="C") if len(rows) else np.zeros(shape)
        right = cp.Constant(part.h.reshape(shape))
        constraints.append(left == right if part.equal.any() else left <= right)
    return constraints
