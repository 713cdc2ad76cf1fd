"""A user's CVXPY constraints on ``w`` and ``b``, read into plain arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.frames import ColumnIndex
from convexlin.model.canonical import coefficients
from convexlin.model.constraints import SideConstraints
from convexlin.validation import refuse

_ELSEWHERE = (
    "For anything else, build your own problem from .cvxpy.objective and .cvxpy.constraints; "
    "its answer has no certificate"
)
_SIGNS = {cp.constraints.Inequality: 1, cp.constraints.NonNeg: -1, cp.constraints.Equality: 1, cp.constraints.Zero: 1}
_EQUALITIES = (cp.constraints.Equality, cp.constraints.Zero)


def require_affine(constraints: Sequence[Any], w: cp.Expression, b: cp.Expression) -> None:
    """Refuse whatever no values of the parameters could make a side constraint."""

    def has_other_variables(expression: Any) -> bool:
        if expression is w or expression is b:
            return False
        return isinstance(expression, cp.Variable) or any(map(has_other_variables, expression.args))

    for number, constraint in enumerate(constraints):
        name = f"constraint {number}"
        if not isinstance(constraint, cp.Constraint):
            raise refuse(name, f"must be a CVXPY constraint such as w >= 0, not {constraint!r}")
        if type(constraint) not in _SIGNS or not constraint.expr.is_affine() or constraint.expr.is_complex():
            raise refuse(name, f"is not an affine equality or inequality. {_ELSEWHERE}")
        if has_other_variables(constraint.expr):
            raise refuse(name, f"has a variable other than this formulation's w and b. {_ELSEWHERE}")


def read_constraints(constraints: Sequence[Any], w: cp.Expression, b: cp.Expression) -> SideConstraints:
    """The constraints as arrays, with the values that their parameters have now.

    ``w`` and ``b`` are the variables or expressions that the user was given. Without an intercept, ``b`` is a constant.
    """
    require_affine(constraints, w, b)
    w_alone = cp.Variable(w.shape)
    b_alone = cp.Variable(w.shape[1:])

    def substituted(expression: Any, name: str) -> Any:
        if expression is w:
            return w_alone
        if expression is b and b.variables():
            return b_alone
        if isinstance(expression, cp.Parameter):
            if expression.value is None:
                raise refuse(name, f"has the parameter {expression.name()}, which has no value; set its .value")
            return cp.Constant(expression.value)
        if not expression.args:
            return expression
        return expression.copy([substituted(part, name) for part in expression.args])

    expressions = [substituted(one.expr, f"constraint {number}") for number, one in enumerate(constraints)]
    matrix, constant = coefficients(expressions, [w_alone, b_alone])

    origin = np.repeat(np.arange(len(constraints)), [expression.size for expression in expressions])
    sign = np.array([_SIGNS[type(constraint)] for constraint in constraints])[origin]
    equal = np.array([isinstance(constraint, _EQUALITIES) for constraint in constraints], dtype=bool)[origin]
    G = (scipy.sparse.diags_array(sign, dtype=float) @ matrix).toarray(order="C")
    h = 0.0 - sign * constant

    unbounded = np.isposinf(h) & ~equal  # a bound at infinity says nothing
    finite = np.isfinite(G).all(axis=1) & (np.isfinite(h) | unbounded)
    if not finite.all():
        raise refuse(f"constraint {origin[~finite][0]}", "has NaN or infinity in it")
    G[unbounded] = 0.0
    h[unbounded] = 1.0
    return SideConstraints(G, h, equal, tuple(expression.shape for expression in expressions))


def listed(constraints: Any) -> list[Any]:
    """One constraint or nested lists of them, as a flat list."""
    if not isinstance(constraints, list | tuple | Iterator):
        return [constraints]
    return [one for entry in constraints for one in listed(entry)]


class _Coefficients(cp.Variable):  # type: ignore[misc]
    """``w``, whose rows also answer to a column's name, or to a list of names."""

    columns: ColumnIndex

    def __getitem__(self, key: Any) -> Any:
        rows, *classes = key if isinstance(key, tuple) and key else (key,)
        if isinstance(rows, str):
            rows = self.columns.place(rows, "subject_to")
        elif np.ndim(rows) == 1 and any(isinstance(row, str) for row in rows):
            rows = [self.columns.place(row, "subject_to") for row in rows]
        return super().__getitem__((rows, *classes) if classes else rows)


def written_by(function: Any, columns: ColumnIndex, shape: tuple[int, ...], intercept: bool) -> SideConstraints:
    """The constraints that a user's function of ``w`` and ``b`` returns."""
    if not callable(function):
        raise refuse("subject_to", f"takes a function such as lambda w, b: [w[0] <= w[1]], not {function!r}")
    w = _Coefficients(shape, name="w")
    w.columns = columns
    b = cp.Variable(shape[1:], name="b") if intercept else cp.Constant(np.zeros(shape[1:]))
    constraints = listed(function(w, b))
    if not constraints:
        return SideConstraints(np.empty((0, w.size + b.size)), np.empty(0), np.empty(0, bool), ())
    return read_constraints(constraints, w, b)
