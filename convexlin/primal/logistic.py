"""Logistic regression, by maximum likelihood.

The model gives the label ``yᵢ = ±1`` the probability ``σ(mᵢ) = 1/(1 + exp(−mᵢ))``, where ``mᵢ = yᵢ(xᵢᵀw + b)`` is
the sample's margin. The mean negative log-likelihood is convex in the margins:

    minimise    Σ pᵢ log(1 + exp(−mᵢ))  +  R(w)

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``.

A sample's loss has the slope ``−αᵢ``, where ``αᵢ = σ(−mᵢ)`` is the probability given to the wrong class. That is
the dual variable: the worse a sample is classified, the more it weighs in ``w``.

The loss is positive and tends to 0. If some direction makes no margin negative and some positive, moving along
it always helps, and without a penalty no minimiser exists. This is called separation.
"""

import cvxpy as cp
from scipy.special import expit

from convexlin.formulation.page import Matrix, Page, bias
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def logistic(X: Matrix, y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    w = cp.Variable(X.shape[1], name="w")
    b = bias(intercept)

    margin = cp.multiply(y, X @ w + b)
    loss = cp.logistic(-margin)  # log(1 + exp(−margin))

    return Page(
        objective=cp.Minimize(p @ loss + penalty(w, l1, l2)),
        variables={"w": w, "b": b, "margin": margin},
        constraints={},
        recover=lambda: (w.value, b.value, expit(-margin.value)),
    )
