"""Kernel ridge regression, through a factor of the Gram matrix.

The ridge charges for any part of ``w`` orthogonal to the features ``φ(xᵢ)``, and that part changes no score. So the
optimum lies in their span, where the rows of ``F``, with ``K = FFᵀ``, serve as well. That leaves ``least_squares.py``:

    minimise    Σ pᵢ rᵢ²  +  (l2/2)·‖w‖²
    subject to  y − Fw − b = r                    multiplier θ = 2p∘r

The residuals carry the model to new points. Stationarity says ``l2·w = Σ θᵢφ(xᵢ)``, so ``f(x) = Σ βᵢ k(xᵢ, x) + b``
with ``β = 2p∘r/l2``. Every sample that is not fitted exactly has a term in that sum.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.least_squares import least_squares


def kernel_ridge(K: Array, y: Array, p: Array, l2: float, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = least_squares(F, y, p, l1=0.0, l2=l2, intercept=intercept)
    return expanded(linear, F, beta=lambda alpha: 2 * p * alpha / l2)
