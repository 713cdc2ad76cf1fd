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

from convexlin.formulation.page import Matrix, Page, Side, balance, bias_from, limited
from convexlin.linalg import Array, by_row
from convexlin.losses import Loss
from convexlin.model.bounds import Bounds
from convexlin.penalties import Penalty


def risk(y: Array, p: Array, o: Array, loss: Loss) -> tuple[cp.Expression, cp.Expression, dict[str, cp.Constraint]]:
    """``θ``, the samples' cost ``Σ pᵢ ℓ*(yᵢ, gᵢ) + oᵀθ``, and the constraints under which that holds."""
    g = cp.Variable(o.shape, name="g")
    theta = cp.multiply(-by_row(p, o), g)

    conjugates, domain = loss.dual_form(y, g)
    cost = p @ conjugates + cp.sum(cp.multiply(o, theta))
    return theta, cost, {f"loss_{k}": one for k, one in enumerate(domain)}


def model(
    X: Matrix, y: Array, p: Array, o: Array, loss: Loss, N: Penalty, ridge: Any,
    bounds: Bounds | None, side: Side | None, intercept: bool,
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

    for name, sign, pick, level in limited(bounds, v.shape):
        nu = cp.Variable(level.shape, name=f"nu_{name}", nonneg=True)
        v -= sign * (pick.T @ nu)
        cost += sign * cp.sum(cp.multiply(level, nu))

    if N.has_norm:
        u = cp.Variable(v.shape, name="u")
        v -= u
        constraints |= {f"ball_{k}": one for k, one in enumerate(N.dual_form(u))}

    if np.any(ridge):
        z = cp.Variable(v.shape, name="z")
        v -= cp.multiply(np.sqrt(ridge), z)
        cost += cp.sum_squares(z) / 2

    constraints |= {"stationarity": v == 0} | balance(intercept, total)

    return Page(
        objective=cp.Maximize(-cost),
        variables=variables,
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), theta.value),
    )
