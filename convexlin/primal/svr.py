"""Support vector regression: the flattest function that passes within ``ε`` of the targets, or pays for the rest.

Lay a tube of half-width ``ε`` around the fit ``fᵢ = xᵢᵀw + b``. Let target ``i`` stand above it by a slack ``ξ⁺ᵢ``, or
below it by ``ξ⁻ᵢ``, at the cost ``C·sᵢ`` for each unit:

    minimise    ½‖w‖² + C Σ sᵢ(ξ⁺ᵢ + ξ⁻ᵢ)
    subject to  yᵢ − fᵢ ≤ ε + ξ⁺ᵢ                 multiplier α⁺ᵢ ≥ 0
                fᵢ − yᵢ ≤ ε + ξ⁻ᵢ                 multiplier α⁻ᵢ ≥ 0
                ξ⁺ᵢ ≥ 0,  ξ⁻ᵢ ≥ 0                 multipliers μ⁺ᵢ, μ⁻ᵢ ≥ 0

The cheapest slacks add up to ``max(0, |yᵢ − fᵢ| − ε)``. A sample inside the tube costs nothing and has no say in the
fit, so a wider tube leaves fewer support vectors.

Stationarity in the slacks gives ``α⁺ᵢ + μ⁺ᵢ = α⁻ᵢ + μ⁻ᵢ = C·sᵢ``. A target cannot press on both sides of the tube, so
one signed number holds both multipliers: the dual variable ``α = α⁺ − α⁻``.
"""

import cvxpy as cp

from convexlin.formulation.page import Answer, Matrix, Page, Values, bias, pos
from convexlin.linalg import Array


def svr(X: Matrix, y: Array, s: Array, C: float, epsilon: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    xi_plus = cp.Variable(n, name="xi_plus")
    xi_minus = cp.Variable(n, name="xi_minus")

    f = X @ w + b
    above = y - f <= epsilon + xi_plus
    below = f - y <= epsilon + xi_minus

    def rest(at: Answer) -> Values:
        slacks = {"xi_plus": pos(y - at.f - epsilon), "xi_minus": pos(at.f - y - epsilon)}
        tube = {"above": pos(at.alpha), "below": pos(-at.alpha)}
        return slacks | tube | {"slack_plus": C * s - tube["above"], "slack_minus": C * s - tube["below"]}

    return Page(
        objective=cp.Minimize(cp.sum_squares(w) / 2 + C * s @ (xi_plus + xi_minus)),
        variables={"w": w, "b": b, "xi_plus": xi_plus, "xi_minus": xi_minus},
        constraints={"above": above, "below": below, "slack_plus": xi_plus >= 0, "slack_minus": xi_minus >= 0},
        recover=lambda: (w.value, b.value, above.dual_value - below.dual_value),
        rest=rest,
    )
