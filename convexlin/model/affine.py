"""A user's affine CVXPY constraints on ``w`` and ``b``, read into plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.model.additions import at_present
from convexlin.model.canonical import coefficients
from convexlin.model.constraints import SideConstraints
from convexlin.validation import refuse

_SIGNS = {cp.constraints.Inequality: 1, cp.constraints.NonNeg: -1, cp.constraints.Equality: 1, cp.constraints.Zero: 1}
_EQUALITIES = (cp.constraints.Equality, cp.constraints.Zero)


def are_affine(constraints: Sequence[Any], w: cp.Expression, b: cp.Expression) -> bool:
    """Whether each is an affine equality or inequality, in no variables but ``w`` and ``b``."""
    return all(
        type(one) in _SIGNS and one.expr.is_affine() and all(x is w or x is b for x in one.variables())
        for one in constraints
    )


def read_constraints(constraints: Sequence[Any], w: Any, b: Any) -> SideConstraints:
    """The constraints as arrays, with the values that their parameters have now.

    Without an intercept, ``b`` is a constant.
    """
    expressions = [at_present(one.expr, f"constraint {number}") for number, one in enumerate(constraints)]
    matrix, constant = coefficients(expressions, [w, b if b.variables() else cp.Variable(w.shape[1:])])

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
