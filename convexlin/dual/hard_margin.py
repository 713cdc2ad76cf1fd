"""The dual of the hard-margin SVM.

Price each constraint ``yᵢ(xᵢᵀw + b) ≥ 1`` by ``αᵢ ≥ 0``. The Lagrangian is

    ½‖w‖² + Σ αᵢ (1 − yᵢ(xᵢᵀw + b)).

Minimise it over each primal variable in turn:

    over w:   w = Σ αᵢyᵢxᵢ
    over b:   unbounded, unless Σ αᵢyᵢ = 0

    maximise    Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²
    subject to  α ≥ 0
                Σ αᵢyᵢ = 0                        multiplier b

Complementary slackness, ``αᵢ(yᵢfᵢ − 1) = 0``, confines ``α`` to samples on the margin: they alone make up ``w``.
If the classes overlap, some ``α ≠ 0`` gives ``w = 0``, and scaling it up makes the dual unbounded.

The way back: ``w = Σ αᵢyᵢxᵢ``, and ``b = yⱼ − xⱼᵀw`` at any support vector, which is also the multiplier above.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def hard_margin(X: Matrix, y: Array, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    w = X.T @ cp.multiply(y, alpha)
    constraints = {"lower": alpha >= 0} | balance(intercept, y @ alpha)

    return Page(
        objective=cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2),
        variables={"alpha": alpha, "w": w},
        constraints=constraints,
        recover=lambda: (w.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(y * at.f - 1)},
    )
