"""Huber regression: least squares in which a sample may be declared an outlier, at a price.

Explain each residual as noise ``rᵢ``, which costs its square, plus a gross error ``eᵢ``, which costs ``2δ`` a unit:

    minimise    Σ pᵢ ( rᵢ² + 2δ·|eᵢ| )  +  R(w)
    subject to  y − Xw − b = r + e                multiplier θ

Here ``p = s/Σs`` is each sample's share of the weight, and ``R`` is in ``penalty.py``.

Noise is the cheaper explanation until it reaches ``±δ``, and the error takes whatever lies beyond. That leaves Huber's
loss: the residual's square up to ``δ``, and from there a straight line with the same slope.

Stationarity in ``r`` gives ``θ = 2p∘r``, so the dual variable ``α = θ/(2p)`` is the residual, clipped to ``±δ``.
"""

import cvxpy as cp

from convexlin.formulation.page import Answer, Matrix, Page, Values, bias
from convexlin.linalg import Array
from convexlin.primal.penalty import penalty


def huber(X: Matrix, y: Array, p: Array, delta: float, l1: float, l2: float, intercept: bool) -> Page:
    n, d = X.shape
    w = cp.Variable(d, name="w")
    b = bias(intercept)
    r = cp.Variable(n, name="r")
    e = cp.Variable(n, name="e")

    residual = y - X @ w - b == r + e

    def rest(at: Answer) -> Values:
        noise = (y - at.f).clip(-delta, delta)
        return {"r": noise, "e": y - at.f - noise, "residual": at.theta}

    return Page(
        objective=cp.Minimize(p @ (cp.square(r) + 2 * delta * cp.abs(e)) + penalty(w, l1, l2)),
        variables={"w": w, "b": b, "r": r, "e": e},
        constraints={"residual": residual},
        recover=lambda: (w.value, b.value, r.value),
        rest=rest,
    )
