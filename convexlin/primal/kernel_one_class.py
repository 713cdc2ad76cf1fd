"""The one-class SVM under a kernel, through a factor of the Gram matrix.

As in ``kernel_svm.py``, the optimal ``w`` lies in the span of the features ``φ(xᵢ)``, where the rows of ``F``, with
``K = FFᵀ``, serve as well. That leaves ``one_class.py``:

    minimise    ½‖w‖² + b + (1/ν) Σ pᵢξᵢ
    subject to  Fᵢᵀw + b ≥ −ξᵢ                    multiplier αᵢ ≥ 0
                ξᵢ ≥ 0

The multipliers carry the model to new points: ``w = Σ αᵢφ(xᵢ)``, so ``f(x) = Σ αᵢ k(xᵢ, x) + b``.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.one_class import one_class


def kernel_one_class(K: Array, p: Array, nu: float) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = one_class(F, p, nu)
    return expanded(linear, F, beta=lambda alpha: alpha)
