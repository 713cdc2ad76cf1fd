"""The kernel SVM's primal, through a factor of the Gram matrix.

A kernel is an inner product of features, ``k(x, z) = φ(x)ᵀφ(z)``, and there may be infinitely many. But any part
of ``w`` orthogonal to the n vectors ``φ(xᵢ)`` lengthens ``w`` and changes no score, so the optimum lies in their span
(the representer theorem). Within that span, any vectors with the same inner products serve as well: the rows of
``F``, where ``K = FFᵀ``. That leaves a linear SVM on ``F``:

    minimise    ½‖w‖² + C Σ sᵢξᵢ
    subject to  yᵢ(Fᵢᵀw + b) ≥ 1 − ξᵢ             multiplier αᵢ ≥ 0
                ξᵢ ≥ 0

with the squared slacks or the hard margin as in the linear case.

This ``w`` is in the coordinates of ``F``, which a new point does not have. The multipliers carry the model
instead: ``w = Σ αᵢyᵢφ(xᵢ)``, so ``f(x) = Σ αᵢyᵢ k(xᵢ, x) + b``.
"""

from convexlin.formulation.page import Page, expanded
from convexlin.linalg import Array
from convexlin.linalg.factor import gram_factor
from convexlin.primal.hard_margin import hard_margin
from convexlin.primal.soft_margin import soft_margin
from convexlin.primal.squared_hinge import squared_hinge


def kernel_svm(K: Array, y: Array, s: Array, C: float, slack: str, intercept: bool) -> Page:
    F = gram_factor(K)  # K = F @ F.T

    if slack == "hinge":
        linear = soft_margin(F, y, s, C, intercept)
    elif slack == "squared_hinge":
        linear = squared_hinge(F, y, s, C, intercept)
    else:
        linear = hard_margin(F, y, intercept)

    return expanded(linear, F, beta=lambda alpha: y * alpha)
