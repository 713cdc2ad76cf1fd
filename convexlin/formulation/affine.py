"""A user's CVXPY constraints on ``w`` and ``b``, read into plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from scipy.optimize import linprog

from convexlin.errors import InfeasibleConstraintsError
from convexlin.linalg import Array
from convexlin.problems import Problem, SideConstraints
from convexlin.validation import refuse

_ELSEWHERE = (
    "For anything else, build your own problem from .cvxpy.objective and .cvxpy.constraints; "
    "its answer has no certificate"
)
_SIGNS = {cp.constraints.Inequality: 1, cp.constraints.NonNeg: -1, cp.constraints.Equality: 1, cp.constraints.Zero: 1}


def read_constraints(
    constraints: Sequence[Any], w: cp.Expression, b: cp.Expression, problem: Problem
) -> SideConstraints:
    """``w`` and ``b`` are the expressions that the user was given."""
    stand_ins = [cp.Variable(shape, value=np.zeros(shape)) for shape in (w.shape, problem.score_shape)]

    def substituted(expression: Any) -> Any:
        if expression is w or (expression is b and problem.intercept):
            return stand_ins[expression is b]
        return expression.copy([substituted(part) for part in expression.args]) if expression.args else expression

    G, h, equal = [], [], []
    for number, constraint in enumerate(constraints):
        name = f"constraint {number}"
        if not isinstance(constraint, cp.Constraint):
            raise refuse(name, f"must be a CVXPY constraint such as w >= 0, not {constraint!r}")
        if type(constraint) not in _SIGNS or not constraint.expr.is_affine() or constraint.expr.is_complex():
            raise refuse(name, f"is not an affine equality or inequality. {_ELSEWHERE}")
        expression = _SIGNS[type(constraint)] * substituted(constraint.expr)
        if not all(any(variable is own for own in stand_ins) for variable in expression.variables()):
            raise refuse(name, f"has a variable other than this formulation's w and b. {_ELSEWHERE}")
        with np.errstate(invalid="ignore"):
            value = expression.value
        if value is None:
            raise refuse(name, "has a parameter with no value")
        G.append(np.hstack([_coefficients(expression, variable) for variable in stand_ins]))
        h.append(-np.ravel(value.toarray() if scipy.sparse.issparse(value) else value) + 0.0)
        equal.append(np.full(expression.size, isinstance(constraint, cp.constraints.Equality | cp.constraints.Zero)))
        unbounded = np.isposinf(h[-1]) & ~equal[-1]  # a bound at infinity says nothing
        G[-1][unbounded], h[-1][unbounded] = 0.0, 1.0
        if not np.isfinite(G[-1]).all() or not np.isfinite(h[-1]).all():
            raise refuse(name, "has NaN or infinity in it")
    return SideConstraints(
        np.vstack(G), np.concatenate(h), np.concatenate(equal), tuple(c.expr.shape for c in constraints)
    )


def _coefficients(expression: cp.Expression, variable: cp.Variable) -> Array:
    """One row per entry of the expression and one column per entry of the variable, both in C order."""
    gradient = next((value for key, value in expression.grad.items() if key is variable), None)
    if gradient is None:
        return np.zeros((expression.size, variable.size))
    dense = np.reshape(
        gradient.toarray() if scipy.sparse.issparse(gradient) else gradient, (variable.size, expression.size)
    )
    rows, columns = (np.arange(part.size).reshape(part.shape, order="F").ravel() for part in (expression, variable))
    return np.array(dense.T[np.ix_(rows, columns)], dtype=np.float64)


def require_feasible(problem: Problem) -> None:
    """Raise ``InfeasibleConstraintsError`` if the side constraints contradict each other."""
    constraints = problem.constraints
    assert constraints is not None
    G = constraints.G[:, : (problem.n_features + problem.intercept) * int(np.prod(problem.score_shape))]
    lengths = np.abs(G).max(axis=1)
    lengths[lengths == 0] = 1
    G, h = G / lengths[:, None], constraints.h / lengths
    origin = np.flatnonzero(constraints.equal)
    G, h, origin = np.vstack([G, -G[origin]]), np.append(h, -h[origin]), np.append(np.arange(len(h)), origin)
    # Farkas: they contradict each other just when some non-negative combination of them reads 0 ≤ a negative number.
    result = linprog(h / (np.abs(h).max() or 1), A_eq=G.T, b_eq=np.zeros(G.shape[1]), bounds=(0, 1))
    if result.status != 0:
        return
    weights = result.x * (result.x > 1e-9)
    if weights @ h < -1e-10 * (weights @ np.abs(h)) and (np.abs(weights @ G) <= 1e-12 * (weights @ np.abs(G))).all():
        ends = np.cumsum([int(np.prod(shape)) for shape in constraints.shapes])
        culprits = np.unique(np.searchsorted(ends, origin[weights > 0], side="right"))
        raise InfeasibleConstraintsError(
            f"The side constraints are infeasible: no w and b satisfy constraint{'s' * (len(culprits) > 1)} "
            f"{', '.join(map(str, culprits))}{' together' * (len(culprits) > 1)} (counted from 0).",
            argument="constraints",
        )
