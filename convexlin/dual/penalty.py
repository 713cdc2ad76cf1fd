"""What the penalty becomes in a dual.

Minimising a Lagrangian over ``w`` leaves ``−R*(v)``, where ``v = Xᵀθ`` and

    R*(v) = max over w of  vᵀw − R(w),        R(w) = l1·‖w‖₁ + (l2/2)·‖w‖².

The maximum is where ``v`` is a subgradient of ``R``, that is, ``v = u + l2·z`` with ``|u| ≤ l1`` and ``z = w``.
The part ``u`` is free of charge and the rest costs ``(l2/2)·‖z‖²``:

    no penalty    v = 0
    lasso         |v| ≤ l1
    ridge         any v, at the cost ‖v‖²/(2·l2)
    elastic net   any v, at that cost for its part beyond ±l1

The multiplier of the equation for ``v`` is ``w``. Those of the bounds ``u ≤ l1`` and ``u ≥ −l1`` are never negative:
they are the positive and the negative part of ``w``.
"""

import cvxpy as cp

from convexlin.formulation.page import Values, pos
from convexlin.linalg import Array


def conjugate(v: cp.Expression, l1: float, l2: float) -> tuple[cp.Expression, dict[str, cp.Constraint]]:
    """``R*(v)`` and the constraints under which it holds. The multiplier of ``stationarity`` is ``w``."""
    u = cp.Variable(v.shape, name="u") if l1 else 0
    z = cp.Variable(v.shape, name="z") if l2 else 0

    constraints = {"stationarity": v - u - l2 * z == 0}
    if l1:
        constraints |= {"l1_upper": u <= l1, "l1_lower": u >= -l1}
    return (l2 / 2 * cp.sum_squares(z) if l2 else 0), constraints


def split(v: Array, w: Array, l1: float) -> Values:
    """The variables and multipliers above, at the optimum."""
    return {"u": v.clip(-l1, l1), "z": w, "l1_upper": pos(w), "l1_lower": pos(-w)}
