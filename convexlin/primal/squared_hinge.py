"""The soft-margin SVM with squared slacks.

    minimise    ½‖w‖² + C Σ sᵢξᵢ²
    subject to  yᵢ(xᵢᵀw + b) ≥ 1 − ξᵢ             multiplier αᵢ ≥ 0

``ξᵢ ≥ 0`` need not be said: a negative slack would tighten the constraint and still be charged for.

Stationarity in ``ξᵢ`` gives ``αᵢ = 2C·sᵢξᵢ``. A multiplier grows in proportion to the intrusion, without limit,
so the loss is smooth but minds outliers more than the hinge does.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias, pos
from convexlin.linalg import Array


def squared_hinge(X: Matrix, y: Array, s: Array, C: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    xi = cp.Variable(n, name="xi")

    margin = cp.multiply(y, X @ w + b) >= 1 - xi

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2 + C * s @ cp.square(xi)),
        variables={"w": w, "b": b, "xi": xi},
        constraints={"margin": margin},
        recover=lambda: (w.value, b.value, margin.dual_value),
        rest=lambda at: {"xi": pos(1 - y * at.f), "margin": at.alpha},
    )
