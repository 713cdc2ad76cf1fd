"""The dual of Huber regression: that of least squares, in a box.

Price ``y − Xw − b = r + e`` by ``θ = 2p∘α``, where ``p = s/Σs``. The Lagrangian is

    Σ pᵢ ( rᵢ² + 2δ·|eᵢ| ) + R(w) + θᵀ(y − Xw − b − r − e).

Minimise it over each primal variable in turn:

    over r:   r = α, which leaves  Σ pᵢ (2αᵢyᵢ − αᵢ²)
    over e:   unbounded, unless |αᵢ| ≤ δ
    over w:   leaves −R*(Xᵀθ)                     (``penalty.py``)
    over b:   unbounded, unless Σθᵢ = 0

    maximise    Σ pᵢ (2αᵢyᵢ − αᵢ²)  −  R*(Xᵀθ)
    subject to  −δ ≤ αᵢ ≤ δ                       multipliers 2pᵢ times the negative and positive part of eᵢ
                Σθᵢ = 0                           multiplier b

The box is what makes the fit robust: however far a target lies, its sample weighs no more in ``Xᵀθ`` than one at the
distance ``δ``.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of ``Σθᵢ = 0``.
"""

import cvxpy as cp

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Answer, Matrix, Page, Values, balance, bias_from, pos
from convexlin.linalg import Array


def huber(X: Matrix, y: Array, p: Array, delta: float, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(2 * p, alpha)

    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= {"lower": alpha >= -delta, "upper": alpha <= delta} | balance(intercept, cp.sum(theta))

    def rest(at: Answer) -> Values:
        box = {"lower": 2 * p * pos(at.f - y - delta), "upper": 2 * p * pos(y - at.f - delta)}
        return box | split(X.T @ at.theta, at.w, l1)

    return Page(
        objective=cp.Maximize(y @ theta - p @ cp.square(alpha) - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=rest,
    )
