"""The dual of the one-class SVM under a kernel.

The dual in ``one_class.py`` meets the data only in ``‖Σ αᵢxᵢ‖²``. Replace each inner product in it by a kernel
``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``. With ``p = s/Σs``:

    maximise    −½ αᵀKα
    subject to  0 ≤ αᵢ ≤ pᵢ/ν                     the cap's multiplier is ξᵢ
                Σ αᵢ = 1                          multiplier b

A Gaussian kernel is positive everywhere, so its features never surround the origin. They also have one length, so
cutting them off with a hyperplane is enclosing them in a ball.

The way back: ``f(x) = Σ αᵢ k(xᵢ, x) + b``, where ``b`` is the multiplier above. A point is ordinary where this weighted
kernel density reaches the level ``−b``.
"""

import cvxpy as cp

from convexlin.formulation.page import Page, pos
from convexlin.linalg import Array


def kernel_one_class(K: Array, p: Array, nu: float) -> Page:
    alpha = cp.Variable(len(p), name="alpha")

    total = cp.sum(alpha) == 1

    return Page(
        objective=cp.Maximize(-cp.quad_form(alpha, cp.psd_wrap(K)) / 2),
        variables={"alpha": alpha},
        constraints={"lower": alpha >= 0, "upper": alpha <= p / nu, "total": total},
        recover=lambda: (alpha.value, total.dual_value, alpha.value),
        rest=lambda at: {"lower": pos(at.f), "upper": pos(-at.f), "total": at.b},
    )
