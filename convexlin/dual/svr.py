"""The dual of support vector regression.

Price the tube's upper side by ``α⁺ᵢ ≥ 0`` and its lower by ``α⁻ᵢ ≥ 0``. With ``fᵢ = xᵢᵀw + b``, the Lagrangian is

    ½‖w‖² + C Σ sᵢ(ξ⁺ᵢ + ξ⁻ᵢ) + Σ α⁺ᵢ (yᵢ − fᵢ − ε − ξ⁺ᵢ) + Σ α⁻ᵢ (fᵢ − yᵢ − ε − ξ⁻ᵢ).

Write ``α = α⁺ − α⁻``, and minimise over each primal variable in turn:

    over w:       w = Σ αᵢxᵢ
    over b:       unbounded, unless Σ αᵢ = 0
    over ξ ≥ 0:   unbounded, unless α⁺ᵢ ≤ C·sᵢ and α⁻ᵢ ≤ C·sᵢ

The pair now appears apart only in the cost ``ε(α⁺ᵢ + α⁻ᵢ)``, whose least is ``ε|αᵢ|``:

    maximise    yᵀα − ε‖α‖₁ − ½‖Σ αᵢxᵢ‖²
    subject to  −C·sᵢ ≤ αᵢ ≤ C·sᵢ                 multipliers ξ⁻ᵢ and ξ⁺ᵢ
                Σ αᵢ = 0                          multiplier b

The tube has become a lasso penalty on ``α``, which is why few samples are support vectors:

    αᵢ = 0              |yᵢ − fᵢ| ≤ ε     in the tube
    0 < |αᵢ| < C·sᵢ     |yᵢ − fᵢ| = ε     on its edge
    |αᵢ| = C·sᵢ         |yᵢ − fᵢ| ≥ ε     on its edge or outside

The way back: ``w = Σ αᵢxᵢ``, and ``b = yⱼ − xⱼᵀw − ε·sign(αⱼ)`` at any sample of the middle kind. The multiplier above
is a valid ``b`` even if there is none.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def svr(X: Matrix, y: Array, s: Array, C: float, epsilon: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    w = X.T @ alpha
    constraints = {"lower": alpha >= -C * s, "upper": alpha <= C * s} | balance(intercept, cp.sum(alpha))

    return Page(
        objective=cp.Maximize(y @ alpha - epsilon * cp.norm1(alpha) - cp.sum_squares(w) / 2),
        variables={"alpha": alpha, "w": w},
        constraints=constraints,
        recover=lambda: (w.value, bias_from(constraints), alpha.value),
        rest=lambda at: {"lower": pos(at.f - y - epsilon), "upper": pos(y - at.f - epsilon)},
    )
