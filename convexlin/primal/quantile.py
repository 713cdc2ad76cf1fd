"""Quantile regression: a fit with the share ``q`` of the weight below it.

Split each residual into the part ``r⁺`` by which the target lies above the fit, and the part ``r⁻`` by which it lies
below. Charge ``q`` for each unit of the first and ``1 − q`` for the second:

    minimise    Σ pᵢ ( q·r⁺ᵢ + (1 − q)·r⁻ᵢ )  +  R(w)
    subject to  y − Xw − b = r⁺ − r⁻              multiplier θ
                r⁺ ≥ 0,  r⁻ ≥ 0                   multipliers μ⁺, μ⁻ ≥ 0

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``. Without a ridge this is a linear
program. Raising the fit gains ``q`` on the weight above it and loses ``1 − q`` on the weight below, and the two balance
at the quantile. How far a target lies from the fit does not matter, so no outlier in ``y`` can drag it.

Stationarity in ``r⁺`` and ``r⁻`` gives ``μ⁺ = p∘(q − α)`` and ``μ⁻ = p∘(1 − q + α)``, where ``α = θ/p`` is the dual
variable.
"""

import cvxpy as cp

from convexlin.formulation.page import Answer, Matrix, Page, Values, bias, pos
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def quantile(X: Matrix, y: Array, p: Array, q: float, l1: float, l2: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    r_plus = cp.Variable(n, name="r_plus")
    r_minus = cp.Variable(n, name="r_minus")

    residual = y - X @ w - b == r_plus - r_minus

    def rest(at: Answer) -> Values:
        parts = {"r_plus": pos(y - at.f), "r_minus": pos(at.f - y)}
        return parts | {"residual": at.theta, "plus": p * (q - at.alpha), "minus": p * (1 - q + at.alpha)}

    return Page(
        objective=cp.Minimize(p @ (q * r_plus + (1 - q) * r_minus) + penalty(w, l1, l2)),
        variables={"w": w, "b": b, "r_plus": r_plus, "r_minus": r_minus},
        constraints={"residual": residual, "plus": r_plus >= 0, "minus": r_minus >= 0},
        recover=lambda: (w.value, b.value, residual.dual_value / p),
        rest=rest,
    )
