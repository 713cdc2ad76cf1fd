"""The soft-margin SVM: a wide margin, with a price on every sample that intrudes.

Let sample ``i`` fall short of the margin by a slack ``ξᵢ``, at the cost ``C·sᵢ`` for each unit:

    minimise    ½‖w‖² + C Σ sᵢξᵢ
    subject to  yᵢ(xᵢᵀw + b) ≥ 1 − ξᵢ             multiplier αᵢ ≥ 0
                ξᵢ ≥ 0                            multiplier μᵢ ≥ 0

The cheapest slack is ``ξᵢ = max(0, 1 − yᵢfᵢ)``, the hinge loss. It exceeds 1 just when the sample is misclassified,
so ``Σξᵢ`` bounds the number of errors. A small ``C`` buys a wide margin; a large one approaches the hard margin.

Stationarity in ``ξᵢ`` gives ``αᵢ + μᵢ = C·sᵢ``: no sample's multiplier exceeds what its slack would cost.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias, pos
from convexlin.linalg import Array


def soft_margin(X: Matrix, y: Array, s: Array, C: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    xi = cp.Variable(n, name="xi")

    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    slack = xi >= 0

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2 + C * s @ xi),
        variables={"w": w, "b": b, "xi": xi},
        constraints={"margin": margin, "slack": slack},
        recover=lambda: (w.value, b.value, margin.dual_value),
        rest=lambda at: {"xi": pos(1 - y * at.f), "margin": at.alpha, "slack": C * s - at.alpha},
    )
