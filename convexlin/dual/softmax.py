"""The dual of softmax regression: maximum entropy over K classes.

The log of a sum of exponentials is the best trade of expected score against entropy:

    log Σₖ exp(fₖ) = max over distributions α of  αᵀf + H(α),        H(α) = −Σₖ αₖ log αₖ.

Put in the scores ``f = Xw + b``, write ``θᵢ = pᵢ(Yᵢ − αᵢ)`` with ``p = s/Σs`` and ``Y`` the indicator of the true
classes, and minimise first:

    over w:   leaves −R*(Xᵀθ)                     (``penalty.py``)
    over b:   unbounded, unless Σᵢ θᵢₖ = 0 for every class

    maximise    Σ pᵢ H(αᵢ)  −  R*(Xᵀθ)
    subject to  Σₖ αᵢₖ = 1                        multiplier pᵢ(log Σₖ exp(fᵢₖ) − 1)
                Σᵢ θᵢₖ = 0                        multiplier bₖ

The domain of ``H`` keeps ``α ≥ 0``, so each row is a distribution. The last constraint says that each class is
predicted as often as it occurs.

The way back: ``w`` is the multiplier of the equation for ``Xᵀθ`` in ``penalty.py``, and ``b`` that of the class
totals.
"""

import cvxpy as cp
from scipy.special import logsumexp

from convexlin.dual.penalty import conjugate, split
from convexlin.formulation.page import Matrix, Page, balance, bias_from
from convexlin.linalg import Array


def softmax(X: Matrix, Y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    alpha = cp.Variable(Y.shape, name="alpha")
    theta = cp.multiply(p[:, None], Y - alpha)

    entropy = cp.sum(cp.entr(alpha), axis=1)
    cost, constraints = conjugate(X.T @ theta, l1, l2)
    constraints |= {"distribution": cp.sum(alpha, axis=1) == 1} | balance(intercept, cp.sum(theta, axis=0))

    return Page(
        objective=cp.Maximize(p @ entropy - cost),
        variables={"alpha": alpha},
        constraints=constraints,
        recover=lambda: (constraints["stationarity"].dual_value, bias_from(constraints), alpha.value),
        rest=lambda at: split(X.T @ at.theta, at.w, l1) | {"distribution": p * (logsumexp(at.f, axis=1) - 1)},
    )
