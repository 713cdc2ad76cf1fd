"""What a page of ``primal/`` or ``dual/`` returns, and the idioms that they share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.linalg import Array

#: A dense array or a SciPy sparse matrix.
Matrix = Any
#: The values of variables and the multipliers of constraints, by name.
Values = dict[str, Any]


class Answer(NamedTuple):
    """A solution in a page's symbols. ``f`` are the scores, ``mu`` prices the side constraints and ``nu`` the bounds.

    Under a kernel, ``w`` is given by its coefficients over the samples.
    """

    w: Array
    b: Any
    alpha: Array
    theta: Array
    f: Array
    rho: Any = None
    mu: Any = None
    nu: Any = None


@dataclass(frozen=True)
class Page:
    """A CVXPY problem with named parts, and the ways between it and the model's solution.

    Once it is solved, ``recover()`` gives ``w``, ``b``, the dual variable and any ``ρ``; or ``None`` if the answer is
    that there are none. The dual variable is a named model's ``alpha``, and ``θ`` on the general pages.

    ``rest(at)`` goes the other way. Given an ``Answer``, it says what the optimality conditions make of the page's
    other variables and multipliers. Those of ``stationarity`` and ``balance`` are always ``w`` and ``b``.
    """

    objective: cp.Minimize | cp.Maximize
    variables: dict[str, cp.Expression]
    constraints: dict[str, cp.Constraint]
    recover: Callable[[], tuple[Any, ...] | None]
    rest: Callable[[Answer], Values] = lambda at: {}


class Side(NamedTuple):
    """``Gw + Hb ≤ h``, with equality in the rows marked ``equal``. A matrix ``w`` is read row by row."""

    G: Array
    H: Array
    h: Array
    equal: Array

    def left(self, w: cp.Expression, b: cp.Expression) -> cp.Expression:
        return self.G @ cp.vec(w, order="C") + self.H @ cp.vec(b, order="C")


class Bound(NamedTuple):
    """The finite bounds on one side of ``w``, as ``sign·(pick @ w) ≤ sign·level``."""

    name: str
    sign: int
    pick: Matrix
    level: Array


def pos(x: Any) -> Array:
    return np.asarray(np.maximum(x, 0))


def bias(intercept: bool, shape: tuple[int, ...] = ()) -> cp.Expression:
    """The variable ``b``, or 0 in a model without an intercept."""
    return cp.Variable(shape, name="b") if intercept else cp.Constant(np.zeros(shape))


def in_each_row(b: cp.Expression) -> cp.Expression:
    """An intercept with an entry for each class, in the shape that CVXPY adds to a matrix of scores."""
    return cp.reshape(b, (1, b.size), order="C") if b.ndim else b


def balance(intercept: bool, total: cp.Expression) -> dict[str, cp.Constraint]:
    """The dual constraint ``total = 0`` that a free ``b`` imposes."""
    return {"balance": total == 0} if intercept else {}


def bias_from(constraints: dict[str, cp.Constraint]) -> Any:
    """``b`` is the multiplier of the balance constraint: the dual of the dual is the primal."""
    return constraints["balance"].dual_value if "balance" in constraints else 0.0


def numbered(name: str, parts: Sequence[Any]) -> dict[str, Any]:
    return {f"{name}_{k}": part for k, part in enumerate(parts)}


def expanded(linear: Page, F: Array, beta: Callable[[Array], Array]) -> Page:
    """A primal page on the factor ``F`` of a Gram matrix, with ``w = Fᵀβ`` reported as ``β = beta(alpha)``."""

    def recover() -> tuple[Any, ...] | None:
        parts = linear.recover()
        return parts and (beta(parts[2]), *parts[1:])

    return replace(linear, recover=recover, rest=lambda at: linear.rest(at) | {"w": F.T @ at.w})


def multipliers(constraints: Sequence[cp.Constraint], x: cp.Variable, value: Array, normal: Array) -> list[Array]:
    """Those for which the constraints' gradients at ``x = value`` add up to ``normal``.

    No entry of ``x`` may be held by two constraints at once, as in a box or a product of balls.
    """
    x.value = value
    found = []
    for constraint in constraints:
        gradients = constraint.expr.grad[x]
        gradients = scipy.sparse.csc_array(gradients if np.ndim(gradients) else [[gradients]])
        squares = gradients.power(2).sum(axis=0)
        along = gradients.T @ normal.ravel(order="F") / np.where(squares > 0, squares, 1)
        along = along.reshape(constraint.shape, order="F")
        found.append(along if isinstance(constraint, cp.constraints.Equality) else pos(along))
    return found
