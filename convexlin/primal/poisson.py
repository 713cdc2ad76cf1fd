"""Poisson regression: counts whose mean is the exponential of the score.

The model gives the count ``yᵢ`` a Poisson distribution with the mean ``exp(fᵢ)``, where ``fᵢ = xᵢᵀw + b + oᵢ``. The
offset ``oᵢ`` is the logarithm of the sample's exposure, so that ``exp(xᵢᵀw + b)`` is a rate. Measure the negative
log-likelihood from that of a perfect fit, and it is half the deviance:

    minimise    Σ pᵢ ( exp(fᵢ) − yᵢfᵢ  +  yᵢ log yᵢ − yᵢ )  +  R(w)

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``.

A sample's loss has the slope ``αᵢ − yᵢ``, where ``αᵢ = exp(fᵢ)`` is its fitted mean. That is the dual variable.

The loss of a count of 0 is positive and tends to 0. If some direction lowers the scores of such samples and moves no
other, going along it always helps, and without a penalty no minimiser exists.
"""

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

from convexlin.formulation.page import Matrix, Page, bias
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def poisson(X: Matrix, y: Array, p: Array, o: Array, l1: float, l2: float, intercept: bool) -> Page:
    w = cp.Variable(X.shape[1], name="w")
    b = bias(intercept)

    f = X @ w + b + o
    loss = cp.exp(f) - cp.multiply(y, f) + xlogy(y, y) - y

    return Page(
        objective=cp.Minimize(p @ loss + penalty(w, l1, l2)),
        variables={"w": w, "b": b},
        constraints={},
        recover=lambda: (w.value, b.value, np.exp(f.value)),
    )
