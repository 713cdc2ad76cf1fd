"""The dual of the ν-SVM: the nearest points of two reduced convex hulls.

Price the margin constraints by ``αᵢ ≥ 0`` and ``ξᵢ ≥ 0`` by ``μᵢ ≥ 0``. With ``p = s/Σs``, the Lagrangian is

    ½‖w‖² − νρ + Σ pᵢξᵢ + Σ αᵢ (ρ − ξᵢ − yᵢ(xᵢᵀw + b)) − Σ μᵢξᵢ.

Minimise it over each primal variable in turn:

    over w:   w = Σ αᵢyᵢxᵢ
    over b:   unbounded, unless Σ αᵢyᵢ = 0
    over ρ:   unbounded, unless Σ αᵢ = ν
    over ξ:   unbounded, unless αᵢ + μᵢ = pᵢ, which caps αᵢ

    maximise    −½‖Σ αᵢyᵢxᵢ‖²
    subject to  0 ≤ αᵢ ≤ pᵢ                       the cap's multiplier is ξᵢ
                Σ αᵢyᵢ = 0                        multiplier b
                ν − Σ αᵢ = 0                      multiplier ρ

Each class holds ``ν/2`` of ``α``, so ``w`` is ``ν/2`` times the difference between an average of one class and an
average of the other, in which no sample counts for more than its cap. So no class's share may be less than ``ν/2``.

A sample inside the margin has ``αᵢ = pᵢ``, and one beyond it has ``αᵢ = 0``. With ``Σαᵢ = ν``, at most the share ``ν``
of the weight lies inside the margin, and the support vectors hold at least that share.

The way back: ``w = Σ αᵢyᵢxᵢ``. A sample with ``0 < αᵢ < pᵢ`` has ``xᵢᵀw + b = yᵢρ``, so one from each class fixes ``b``
and ``ρ``. The multipliers above are valid even if there is no such pair.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def nu_svm(X: Matrix, y: Array, p: Array, nu: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    w = X.T @ cp.multiply(y, alpha)
    total = nu - cp.sum(alpha) == 0
    constraints = {"lower": alpha >= 0, "upper": alpha <= p, "total": total} | balance(intercept, y @ alpha)

    return Page(
        objective=cp.Maximize(-cp.sum_squares(w) / 2),
        variables={"alpha": alpha, "w": w},
        constraints=constraints,
        recover=lambda: (w.value, bias_from(constraints), alpha.value, total.dual_value),
        rest=lambda at: {"lower": pos(y * at.f - at.rho), "upper": pos(at.rho - y * at.f), "total": at.rho},
    )
