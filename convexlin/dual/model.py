"""The dual of any convex loss with any penalty: Fenchel's.

Price ``f = Xw + b + o`` by ``θ``, the side constraints ``Gw + Hb ≤ h`` by ``μ ≥ 0``, and the bounds by ``ν⁺, ν⁻ ≥ 0``.
With ``p = s/Σs`` and ``R(w) = N(w) + ½ Σ λⱼwⱼ²``, the Lagrangian is

    Σ pᵢ ℓ(yᵢ, fᵢ) + R(w) + θᵀ(f − Xw − b − o) + μᵀ(Gw + Hb − h) + ν⁺ᵀ(w − upper) + ν⁻ᵀ(lower − w).

The most that ``g·x − φ(x)`` can be is the conjugate ``φ*(g)``. So minimise over each primal variable in turn:

    over f:   leaves −Σ pᵢ ℓ*(yᵢ, gᵢ)             where gᵢ = −θᵢ/pᵢ is the loss's slope at fᵢ
    over w:   leaves −R*(v)                       where v = Xᵀθ − Gᵀμ − ν⁺ + ν⁻
    over b:   unbounded, unless Σθᵢ = Hᵀμ

The conjugate of a sum splits ``v`` between the terms as cheaply as it can. The norm takes any ``u`` in its dual ball
for free, and the ridge takes the rest, ``√λ∘z``, at the cost ``½‖z‖²``:

    maximise    −Σ pᵢ ℓ*(yᵢ, gᵢ) − oᵀθ − ½‖z‖² − hᵀμ − upperᵀν⁺ + lowerᵀν⁻
    subject to  v = u + √λ∘z                      multiplier w
                Σθᵢ = Hᵀμ                         multiplier b
                u in the dual ball of N
                μ, ν⁺, ν⁻ ≥ 0                     but an equality's μ has either sign

``ℓ*`` is finite only at slopes that the loss has, which confines ``θ``: to a box for the hinge or a quantile, and to
probabilities for a likelihood. A column with no penalty has ``uⱼ = λⱼ = 0``, and so asks for ``vⱼ = 0``. A bound at
infinity has no price.

The way back: ``w`` and ``b`` are the multipliers above, since the dual of the dual is the primal.

Under softmax, ``g``, ``θ``, ``v``, ``w`` and ``b`` have a column for each class.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.formulation.page import (
    Answer,
    Bound,
    Matrix,
    Page,
    Side,
    Values,
    balance,
    bias_from,
    multipliers,
    numbered,
    pos,
)
from convexlin.linalg import Array, by_row
from convexlin.losses import Loss
from convexlin.penalties import Penalty


def risk(y: Array, p: Array, o: Array, loss: Loss) -> tuple[cp.Expression, cp.Expression, dict[str, cp.Constraint]]:
    """``θ``, the samples' cost ``Σ pᵢ ℓ*(yᵢ, gᵢ) + oᵀθ``, and the constraints under which that holds."""
    g = cp.Variable(o.shape, name="g")
    theta = cp.multiply(-by_row(p, o), g)

    conjugates, domain = loss.dual_form(y, g)
    cost = p @ conjugates + cp.sum(cp.multiply(o, theta))
    return theta, cost, numbered("loss", domain)


def risk_at(at: Answer, y: Array, p: Array, loss: Loss) -> Values:
    """The variables and multipliers of ``risk``, at the optimum."""
    g = loss.clip(y, -at.theta / by_row(p, at.theta))
    variables, prices = loss.dual_form_at(y, at.f, g)
    return {"g": g} | variables | numbered("loss", [p * price for price in prices])


def model(
    X: Matrix, y: Array, p: Array, o: Array, loss: Loss, N: Penalty, ridge: Any,
    bounds: list[Bound], side: Side | None, intercept: bool,
) -> Page:  # fmt: skip
    theta, cost, constraints = risk(y, p, o, loss)
    variables = {"theta": theta}
    v = X.T @ theta
    total = cp.sum(theta, axis=0)

    if side is not None:
        mu = variables["mu"] = cp.Variable(len(side.h), name="mu")
        v -= cp.reshape(side.G.T @ mu, v.shape, order="C")
        total -= cp.reshape(side.H.T @ mu, total.shape, order="C")
        cost += side.h @ mu
        if not side.equal.all():
            constraints["side_prices"] = mu[~side.equal] >= 0

    for name, sign, pick, level in bounds:
        nu = cp.Variable(level.shape, name=f"nu_{name}", nonneg=True)
        v -= sign * (pick.T @ nu)
        cost += sign * cp.sum(cp.multiply(level, nu))

    if N.has_norm:
        u = cp.Variable(v.shape, name="u")
        v -= u
        ball = N.dual_form(u)
        constraints |= numbered("ball", ball)

    if np.any(ridge):
        z = cp.Variable(v.shape, name="z")
        v -= cp.multiply(np.sqrt(ridge), z)
        cost += cp.sum_squares(z) / 2

    constraints |= {"stationarity": v == 0} | balance(intercept, total)

    def rest(at: Answer) -> Values:
        values = risk_at(at, y, p, loss) | {"z": np.sqrt(ridge) * at.w}
        v = X.T @ at.theta - (at.nu if bounds else 0)
        values |= {f"nu_{name}": pos(sign * (pick @ at.nu)) for name, sign, pick, _ in bounds}
        if side is not None:
            v -= (side.G.T @ at.mu).reshape(v.shape)
            values["side_prices"] = pos(side.h - side.G @ at.w.ravel() - side.H @ np.ravel(at.b))[~side.equal]
        if N.has_norm:
            values["u"] = N.project(v)
            values |= numbered("ball", multipliers(ball, u, values["u"], normal=at.w))
        return values

    return Page(
        objective=cp.Maximize(-cost),
        variables=variables,
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), theta.value),
        rest=rest,
    )
