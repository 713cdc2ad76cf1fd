"""Least squares, with ridge, lasso and elastic net.

Predict ``yᵢ`` by ``xᵢᵀw + b``, and make the residuals ``r`` small in the mean square:

    minimise    Σ pᵢ rᵢ²  +  R(w)
    subject to  y − Xw − b = r                    multiplier θ

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``.

Without a penalty the gradient vanishes when ``Xᵀ(p∘r) = 0`` and ``pᵀr = 0``. These are the normal equations:
the residuals are orthogonal to every column, so the fit is the projection of ``y`` onto their span. It is also
the maximum-likelihood estimate when the noise is Gaussian.

Stationarity in ``r`` gives ``θ = 2p∘r``, so the dual variable ``α = θ/(2p)`` is the residual itself.
"""

import cvxpy as cp

from convexlin.formulation.page import Matrix, Page, bias
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def least_squares(X: Matrix, y: Array, p: Array, l1: float, l2: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    r = cp.Variable(n, name="r")

    residual = y - X @ w - b == r

    return Page(
        objective=cp.Minimize(p @ cp.square(r) + penalty(w, l1, l2)),
        variables={"w": w, "b": b, "r": r},
        constraints={"residual": residual},
        recover=lambda: (w.value, b.value, r.value),
        rest=lambda at: {"r": y - at.f, "residual": at.theta},
    )
