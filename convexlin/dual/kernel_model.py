"""The dual of any loss under a kernel.

Under the ridge ``(λ/2)·‖w‖²``, the dual in ``model.py`` meets the data only in ``R*(Xᵀθ) = θᵀXXᵀθ/(2λ)``. Replace
each inner product by a kernel ``Kᵢⱼ = φ(xᵢ)ᵀφ(xⱼ)``, and it is the model on the features ``φ``:

    maximise    −Σ pᵢ ℓ*(yᵢ, gᵢ) − oᵀθ − θᵀKθ/(2λ)        where θ = −p∘g
    subject to  Σθᵢ = 0                                   multiplier b

Under softmax, each class has its own column of ``θ``, and its own term ``θᵀKθ``.

The way back: ``f(x) = Σ θᵢ k(xᵢ, x)/λ + b``, where ``b`` is the multiplier above.
"""

import cvxpy as cp

from convexlin.dual.model import risk, risk_at
from convexlin.formulation.page import Page, balance, bias_from
from convexlin.linalg import Array
from convexlin.losses import Loss


def kernel_model(K: Array, y: Array, p: Array, o: Array, loss: Loss, ridge: float, intercept: bool) -> Page:
    theta, cost, constraints = risk(y, p, o, loss)

    columns = [theta] if theta.ndim == 1 else [theta[:, k] for k in range(theta.shape[1])]
    squares = sum(cp.quad_form(column, cp.psd_wrap(K)) for column in columns)
    constraints |= balance(intercept, cp.sum(theta, axis=0))

    return Page(
        objective=cp.Maximize(-cost - squares / (2 * ridge)),
        variables={"theta": theta},
        constraints=constraints,
        recover=lambda: (theta.value / ridge, bias_from(constraints), theta.value),
        rest=lambda at: risk_at(at, y, p, loss),
    )
