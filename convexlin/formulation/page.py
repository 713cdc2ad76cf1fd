"""What a page of ``primal/`` or ``dual/`` returns, and the two idioms that they share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from convexlin.linalg import Array

#: A dense array or a SciPy sparse matrix.
Matrix = Any


@dataclass(frozen=True)
class Page:
    """A CVXPY problem with named parts.

    Once it is solved, ``recover()`` gives ``w``, ``b`` and ``alpha``, or ``None`` if the answer is that
    there are none. Under a kernel, ``w`` is given by its coefficients over the samples.
    """

    objective: cp.Minimize | cp.Maximize
    variables: dict[str, cp.Expression]
    constraints: dict[str, cp.Constraint]
    recover: Callable[[], tuple[Array, Any, Array] | None]


def bias(intercept: bool, shape: tuple[int, ...] = ()) -> cp.Expression:
    """The variable ``b``, or 0 in a model without an intercept."""
    return cp.Variable(shape, name="b") if intercept else cp.Constant(0.0)


def balance(intercept: bool, total: cp.Expression) -> dict[str, cp.Constraint]:
    """The dual constraint ``total = 0`` that a free ``b`` imposes."""
    return {"balance": total == 0} if intercept else {}


def bias_from(constraints: dict[str, cp.Constraint]) -> Any:
    """``b`` is the multiplier of the balance constraint: the dual of the dual is the primal."""
    return constraints["balance"].dual_value if "balance" in constraints else 0.0
