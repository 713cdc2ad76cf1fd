"""The perceptron, as a feasibility problem.

Find a hyperplane with every sample strictly on its own side, ``yᵢ(xᵢᵀw + b) > 0``. Scaling ``w`` and ``b`` scales
every margin, so among finitely many samples "positive" may be replaced by "at least 1":

    find        w, b
    subject to  yᵢ(xᵢᵀw + b) ≥ 1                  multiplier αᵢ ≥ 0

There is nothing to minimise. The loss that Rosenblatt's algorithm descends, ``Σ max(0, −yᵢfᵢ)``, would not do:
``w = 0`` minimises it. And since relaxing a constraint gains nothing, every multiplier is 0.

Under a kernel, ``w`` is sought as ``Σ βⱼφ(xⱼ)``. The scores are ``Kβ + b``: the same page, with ``K`` as ``X``.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias
from convexlin.linalg import Array


def perceptron(X: Matrix, y: Array, intercept: bool) -> Page:
    w = cp.Variable(X.shape[1], name="w")
    b = bias(intercept)

    margin = cp.multiply(y, X @ w + b) >= 1

    return Page(
        objective=cp.Minimize(0),
        variables={"w": w, "b": b},
        constraints={"margin": margin},
        recover=lambda: (w.value, b.value, margin.dual_value),
        rest=lambda at: {"margin": at.alpha},
    )
