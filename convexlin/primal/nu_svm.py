"""The ν-SVM: a soft margin whose level is a variable.

The soft margin fixes the margin at 1 and asks for a price ``C``, which has no natural scale. Let the margin be ``ρ``
instead, and reward each unit of it with ``ν``:

    minimise    ½‖w‖² − νρ + Σ pᵢξᵢ
    subject to  yᵢ(xᵢᵀw + b) ≥ ρ − ξᵢ             multiplier αᵢ ≥ 0
                ξᵢ ≥ 0                            multiplier μᵢ ≥ 0

Here ``p = s/Σs`` is each sample's share of the weight. Raising ``ρ`` gains ``ν``, and loses the weight of the samples
that fall short of it. So it rises until that weight reaches ``ν``, which thereby has a meaning: the share of the
samples that may lie inside the margin.

``ρ ≥ 0`` need not be said: below 0, the objective cannot beat the 0 of ``w = b = ρ = 0``. If ``ρ > 0``, then ``w/ρ``
and ``b/ρ`` solve ``soft_margin.py`` for ``C = 1/(ρ·Σs)``.

Stationarity in ``ξᵢ`` gives ``αᵢ + μᵢ = pᵢ``, and in ``ρ`` it gives ``Σαᵢ = ν``.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias, pos
from convexlin.linalg import Array


def nu_svm(X: Matrix, y: Array, p: Array, nu: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    rho = cp.Variable(name="rho")
    xi = cp.Variable(n, name="xi")

    margin = cp.multiply(y, X @ w + b) >= rho - xi
    slack = xi >= 0

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2 - nu * rho + p @ xi),
        variables={"w": w, "b": b, "rho": rho, "xi": xi},
        constraints={"margin": margin, "slack": slack},
        recover=lambda: (w.value, b.value, margin.dual_value, rho.value),
        rest=lambda at: {"xi": pos(at.rho - y * at.f), "margin": at.alpha, "slack": p - at.alpha},
    )
