"""The dual of the soft-margin SVM.

Price the margin constraints by ``αᵢ ≥ 0`` and ``ξᵢ ≥ 0`` by ``μᵢ ≥ 0``. The Lagrangian is

    ½‖w‖² + C Σ sᵢξᵢ + Σ αᵢ (1 − ξᵢ − yᵢ(xᵢᵀw + b)) − Σ μᵢξᵢ.

Minimise it over each primal variable in turn:

    over w:   w = Σ αᵢyᵢxᵢ
    over b:   unbounded, unless Σ αᵢyᵢ = 0
    over ξ:   unbounded, unless αᵢ + μᵢ = C·sᵢ, which caps αᵢ

    maximise    Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²
    subject to  0 ≤ αᵢ ≤ C·sᵢ                     the cap's multiplier is ξᵢ
                Σ αᵢyᵢ = 0                        multiplier b

Complementary slackness sorts the samples into three kinds:

    αᵢ = 0           yᵢfᵢ ≥ 1     on or beyond the margin
    0 < αᵢ < C·sᵢ    yᵢfᵢ = 1     on the margin
    αᵢ = C·sᵢ        yᵢfᵢ ≤ 1     on or inside it

The way back: ``w = Σ αᵢyᵢxᵢ``, and ``b = yⱼ − xⱼᵀw`` at any sample of the middle kind. If there is none, the other
two kinds only bound ``b``, and a whole interval can be optimal. The multiplier above is always a valid ``b``.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def soft_margin(X: Matrix, y: Array, s: Array, C: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    w = X.T @ cp.multiply(y, alpha)
    constraints = {"lower": alpha >= 0, "upper": alpha <= C * s} | balance(intercept, y @ alpha)

    return Page(
        objective=cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2),
        variables={"alpha": alpha, "w": w},
        constraints=constraints,
        recover=lambda: (w.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(y * at.f - 1), "upper": pos(1 - y * at.f)},
    )
