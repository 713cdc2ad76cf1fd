"""The ν-SVM under a kernel, through a factor of the Gram matrix.

As in ``kernel_svm.py``, the optimal ``w`` lies in the span of the features ``φ(xᵢ)``, where the rows of ``F``, with
``K = FFᵀ``, serve as well. That leaves ``nu_svm.py``:

    minimise    ½‖w‖² − νρ + Σ pᵢξᵢ
    subject to  yᵢ(Fᵢᵀw + b) ≥ ρ − ξᵢ             multiplier αᵢ ≥ 0
                ξᵢ ≥ 0

The multipliers carry the model to new points: ``w = Σ αᵢyᵢφ(xᵢ)``, so ``f(x) = Σ αᵢyᵢ k(xᵢ, x) + b``.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.nu_svm import nu_svm


def kernel_nu_svm(K: Array, y: Array, p: Array, nu: float, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = nu_svm(F, y, p, nu, intercept)
    return expanded(linear, F, beta=lambda alpha: y * alpha)
