"""The kernel SVM's dual.

The linear dual meets the data only in ``‖Σ αᵢyᵢxᵢ‖² = Σᵢⱼ αᵢαⱼ yᵢyⱼ xᵢᵀxⱼ``. Replace each inner product by a kernel
``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``, and it is the SVM on the features ``φ``, which are never computed. With ``Qᵢⱼ = yᵢyⱼKᵢⱼ``:

    maximise    Σ αᵢ − ½ αᵀQα
    subject to  0 ≤ αᵢ ≤ C·sᵢ
                Σ αᵢyᵢ = 0                        multiplier b

A hard margin has no cap on ``α``. Squared slacks have none either, and add ``1/(2C·sᵢ)`` to the diagonal of ``Q``.

The objective is concave only if ``K`` is positive semidefinite. That is checked before this page is built.

The way back: ``f(x) = Σ αᵢyᵢ k(xᵢ, x) + b``, where ``b`` is the multiplier above. It makes ``yⱼf(xⱼ) = 1`` at any
sample with ``αⱼ`` strictly inside its bounds; under squared slacks, ``1 − αⱼ/(2C·sⱼ)``.
"""

import cvxpy as cp
import numpy as np

from convexlin.formulation.page import Page, balance, bias_from, pos
from convexlin.linalg import Array


def kernel_svm(K: Array, y: Array, s: Array, C: float, slack: str, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    Q = np.outer(y, y) * K
    constraints = {"lower": alpha >= 0} | balance(intercept, y @ alpha)
    if slack == "hinge":
        constraints["upper"] = alpha <= C * s
    elif slack == "squared_hinge":
        Q += np.diag(1 / (2 * C * s))

    return Page(
        objective=cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(Q)) / 2),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (y * alpha.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(y * at.f - 1), "upper": pos(1 - y * at.f)},
    )
