"""The dual of kernel ridge regression.

Under a ridge alone, the dual in ``least_squares.py`` meets the data only in ``R*(Xᵀθ) = θᵀXXᵀθ/(2·l2)``. Replace each
inner product by a kernel ``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``. With ``θ = 2p∘α`` and ``p = s/Σs``:

    maximise    Σ pᵢ (2αᵢyᵢ − αᵢ²)  −  θᵀKθ/(2·l2)
    subject to  Σθᵢ = 0                           multiplier b

There is no inequality, so the optimum solves a linear system. Write ``β = θ/l2``. The gradient vanishes when
``α = y − Kβ − b``, which makes ``α`` the residuals, and that is

    (K + diag(l2/(2p))) β + b = y,        Σβᵢ = 0.

The way back: ``f(x) = Σ βᵢ k(xᵢ, x) + b``, where ``b`` is the multiplier above.
"""

import cvxpy as cp

from convexlin.formulation.page import Page, balance, bias_from
from convexlin.linalg import Array


def kernel_ridge(K: Array, y: Array, p: Array, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(2 * p, alpha)

    cost = cp.quad_form(theta, cp.psd_wrap(K)) / (2 * l2)
    constraints = balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(y @ theta - p @ cp.square(alpha) - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (theta.value / l2, bias_from(constraints), alpha.value),
    )
