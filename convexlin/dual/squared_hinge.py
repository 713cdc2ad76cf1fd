"""The dual of the soft-margin SVM with squared slacks.

Price the margin constraints by ``αᵢ ≥ 0``. The Lagrangian is

    ½‖w‖² + C Σ sᵢξᵢ² + Σ αᵢ (1 − ξᵢ − yᵢ(xᵢᵀw + b)).

Minimise it over each primal variable in turn:

    over w:   w = Σ αᵢyᵢxᵢ
    over b:   unbounded, unless Σ αᵢyᵢ = 0
    over ξ:   ξᵢ = αᵢ/(2C·sᵢ), which leaves −αᵢ²/(4C·sᵢ)

    maximise    Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖² − Σ αᵢ²/(4C·sᵢ)
    subject to  α ≥ 0
                Σ αᵢyᵢ = 0                        multiplier b

The hinge's cap on ``α`` has become a quadratic cost, which makes the dual strictly concave and ``α`` unique.

The way back: ``w = Σ αᵢyᵢxᵢ``, and ``b = yⱼ(1 − ξⱼ) − xⱼᵀw`` at any support vector, which is the multiplier above.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def squared_hinge(X: Matrix, y: Array, s: Array, C: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    w = X.T @ cp.multiply(y, alpha)
    slack_cost = 1 / (4 * C * s) @ cp.square(alpha)
    constraints = {"lower": alpha >= 0} | balance(intercept, y @ alpha)

    return Page(
        objective=cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2 - slack_cost),
        variables={"alpha": alpha, "w": w},
        constraints=constraints,
        recover=lambda: (w.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(y * at.f - 1)},
    )
