"""What a user adds to a problem in CVXPY: convex constraints, and convex terms of the objective."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.errors import ConvexlinError
from convexlin.frames import ColumnIndex
from convexlin.validation import refuse

#: The variables of a primal page, by name. Without an intercept, ``b`` is a constant.
Variables = Mapping[str, cp.Expression]


@dataclass(frozen=True, eq=False)
class Addition:
    """A constraint or a term, with no parameters, and those of a page's ``variables`` that it has."""

    part: Any
    variables: Variables

    @property
    def is_constraint(self) -> bool:
        return isinstance(self.part, cp.Constraint)

    def on(self, variables: Variables) -> Any:
        """The same in another page's variables. Any others are the user's own, and stay."""
        return substituted(self.part, {id(one): variables[name] for name, one in self.variables.items()})


def frozen(parts: Sequence[Any], variables: Variables) -> tuple[Addition, ...]:
    """The parts with the values that their parameters have now."""
    additions = []
    for number, part in enumerate(parts):
        used = {id(variable) for variable in part.variables()}
        part = at_present(part, f"constraint {number}" if isinstance(part, cp.Constraint) else "term")
        additions.append(Addition(part, {name: one for name, one in variables.items() if id(one) in used}))
    return tuple(additions)


def substituted(part: Any, leaves: Mapping[int, Any]) -> Any:
    """A copy in which the leaves that have these ``id``s are exchanged."""
    if isinstance(part, cp.Problem):
        raise refuse("partial_optimize", "cannot be added to a model; add its objective and its constraints instead")
    if not part.args:
        return leaves.get(id(part), part)
    if hasattr(part, "f_recession"):  # a perspective keeps its functions beside its arguments
        recession = None if part.f_recession is None else substituted(part.f_recession, leaves)
        return cp.perspective(substituted(part.f, leaves), substituted(part.args[0], leaves), recession)
    copied = part.copy([substituted(arg, leaves) for arg in part.args])
    if isinstance(part, cp.Constraint):  # CVXPY would take two constraints with one id for the same
        copied.constr_id = cp.lin_ops.lin_utils.get_id()
        copied.label = part.label
    return copied


def at_present(part: Any, name: str) -> Any:
    """A copy with the values that its parameters have now."""
    for parameter in part.parameters():
        if parameter.value is None:
            raise refuse(name, f"has the parameter {parameter.name()}, which has no value; set its .value")
    return substituted(part, {id(one): cp.Constant(copy.copy(one.value)) for one in part.parameters()})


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


def by_name(w: cp.Expression, columns: ColumnIndex) -> cp.Expression:
    """The variable itself, which from now on takes these columns' names. A page knows nothing of them."""
    w.__class__ = _Coefficients
    w.columns = columns
    return w


def written_by(
    function: Any, columns: ColumnIndex, shape: tuple[int, ...], intercept: bool, method: str
) -> tuple[Any, Variables]:
    """What a user's function of ``w`` and ``b`` returns, and the two that it was given."""
    if not callable(function):
        example = "0.1 * cp.tv(w)" if method == "plus" else "[w[0] <= w[1]]"
        raise refuse(method, f"takes a function such as lambda w, b: {example}, not {function!r}")
    w = by_name(cp.Variable((columns.width, *shape), name="w"), columns)
    b = cp.Variable(shape, name="b") if intercept else cp.Constant(np.zeros(shape))
    try:
        return function(w, b), {"w": w, "b": b}
    except ConvexlinError:
        raise
    except Exception as error:  # the user's code, or CVXPY's complaint at a NumPy function
        raise refuse(method, f"was given a function that failed on the CVXPY variables w and b: {error}") from error


def convex_constraints(given: Any) -> list[cp.Constraint]:
    """One constraint or nested lists of them, as a flat list."""
    constraints = _flattened(given)
    for number, constraint in enumerate(constraints):
        name = f"constraint {number}"
        if not isinstance(constraint, cp.Constraint):
            raise refuse(name, f"must be a CVXPY constraint such as w >= 0, not {constraint!r}")
        if any(side.is_complex() for side in constraint.args):
            raise refuse(name, "has complex numbers in it")
        if not constraint.is_dcp():
            raise refuse(name, "is not convex by CVXPY's rules, which allow convex <= concave and affine == affine")
    return constraints


def convex_term(term: Any) -> cp.Expression:
    if not isinstance(term, cp.Expression):
        raise refuse("term", f"must be a CVXPY expression such as 0.1 * cp.tv(w), not {type(term).__name__}")
    if term.size != 1:
        raise refuse("term", f"must be one number, but has the shape {term.shape}; sum its entries with cp.sum")
    if not term.is_convex() or term.is_complex():
        raise refuse("term", f"must be real and convex by CVXPY's rules, but is {term.curvature.lower()}")
    return cp.sum(term) if term.ndim else term


def require_tied(additions: Sequence[Addition]) -> None:
    """Refuse what is written on variables that nothing ties to the model, such as the ``w`` of another formulation."""
    tied = {variable.id for addition in additions for variable in addition.variables.values()}
    loose = [ids for addition in additions if (ids := {variable.id for variable in addition.part.variables()})]
    while reached := [ids for ids in loose if ids & tied]:
        tied.update(*reached)
        loose = [ids for ids in loose if ids not in reached]
    for addition in additions:
        for variable in addition.part.variables():
            if variable.id not in tied:
                raise refuse(
                    "subject_to" if addition.is_constraint else "plus",
                    f"was given the variable {variable.name()}, which is not this formulation's and which no "
                    "constraint or term ties to the model; take w and b from its .variables",
                )


def _flattened(given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | Iterator):
        return [given]
    return [one for entry in given for one in _flattened(entry)]
