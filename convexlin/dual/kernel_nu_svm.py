"""The dual of the ν-SVM under a kernel.

The dual in ``nu_svm.py`` meets the data only in ``‖Σ αᵢyᵢxᵢ‖²``. Replace each inner product in it by a kernel
``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``. With ``Qᵢⱼ = yᵢyⱼKᵢⱼ`` and ``p = s/Σs``:

    maximise    −½ αᵀQα
    subject to  0 ≤ αᵢ ≤ pᵢ                       the cap's multiplier is ξᵢ
                Σ αᵢyᵢ = 0                        multiplier b
                ν − Σ αᵢ = 0                      multiplier ρ

The way back: ``f(x) = Σ αᵢyᵢ k(xᵢ, x) + b``, where ``b`` and ``ρ`` are the multipliers above. They make
``yⱼf(xⱼ) = ρ`` at any sample with ``αⱼ`` strictly inside its bounds.
"""

import cvxpy as cp
import numpy as np

from convexlin.formulation.page import Page, balance, bias_from, pos
from convexlin.linalg import Array


def kernel_nu_svm(K: Array, y: Array, p: Array, nu: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    Q = np.outer(y, y) * K
    total = nu - cp.sum(alpha) == 0
    constraints = {"lower": alpha >= 0, "upper": alpha <= p, "total": total} | balance(intercept, y @ alpha)

    return Page(
        objective=cp.Maximize(-cp.quad_form(alpha, cp.psd_wrap(Q)) / 2),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (y * alpha.value, bias_from(constraints), alpha.value, total.dual_value),
        rest=lambda at: {"lower": pos(y * at.f - at.rho), "upper": pos(at.rho - y * at.f), "total": at.rho},
    )
