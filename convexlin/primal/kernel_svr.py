"""Support vector regression under a kernel, through a factor of the Gram matrix.

As in ``kernel_svm.py``, the optimal ``w`` lies in the span of the features ``φ(xᵢ)``, where the rows of ``F``, with
``K = FFᵀ``, serve as well. That leaves ``svr.py``, with ``fᵢ = Fᵢᵀw + b``:

    minimise    ½‖w‖² + C Σ sᵢ(ξ⁺ᵢ + ξ⁻ᵢ)
    subject to  yᵢ − fᵢ ≤ ε + ξ⁺ᵢ                 multiplier α⁺ᵢ ≥ 0
                fᵢ − yᵢ ≤ ε + ξ⁻ᵢ                 multiplier α⁻ᵢ ≥ 0
                ξ⁺ᵢ ≥ 0,  ξ⁻ᵢ ≥ 0

The multipliers carry the model to new points: ``w = Σ αᵢφ(xᵢ)`` for ``α = α⁺ − α⁻``, so ``f(x) = Σ αᵢ k(xᵢ, x) + b``.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.svr import svr


def kernel_svr(K: Array, y: Array, s: Array, C: float, epsilon: float, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = svr(F, y, s, C, epsilon, intercept)
    return expanded(linear, F, beta=lambda alpha: alpha)
