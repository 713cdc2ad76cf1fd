"""Softmax regression: logistic regression for K classes.

Class ``k`` gets the score ``fᵢₖ = xᵢᵀwₖ + bₖ`` and the probability ``αᵢₖ = exp(fᵢₖ) / Σₗ exp(fᵢₗ)``. With ``Y`` the
n×K indicator of the true classes, the mean negative log-likelihood is the cross-entropy:

    minimise    Σ pᵢ ( log Σₖ exp(fᵢₖ)  −  Σₖ Yᵢₖ fᵢₖ )  +  R(w)

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``.

The gradient in a sample's scores is ``αᵢ − Yᵢ``, so the probabilities are the dual variable.

Adding one number to all of a sample's scores changes nothing. So ``b``, and ``w`` if it is not penalised, are
fixed only up to a shift across the classes; the solution reports those that sum to 0.
"""

import cvxpy as cp
import scipy.special

from convexlin.formulation.page import Matrix, Page, bias, in_each_row
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def softmax(X: Matrix, Y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    d, K = X.shape[1], Y.shape[1]
    w = cp.Variable((d, K), name="w")
    b = bias(intercept, (K,))

    f = X @ w + in_each_row(b)
    loss = cp.log_sum_exp(f, axis=1) - cp.sum(cp.multiply(Y, f), axis=1)

    return Page(
        objective=cp.Minimize(p @ loss + penalty(w, l1, l2)),
        variables={"w": w, "b": b},
        constraints={},
        recover=lambda: (w.value, b.value, scipy.special.softmax(f.value, axis=1)),
    )
