"""The dual of quantile regression.

Price ``y − Xw − b = r⁺ − r⁻`` by ``θ = p∘α``, where ``p = s/Σs``. The Lagrangian is

    Σ pᵢ ( q·r⁺ᵢ + (1 − q)·r⁻ᵢ ) + R(w) + θᵀ(y − Xw − b − r⁺ + r⁻).

Minimise it over each primal variable in turn:

    over r⁺ ≥ 0:   unbounded, unless α ≤ q
    over r⁻ ≥ 0:   unbounded, unless α ≥ q − 1
    over w:        leaves −R*(Xᵀθ)                (``penalty.py``)
    over b:        unbounded, unless Σθᵢ = 0

    maximise    yᵀθ − R*(Xᵀθ)
    subject to  q − 1 ≤ αᵢ ≤ q                    multipliers pᵢr⁻ᵢ and pᵢr⁺ᵢ
                Σθᵢ = 0                           multiplier b

Complementary slackness sorts the samples into three kinds:

    αᵢ = q             yᵢ ≥ fᵢ     on or above the fit
    q − 1 < αᵢ < q     yᵢ = fᵢ     on it
    αᵢ = q − 1         yᵢ ≤ fᵢ     on or below it

With ``Σθᵢ = 0``, at most the share ``q`` of the weight lies strictly below the fit, and at most ``1 − q`` above.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of ``Σθᵢ = 0``.
"""

import cvxpy as cp

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def quantile(X: Matrix, y: Array, p: Array, q: float, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(p, alpha)

    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= {"lower": alpha >= q - 1, "upper": alpha <= q} | balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(y @ theta - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=lambda at: split(X.T @ at.theta, at.w, l1) | {"lower": p * pos(at.f - y), "upper": p * pos(y - at.f)},
    )
