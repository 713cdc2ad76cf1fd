"""The perceptron's dual: Farkas's alternative.

Add up the constraints ``yᵢ(xᵢᵀw + b) ≥ 1`` with weights ``αᵢ ≥ 0``:

    wᵀ Σ αᵢyᵢxᵢ  +  b Σ αᵢyᵢ  ≥  Σ αᵢ.

If both sums on the left vanish while ``Σαᵢ > 0``, this reads ``0 > 0``, and no separator exists. Such weights name
a point in the convex hulls of both classes. Farkas's lemma says that there is no other obstacle, so look for one:

    maximise    Σ αᵢ
    subject to  Σ αᵢyᵢxᵢ = 0                      multiplier w
                Σ αᵢyᵢ = 0                        multiplier b
                Σ αᵢ ≤ 1,  α ≥ 0

The cap on ``Σαᵢ`` only fixes the scale, so the optimum is 1 or 0. If it is 1, ``α`` is the witness of overlap. If
it is 0, the multipliers ``w`` and ``b`` separate the classes.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, balance, bias_from, pos
from convexlin.linalg import Array


def perceptron(X: Matrix, y: Array, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")

    hulls_meet = X.T @ cp.multiply(y, alpha) == 0
    constraints = {"stationarity": hulls_meet, "scale": cp.sum(alpha) <= 1, "lower": alpha >= 0}
    constraints |= balance(intercept, y @ alpha)

    def recover() -> tuple[Array, float, Array] | None:
        overlap = alpha.value.sum() > 1 / 2
        return None if overlap else (hulls_meet.dual_value, bias_from(constraints), alpha.value)

    return Page(
        objective=cp.Maximize(cp.sum(alpha)),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=recover,
        rest=lambda at: {"scale": 0, "lower": pos(y * at.f - 1)},
    )
