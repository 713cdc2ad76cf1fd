"""Any convex loss with any penalty.

Give each sample a score ``fᵢ``, charge the loss for it, and tie it to the coefficients:

    minimise    Σ pᵢ ℓ(yᵢ, fᵢ)  +  N(w)  +  ½ Σ λⱼwⱼ²
    subject to  f = Xw + b + o                    multiplier θ
                lower ≤ w ≤ upper                 multipliers ν⁻, ν⁺ ≥ 0

Here ``p = s/Σs`` is each sample's share of the weight, and ``o`` its offset. The penalty ``R`` is a norm ``N``, such as
the lasso's, plus a ridge. Side constraints ``Gw + Hb ≤ h``, with multipliers ``μ ≥ 0``, are added to this page as to
any other primal.

Naming the scores keeps the loss apart from the data, so the conditions for an optimum come one to a variable:

    in f:   θᵢ = −pᵢ ℓ′(yᵢ, fᵢ)                   or a subgradient, where the loss has a corner
    in w:   Xᵀθ − Gᵀμ − ν⁺ + ν⁻ ∈ ∂R(w)
    in b:   Σθᵢ = Hᵀμ

So ``θᵢ`` is the rate at which the objective falls as sample ``i``'s score is raised for free. With no penalty and no
constraint, ``θ`` is orthogonal to every column: the normal equations, for any loss.

Under softmax, ``f``, ``θ``, ``w`` and ``b`` have a column for each class.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.formulation.page import Answer, Bound, Matrix, Page, Values, bias, in_each_row, numbered, pos
from convexlin.linalg import Array
from convexlin.losses import Loss
from convexlin.penalties import Penalty


def model(
    X: Matrix, y: Array, p: Array, o: Array, loss: Loss, N: Penalty, ridge: Any, bounds: list[Bound], intercept: bool
) -> Page:
    classes = o.shape[1:]
    w = cp.Variable((X.shape[1], *classes), name="w")
    b = bias(intercept, classes)
    f = cp.Variable(o.shape, name="f")

    losses, domain = loss.primal_form(y, f)
    norm = N.primal_form(w) if N.has_norm else 0
    squares = cp.sum(cp.multiply(ridge, cp.square(w))) if np.any(ridge) else 0

    scores = f == X @ w + in_each_row(b) + o
    constraints = {"scores": scores} | numbered("loss", domain)
    for name, sign, pick, level in bounds:
        constraints[name] = sign * (pick @ w) <= sign * level

    def rest(at: Answer) -> Values:
        prices = {name: pos(sign * (pick @ at.nu)) for name, sign, pick, _ in bounds}
        return {"scores": at.theta} | prices | ({"loss_0": y * at.theta} if loss.hard else {})

    return Page(
        objective=cp.Minimize(p @ losses + norm + squares / 2),
        variables={"w": w, "b": b},
        constraints=constraints,
        recover=lambda: (w.value, b.value, scores.dual_value),
        rest=rest,
    )
