"""The one-class SVM: a half-space that holds most of the data, as far from the origin as it can be.

There are no labels. Call a point ordinary if ``xᵀw + b ≥ 0``. That half-space lies at the distance ``−b/‖w‖`` from the
origin, so push it out by lowering ``b`` and shortening ``w``, and charge for each sample that it leaves behind:

    minimise    ½‖w‖² + b + (1/ν) Σ pᵢξᵢ
    subject to  xᵢᵀw + b ≥ −ξᵢ                    multiplier αᵢ ≥ 0
                ξᵢ ≥ 0                            multiplier μᵢ ≥ 0

Here ``p = s/Σs`` is each sample's share of the weight. Many books write ``ρ`` for ``−b``.

Lowering ``b`` gains 1, and loses ``1/ν`` times the weight of the samples outside. So it falls until that weight
reaches ``ν``: the share of the data that may be called outliers.

Stationarity in ``ξᵢ`` gives ``αᵢ + μᵢ = pᵢ/ν``, and in ``b`` it gives ``Σαᵢ = 1``.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, pos
from convexlin.linalg import Array


def one_class(X: Matrix, p: Array, nu: float) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = cp.Variable(name="b")
    xi = cp.Variable(n, name="xi")

    margin = X @ w + b >= -xi
    slack = xi >= 0

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2 + b + p @ xi / nu),
        variables={"w": w, "b": b, "xi": xi},
        constraints={"margin": margin, "slack": slack},
        recover=lambda: (w.value, b.value, margin.dual_value),
        rest=lambda at: {"xi": pos(-at.f), "margin": at.alpha, "slack": p / nu - at.alpha},
    )
