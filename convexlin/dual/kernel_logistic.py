"""The dual of kernel logistic regression.

Under a ridge alone, the dual in ``logistic.py`` meets the data only in ``R*(Xᵀθ) = θᵀXXᵀθ/(2·l2)``. Replace each inner
product by a kernel ``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``. With ``θ = p∘y∘α``, ``p = s/Σs`` and ``H`` the entropy of a coin:

    maximise    Σ pᵢ H(αᵢ)  −  θᵀKθ/(2·l2)
    subject to  Σθᵢ = 0                           multiplier b

This is the kernel SVM's dual with ``H(αᵢ)`` in the place of ``αᵢ``. The domain of ``H`` does the work of the box, and
its infinite slope at both ends keeps every ``αᵢ`` strictly between 0 and 1.

The way back: ``f(x) = Σ θᵢ k(xᵢ, x)/l2 + b``, where ``b`` is the multiplier above. It makes
``yⱼf(xⱼ) = log((1 − αⱼ)/αⱼ)`` at every sample.
"""

import cvxpy as cp

from convexlin.formulation.page import Page, balance, bias_from
from convexlin.linalg import Array


def kernel_logistic(K: Array, y: Array, p: Array, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(p * y, alpha)

    entropy = cp.entr(alpha) + cp.entr(1 - alpha)
    cost = cp.quad_form(theta, cp.psd_wrap(K)) / (2 * l2)
    constraints = balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(p @ entropy - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (theta.value / l2, bias_from(constraints), alpha.value),
    )
