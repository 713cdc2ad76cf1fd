"""How the arguments of a CVXPY constraint, or its dual values, lie in a cone."""

from __future__ import annotations

import math
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.linalg import Array
from convexlin.programs import cones
from convexlin.programs.admission import quoted
from convexlin.validation import refuse


def kind_of(constraint: Any) -> str:
    """The name of its class. Not every version of CVXPY has them all."""
    return type(constraint).__name__.removesuffix("Approx")


def cone_of(constraint: Any) -> cones.Cone:
    match kind_of(constraint):
        case "Equality" | "Zero":
            return cones.Zero()
        case "Inequality" | "NonNeg" | "NonPos":
            return cones.Nonnegative()
        case "SOC" | "RSOC":
            return cones.SecondOrder()
        case "PSD":
            return cones.Semidefinite(constraint.shape[-1])
        case "ExpCone":
            return cones.Exponential()
        case "PowCone3D":
            alpha = np.ravel(constraint.alpha.value, order="F")
            return cones.Power(np.column_stack([alpha, 1 - alpha]))
        case "PowConeND":
            return cones.Power(_by_cone(constraint.alpha.value, constraint))
    raise refuse("problem", f"has the constraint {quoted(constraint)}, for which CVXPY keeps no multipliers")


def slacks(constraint: Any, arguments: list[Any]) -> Array:
    """The points that must lie in the constraint's cone, one in each row, from the values of its arguments."""
    match kind_of(constraint):
        case "Equality" | "Inequality":
            return _column(arguments[1] - arguments[0])
        case "Zero" | "NonPos":
            return -_column(arguments[0])
    return _points(constraint, arguments)


def multipliers(constraint: Any) -> Array | None:
    """The constraint's dual value as points of the dual cone, if it has one."""
    values = [variable.value for variable in constraint.dual_variables]
    if kind_of(constraint) in ("Equality", "Inequality"):
        values = values[:1]
    if any(value is None for value in values):
        return None
    return _points(constraint, values) / (2 if kind_of(constraint) == "RSOC" else 1)


def _points(constraint: Any, values: list[Any]) -> Array:
    match kind_of(constraint):
        case "SOC":
            return np.hstack([_column(values[0]), _by_cone(values[1], constraint)])
        case "RSOC":
            t, u = _column(values[0]), _column(values[1])
            return np.hstack([t + u, math.sqrt(2) * _by_cone(values[2], constraint), t - u])
        case "PowConeND":
            return np.hstack([_by_cone(values[0], constraint), _column(values[1])])
        case "PSD":
            order = constraint.shape[-1]
            return cones.Semidefinite(order).packed(np.reshape(values[0], (-1, order, order)))
    return np.hstack([_column(value) for value in values])


def _column(values: Any) -> Array:
    return np.asarray(values, dtype=float).reshape(-1, 1, order="F")


def _by_cone(values: Any, constraint: Any) -> Array:
    oriented = np.asarray(values, dtype=float)
    return (oriented if constraint.axis else oriented.T).reshape(constraint.num_cones(), -1)


def entry_of(constraint: Any, offset: int, rows: int) -> tuple[int, ...]:
    """The index of the entry, or of the cone, to which one of the constraint's rows belongs."""
    if cone_of(constraint).is_curved:
        count = constraint.num_cones()
        return (offset * count // rows,) if count > 1 else ()
    return tuple(map(int, np.unravel_index(offset, constraint.shape, order="F"))) if rows > 1 else ()


def tightened(constraint: Any, margin: cp.Expression) -> cp.Constraint:
    """A constraint that implies that this one holds strictly, if the margin is positive."""
    first, *rest = constraint.args
    match kind_of(constraint):
        case "Inequality" | "NonPos":
            return constraint.expr + margin <= 0
        case "PSD":
            return constraint.copy([first - margin * np.eye(first.shape[-1])])
        case "ExpCone":
            return constraint.copy([first + margin, rest[0] - margin, rest[1] - margin])
        case "PowCone3D" | "RSOC":
            return constraint.copy([first - margin, rest[0] - margin, rest[1]])
    return constraint.copy([first - margin, *rest])
