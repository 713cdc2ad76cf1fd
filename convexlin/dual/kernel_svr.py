"""The dual of support vector regression under a kernel.

The dual in ``svr.py`` meets the data only in ``‖Σ αᵢxᵢ‖² = Σᵢⱼ αᵢαⱼ xᵢᵀxⱼ``. Replace each inner product by a kernel
``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``:

    maximise    yᵀα − ε‖α‖₁ − ½ αᵀKα
    subject to  −C·sᵢ ≤ αᵢ ≤ C·sᵢ                 multipliers ξ⁻ᵢ and ξ⁺ᵢ
                Σ αᵢ = 0                          multiplier b

The way back: ``f(x) = Σ αᵢ k(xᵢ, x) + b``, where ``b`` is the multiplier above. It puts every sample with
``0 < |αⱼ| < C·sⱼ`` on the tube's edge. Those strictly inside the tube have ``αⱼ = 0``, and drop out of the sum.
"""

import cvxpy as cp

from convexlin.formulation.page import Page, balance, bias_from, pos
from convexlin.linalg import Array


def kernel_svr(K: Array, y: Array, s: Array, C: float, epsilon: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    constraints = {"lower": alpha >= -C * s, "upper": alpha <= C * s} | balance(intercept, cp.sum(alpha))

    return Page(
        objective=cp.Maximize(y @ alpha - epsilon * cp.norm1(alpha) - cp.quad_form(alpha, cp.psd_wrap(K)) / 2),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (alpha.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(at.f - y - epsilon), "upper": pos(y - at.f - epsilon)},
    )
