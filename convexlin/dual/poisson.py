"""The dual of Poisson regression: the means of greatest entropy that reproduce the counts' totals.

The exponential is the upper envelope of its tangents:

    exp(f) = max over α ≥ 0 of  αf − α log α + α.

Put in the scores ``f = Xw + b + o``, write ``θ = p∘(y − α)`` with ``p = s/Σs``, and minimise first:

    over w:   leaves −R*(Xᵀθ)                     (``penalty.py``)
    over b:   unbounded, unless Σθᵢ = 0

    maximise    Σ pᵢ ( αᵢ − αᵢ log αᵢ  +  yᵢ log yᵢ − yᵢ )  −  oᵀθ  −  R*(Xᵀθ)
    subject to  Σθᵢ = 0                           multiplier b

The domain of the logarithm keeps ``α ≥ 0``. The constraint says that the fitted means add up to the observed counts.
Without a penalty ``R*`` demands ``Xᵀθ = 0``, which says the same of every category that has a column.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of ``Σθᵢ = 0``.
They exist when some feasible ``α`` is positive throughout, which a category with no counts forbids.
"""

import cvxpy as cp
from scipy.special import xlogy

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Matrix, Page, balance, bias_from
from convexlin.linalg import Array


def poisson(X: Matrix, y: Array, p: Array, o: Array, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(p, y - alpha)

    entropy = alpha + cp.entr(alpha) + xlogy(y, y) - y
    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(p @ entropy - o @ theta - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=lambda at: split(X.T @ at.theta, at.w, l1),
    )
