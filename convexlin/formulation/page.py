"""What a page of ``primal/`` or ``dual/`` returns, and the idioms that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.linalg import Array
from convexlin.model.bounds import Bounds

#: A dense array or a SciPy sparse matrix.
Matrix = Any


@dataclass(frozen=True)
class Page:
    """A CVXPY problem with named parts.

    Once it is solved, ``recover()`` gives ``w``, ``b`` and the dual variable, or ``None`` if the answer is that
    there are none. That is a named model's ``alpha``, and ``θ`` on the general pages.
    Under a kernel, ``w`` is given by its coefficients over the samples.
    """

    objective: cp.Minimize | cp.Maximize
    variables: dict[str, cp.Expression]
    constraints: dict[str, cp.Constraint]
    recover: Callable[[], tuple[Array, Any, Array] | None]


class Side(NamedTuple):
    """``Gw + Hb ≤ h``, with equality in the rows marked ``equal``. A matrix ``w`` is read row by row.

    ``price_scale`` takes the multipliers to the user's units.
    """

    G: Array
    H: Array
    h: Array
    equal: Array
    price_scale: Array


def limited(bounds: Bounds | None, shape: tuple[int, ...]) -> Iterator[tuple[str, int, Matrix, Array]]:
    """The finite bounds on a ``w`` of this shape, as ``sign·(pick @ w) ≤ sign·level``, each side with its name."""
    if bounds is None:
        return
    for name, sign, level in (("lower", -1, bounds.lower), ("upper", 1, bounds.upper)):
        finite = np.flatnonzero(np.isfinite(level))
        if len(finite):
            shrink = 1 / np.maximum(np.abs(level), 1)  # a distant bound would swamp the other costs of a dual
            pick = scipy.sparse.diags_array(shrink.ravel(), format="csr")[finite]
            yield name, sign, pick, np.broadcast_to(level, shape)[finite] * shrink[finite]


def bias(intercept: bool, shape: tuple[int, ...] = ()) -> cp.Expression:
    """The variable ``b``, or 0 in a model without an intercept."""
    return cp.Variable(shape, name="b") if intercept else cp.Constant(0.0)


def balance(intercept: bool, total: cp.Expression) -> dict[str, cp.Constraint]:
    """The dual constraint ``total = 0`` that a free ``b`` imposes."""
    return {"balance": total == 0} if intercept else {}


def bias_from(constraints: dict[str, cp.Constraint]) -> Any:
    """``b`` is the multiplier of the balance constraint: the dual of the dual is the primal."""
    return constraints["balance"].dual_value if "balance" in constraints else 0.0
