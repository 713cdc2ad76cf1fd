"""The dual of logistic regression: maximum entropy.

The loss is the upper envelope of its tangents, whose heights are the entropy of a coin:

    log(1 + exp(−m)) = max over 0 ≤ α ≤ 1 of  H(α) − αm,        H(α) = −α log α − (1 − α) log(1 − α).

Put in the margins ``mᵢ = yᵢ(xᵢᵀw + b)``, write ``θ = p∘y∘α`` with ``p = s/Σs``, and minimise first:

    over w:   leaves −R*(Xᵀθ)                     (``penalty.py``)
    over b:   unbounded, unless Σθᵢ = 0

    maximise    Σ pᵢ H(αᵢ)  −  R*(Xᵀθ)
    subject to  Σθᵢ = 0                           multiplier b

The domain of ``H`` keeps ``0 ≤ α ≤ 1``. Without a penalty ``R*`` demands ``Xᵀθ = 0``: of all probabilities that
reproduce each feature's class totals, choose the least committed.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of ``Σθᵢ = 0``.
They exist when some feasible ``α`` lies strictly between 0 and 1, which without a penalty separation forbids.
"""

import cvxpy as cp

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Matrix, Page, balance, bias_from
from convexlin.linalg import Array


def logistic(X: Matrix, y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(len(y), name="alpha")
    theta = cp.multiply(p * y, alpha)

    entropy = cp.entr(alpha) + cp.entr(1 - alpha)
    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= balance(intercept, cp.sum(theta))

    return Page(
        objective=cp.Maximize(p @ entropy - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=lambda at: split(X.T @ at.theta, at.w, l1),
    )
