"""Refusing what is not a real, continuous DCP problem, with the smallest term at fault."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.constraints import Inequality, NonNeg

from convexlin.errors import InvalidProblemError
from convexlin.validation import printable, refuse

_LONGEST_QUOTE = 90  # characters
_NO_VALUE = "which has no value"
_ARGUMENT = r"((?:[^(),]|\((?:[^()]|\([^()]*\))*\))*)"
#: What CVXPY prints, and what the user wrote.
_AS_WRITTEN = {
    r"Approx\(": "(",
    r", None, False\)": ")",
    rf"\bPromote\({_ARGUMENT}, \([\d, ]*\)\)": r"\1",
    rf"\bquad_over_lin\({_ARGUMENT}, 1\.0\)": r"sum_squares(\1)",
    r" \+ -0\.0(?= >>)": "",
    r"\+ -": "- ",
    r"\bPnorm\(": "norm(",
    r"\bSum\(": "sum(",
    r"\[\[[^][]*\.\.\..*?\]\]|\[\[[^][]*\] \.\.\. .*?\]\]": "[[...]]",
}
#: The operations through which an infinite number stays the side of an inequality.
_KEEPS_A_SIDE = (Inequality, NonNeg, AddExpression, NegExpression, Promote, broadcast_to)


def require_program(problem: Any, *, needs_values: bool = True) -> cp.Problem:
    """The problem itself, if it is DCP, in real and continuous variables, with finite data and its parameters set."""
    if not isinstance(problem, cp.Problem):
        raise refuse("problem", f"must be a cvxpy.Problem, not {type(problem).__name__}")
    places = {"The objective": problem.objective} | {f"Constraint {k}": c for k, c in enumerate(problem.constraints)}
    for place, part in places.items():
        faults = (one for one in _faults(part, set(), is_side=True) if needs_values or not one.endswith(_NO_VALUE))
        if fault := next(faults, None) or _curvature_fault(part):
            raise InvalidProblemError(f"{place} {fault}.", argument="problem")
    return problem


def quoted(term: Any) -> str:
    """A term on one short line."""
    with np.printoptions(threshold=6, edgeitems=1):
        text = printable(" ".join(str(term).split()))
    for printed, written in _AS_WRITTEN.items():
        text = re.sub(printed, written, text)
    half = _LONGEST_QUOTE // 2
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:half]} ... {text[-half:]}"


def _faults(term: Any, seen: set[tuple[int, bool]], *, is_side: bool) -> Iterator[str]:
    """What is wrong with the leaves under a term. The side of an inequality may be infinite, for no bound."""
    if (id(term), is_side) in seen:
        return
    seen.add((id(term), is_side))
    if isinstance(term, cp.FiniteSet):
        yield f"is not convex: {quoted(term)} allows only a finite set of values"
    elif isinstance(term, cp.Variable):
        if term.attributes["integer"] or term.attributes["boolean"]:
            yield f"has the integer variable {quoted(term)}, and only a continuous problem has a dual that is exact"
        if term.is_complex():
            yield f"has the complex variable {quoted(term)}; write it as two real ones"
        for bound in term.attributes["bounds"] or ():
            if isinstance(bound, cp.Expression):
                yield from _faults(bound, seen, is_side=True)
    elif isinstance(term, cp.Parameter | cp.Constant):
        yield from _data_faults(term, is_side)
    else:
        parts = [term.objective, *term.constraints] if isinstance(term, cp.Problem) else term.args
        for part in parts:
            yield from _faults(part, seen, is_side=is_side and isinstance(term, _KEEPS_A_SIDE))


def _data_faults(leaf: Any, is_side: bool) -> Iterator[str]:
    value = leaf.value if leaf.sparse_idx is None else leaf.value_sparse
    kind = "parameter" if isinstance(leaf, cp.Parameter) else "constant"
    if value is None:
        yield f"has the parameter {quoted(leaf)}, {_NO_VALUE}"
        value = 0.0
    numbers = value.tocoo().data if scipy.sparse.issparse(value) else np.asarray(value)
    if leaf.is_complex():
        yield f"has the complex {kind} {quoted(leaf)}; write its real and imaginary parts separately"
    elif not np.isfinite(numbers).all():
        if np.isnan(numbers).any():
            yield f"has NaN in the {kind} {quoted(leaf)}"
        elif not is_side:
            yield f"has an infinite number in the {kind} {quoted(leaf)}; only the side of an inequality may be infinite"


def _curvature_fault(part: Any) -> str | None:
    if part.is_dcp():
        return None
    term = part
    while broken := [arg for arg in term.args if not arg.is_dcp()]:
        term = broken[0]
    if term is not part:
        return f"is not DCP: by those rules, {quoted(term)} is neither convex nor concave"
    shapes = " and ".join(f"{quoted(arg)} is {arg.curvature.lower()}" for arg in part.args)
    if isinstance(part, cp.Constraint):
        return f"is not DCP: in {quoted(part)}, {shapes}"
    return f"is not DCP: it is to be {part.NAME.replace('ize', 'ised')}, but {shapes}"
