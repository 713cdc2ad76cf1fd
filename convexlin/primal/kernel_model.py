"""Any loss under a kernel, through a factor of the Gram matrix.

A ridge penalty charges for any part of ``w`` orthogonal to the features ``φ(xᵢ)``, and that part changes no score. So
the optimum lies in their span, where the rows of ``F``, with ``K = FFᵀ``, serve as well. That leaves ``model.py``:

    minimise    Σ pᵢ ℓ(yᵢ, fᵢ)  +  (λ/2)·‖w‖²
    subject to  f = Fw + b + o                    multiplier θ

This ``w`` is in the coordinates of ``F``, which a new point does not have. The multipliers carry the model instead:
stationarity says ``λw = Σ θᵢφ(xᵢ)``, so ``f(x) = Σ θᵢ k(xᵢ, x)/λ + b``.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.losses import Loss
from convexlin.penalties import ElasticNet
from convexlin.primal.model import model


def kernel_model(K: Array, y: Array, p: Array, o: Array, loss: Loss, ridge: float, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = model(F, y, p, o, loss, N=ElasticNet(), ridge=ridge, bounds=[], intercept=intercept)
    return expanded(linear, F, beta=lambda theta: theta / ridge)
