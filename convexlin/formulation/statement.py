"""A problem as the user sees it: its page in the user's own numbers, with whatever was added to it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.formulation.page import Answer, Values, numbered
from convexlin.formulation.symbols import GENERAL, Which, gram_of, symbols_of, write
from convexlin.frames import ColumnIndex
from convexlin.model import Point, Problem
from convexlin.model.additions import by_name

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
        if side == "primal" and problem.kernel is None and problem.feature_names:
            by_name(self.page.variables["w"], ColumnIndex(problem.n_features, problem.feature_names))
        self.variables = self._variables()
        self.side_constraints: list[cp.Constraint] = []
        if side == "primal" and problem.constraints is not None:
            self.side_constraints = _written_out(symbols["side"], problem.constraints.shapes, self.page.variables)
        self.terms: list[cp.Expression] = []
        self._add([addition.on(self.page.variables) for addition in problem.additions])

    def _add(self, parts: Sequence[Any]) -> None:
        self.side_constraints = self.side_constraints + [part for part in parts if isinstance(part, cp.Constraint)]
        self.terms = self.terms + [part for part in parts if isinstance(part, cp.Expression)]

    def _variables(self) -> dict[str, cp.Expression]:
        problem, shown = self.problem, dict(self.page.variables)
        if "theta" in shown:
            shown["alpha"] = alpha_of(problem, shown["theta"])
        if self._kernel_means is not None:
            shown.pop("b", None)  # an intercept of the centred kernel is not the user's
        return {name: one if name in _NOT_BY_SAMPLE else scattered(problem, one) for name, one in shown.items()}

    def extended(self, parts: Sequence[Any]) -> Self:
        """The same variables, with further side constraints or terms."""
        other = copy.copy(self)
        other.__dict__.pop("cvxpy", None)
        other._add(parts)
        return other

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return self.page.constraints | numbered("side", self.side_constraints)

    @cached_property
    def cvxpy(self) -> cp.Problem:
        objective = cp.Minimize(sum(self.terms, self.page.objective.expr)) if self.terms else self.page.objective
        return cp.Problem(objective, list(self.constraints.values()))

    def values_at(self, point: Point, prices: Sequence[Any]) -> Values:
        """What the variables and multipliers are, by name, if this point is optimal."""
        problem = self.problem
        f = problem.scores(point.w, point.b) + (0 if problem.offset is None else problem.of_kept(problem.offset))
        b = point.b if self._kernel_means is None else point.b + self._kernel_means @ point.w
        alpha = problem.alpha_of(point.theta)
        at = Answer(point.w, b, alpha, point.theta, f, point.rho, point.prices, point.bound_prices)
        values = at._asdict() | {"stationarity": at.w, "balance": at.b} | numbered("side", prices)
        return values | self.page.rest(at)

    def named_variables(self) -> dict[str, cp.Variable]:
        """The page's own, including those that it does not show."""
        alone = cp.Problem(self.page.objective, list(self.page.constraints.values()))
        return {variable.name(): variable for variable in alone.variables()}

    def assign(self, values: Values) -> None:
        """Set the variables and the ``dual_value``s. One that is not named is left without a value."""
        for name, variable in self.named_variables().items():
            variable.save_value(None if name not in values else np.array(values[name], float).reshape(variable.shape))
        for name, constraint in self.constraints.items():
            set_price(constraint, values.get(name))

    def copy_values(self, twin: Statement) -> None:
        """Take the values and multipliers of another statement of the same problem."""
        values = {name: variable.value for name, variable in twin.named_variables().items()}
        self.assign(values | {name: price_of(constraint) for name, constraint in twin.constraints.items()})

    def point(self) -> Point:
        """The way back, from what a primal page holds."""
        problem, constraints = self.problem, self.page.constraints
        w, b, dual, *rho = self.page.recover() or ()
        if "residual" in constraints:  # a constraint on r itself would part it from its multiplier
            theta = constraints["residual"].dual_value
        else:
            theta = dual if self.in_theta else problem.theta_of(dual)
        b = b if self._kernel_means is None else b - self._kernel_means @ w
        return Point(
            np.array(w), np.array(b) if np.ndim(b) else float(b), np.array(theta), rho=next(map(float, rho), None)
        )


def price_of(constraint: cp.Constraint) -> Any:
    """Its ``dual_value`` as a number or an array. A cone's, which has several parts, is flattened."""
    parts = [part.value for part in constraint.dual_variables]
    if len(parts) > 1:
        return np.concatenate([np.ravel(part) for part in parts])
    price = np.array(parts[0], float).reshape(constraint.dual_variables[0].shape)
    return price if price.ndim else float(price)


def set_price(constraint: cp.Constraint, price: Any) -> None:
    """The inverse of ``price_of``, which also takes a list of parts, or ``None`` for no value."""
    parts = constraint.dual_variables
    if price is None:
        for part in parts:
            part.save_value(None)
        return
    flat = np.concatenate([np.ravel(one) for one in (price if isinstance(price, list) else [price])], dtype=float)
    for part, entries in zip(parts, np.split(flat, np.cumsum([part.size for part in parts])[:-1]), strict=True):
        part.save_value(entries.reshape(part.shape))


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
