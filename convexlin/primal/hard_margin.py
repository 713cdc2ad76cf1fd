"""The hard-margin SVM: the separating hyperplane with the widest margin.

A sample lies at the distance ``yᵢ(xᵢᵀw + b)/‖w‖`` from the hyperplane. Scale ``w`` and ``b`` so that the nearest
samples have ``yᵢ(xᵢᵀw + b) = 1``. The empty band between the classes is then ``2/‖w‖`` wide, and widening it means
shortening ``w``:

    minimise    ½‖w‖²
    subject to  yᵢ(xᵢᵀw + b) ≥ 1                  multiplier αᵢ ≥ 0

``αᵢ`` is 0 unless sample ``i`` touches the band's edge; those with ``αᵢ > 0`` are the support vectors. If the sample
were let into the band, the objective would fall at the rate ``αᵢ``; where ``αᵢ`` is not unique, at its least value.

If the classes overlap, no point is feasible. ``soft_margin.py`` puts a price on that instead.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias
from convexlin.linalg import Array


def hard_margin(X: Matrix, y: Array, intercept: bool) -> Page:
    w = cp.Variable(X.shape[1], name="w")
    b = bias(intercept)

    margin = cp.multiply(y, X @ w + b) >= 1

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2),
        variables={"w": w, "b": b},
        constraints={"margin": margin},
        recover=lambda: (w.value, b.value, margin.dual_value),
        rest=lambda at: {"margin": at.alpha},
    )
