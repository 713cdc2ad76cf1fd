"""The dual of least squares.

Price the constraint ``y − Xw − b = r`` by ``θ = 2p∘α``, where ``p = s/Σs``. The Lagrangian is

    Σ pᵢ rᵢ² + R(w) + θᵀ(y − Xw − b − r).

Minimise it over each primal variable in turn:

    over r:   r = α, which leaves  Σ pᵢ (2αᵢyᵢ − αᵢ²)
    over w:   leaves −R*(Xᵀθ)                     (``penalty.py``)
    over b:   unbounded, unless Σθᵢ = 0

    maximise    Σ pᵢ (2αᵢyᵢ − αᵢ²)  −  R*(Xᵀθ)
    subject to  Σθᵢ = 0                           multiplier b

Without a penalty ``R*`` demands ``Xᵀθ = 0``. The objective is a constant less ``Σ pᵢ (yᵢ − αᵢ)²``, so the dual
projects ``y`` onto what is orthogonal to the columns, where the primal projects it onto the columns.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of ``Σθᵢ = 0``.
"""

import cvxpy as cp

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Matrix, Page, balance, bias_from
from convexlin.linalg import Array


def least_squares(X: Matrix, y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(2 * p, alpha)

    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(y @ theta - p @ cp.square(alpha) - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=lambda at: split(X.T @ at.theta, at.w, l1),
    )
