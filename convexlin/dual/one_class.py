"""The dual of the one-class SVM: the point of a reduced convex hull that is nearest to the origin.

Price ``xᵢᵀw + b ≥ −ξᵢ`` by ``αᵢ ≥ 0`` and ``ξᵢ ≥ 0`` by ``μᵢ ≥ 0``. With ``p = s/Σs``, the Lagrangian is

    ½‖w‖² + b + (1/ν) Σ pᵢξᵢ − Σ αᵢ (xᵢᵀw + b + ξᵢ) − Σ μᵢξᵢ.

Minimise it over each primal variable in turn:

    over w:   w = Σ αᵢxᵢ
    over b:   unbounded, unless Σ αᵢ = 1
    over ξ:   unbounded, unless αᵢ + μᵢ = pᵢ/ν, which caps αᵢ

    maximise    −½‖Σ αᵢxᵢ‖²
    subject to  0 ≤ αᵢ ≤ pᵢ/ν                     the cap's multiplier is ξᵢ
                Σ αᵢ = 1                          multiplier b

So ``w`` is the shortest average of the samples in which none counts for more than its cap. If the data surround the
origin, that is ``w = 0``, and the model says nothing; ``kernel_one_class.py`` is the remedy.

An outlier has ``αᵢ = pᵢ/ν``, and a sample strictly inside has ``αᵢ = 0``. With ``Σαᵢ = 1``, the outliers hold at most
the share ``ν`` of the weight, and the support vectors at least that share.

The way back: ``w = Σ αᵢxᵢ``, and ``b = −xⱼᵀw`` at any sample with ``αⱼ`` strictly inside its bounds. The multiplier
above is a valid ``b`` even if there is none.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, pos
from convexlin.linalg import Array


def one_class(X: Matrix, p: Array, nu: float) -> Page:
    alpha = cp.Variable(len(p), name="alpha")

    w = X.T @ alpha
    total = cp.sum(alpha) == 1

    return Page(
        objective=cp.Maximize(-cp.sum_squares(w) / 2),
        variables={"alpha": alpha, "w": w},
        constraints={"lower": alpha >= 0, "upper": alpha <= p / nu, "total": total},
        recover=lambda: (w.value, total.dual_value, alpha.value),
        rest=lambda at: {"lower": pos(at.f), "upper": pos(-at.f), "total": at.b},
    )
