"""Kernel logistic regression, through a factor of the Gram matrix.

The ridge charges for any part of ``w`` orthogonal to the features ``φ(xᵢ)``, and that part changes no margin. So the
optimum lies in their span, where the rows of ``F``, with ``K = FFᵀ``, serve as well. That leaves ``logistic.py``:

    minimise    Σ pᵢ log(1 + exp(−mᵢ))  +  (l2/2)·‖w‖²        where mᵢ = yᵢ(Fᵢᵀw + b)

The probabilities of the wrong class, ``αᵢ = σ(−mᵢ)``, carry the model to new points. Stationarity says
``l2·w = Σ pᵢyᵢαᵢφ(xᵢ)``, so ``f(x) = Σ βᵢ k(xᵢ, x) + b`` with ``β = p∘y∘α/l2``. No ``αᵢ`` is ever 0: where an SVM keeps
its support vectors, this model keeps every sample.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.logistic import logistic


def kernel_logistic(K: Array, y: Array, p: Array, l2: float, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T
    linear = logistic(F, y, p, l1=0.0, l2=l2, intercept=intercept)
    return expanded(linear, F, beta=lambda alpha: p * y * alpha / l2)
