"""Sequential minimal optimisation: climb the SVM's dual, two multipliers at a time.

One multiplier cannot move alone, because ``Σ αᵢyᵢ = 0``. A pair can, along a line on which the dual is a parabola:

    αⱼ ← αⱼ + yⱼ(Eᵢ − Eⱼ)/η,        Eᵢ = fᵢ − yᵢ,    η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ

Clip ``αⱼ`` to the part ``[L, H]`` of the line that keeps both within their bounds, and let ``αᵢ`` restore the sum.

The dual rises if ``Eᵢ < Eⱼ`` while ``αᵢyᵢ`` has room to grow and ``αⱼyⱼ`` to shrink. Take the ``i`` of least ``Eᵢ``,
and the ``j`` whose parabola peaks highest. When no such pair is left, the KKT conditions hold.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from convexlin.api import verify
from convexlin.linalg import TINY
from convexlin.model import HardMarginSVM, Problem, SoftMarginSVM
from convexlin.model.intercepts import best_intercepts
from convexlin.model.risk import PiecewiseRisk
from convexlin.teaching.algorithms.steps import Step, gram_matrix, limited, require_model
from convexlin.teaching.inputs import caps
from convexlin.validation import as_tolerance, refuse


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SMOStep(Step):
    """``rows`` is the pair ``(i, j)``. The parabola peaks at ``αⱼ = unclipped``, and ``bounds`` is ``(L, H)``.

    ``b`` is the best for this ``w``. Under a hard margin, ``primal_value`` is infinite until ``w`` separates.
    """

    unclipped: float
    bounds: tuple[float, float]

    @property
    def clipped(self) -> bool:
        """Whether a bound cut the step short."""
        return not self.bounds[0] <= self.unclipped <= self.bounds[1]

    def __repr__(self) -> str:
        j = self.rows[1]
        clipping = " ({:.4g} clipped to [{:.4g}, {:.4g}])".format(self.unclipped, *self.bounds) * self.clipped
        return self._describe(f"pair {self.rows}, α[{j}] = {self.alpha[j]:.4g}{clipping}")


def smo_steps(problem: Problem, *, tol: float = 1e-6, max_steps: int | None = None) -> Iterator[SMOStep]:
    """One step per pair, from ``α = 0`` to an optimum certified to ``tol``.

    >>> import convexlin as cl
    >>> next(smo_steps(cl.SoftMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=0.125)))
    step 1: pair (0, 2), α[2] = 0.125 (0.25 clipped to [0, 0.125]); w = (0.25, 0.25), b = -0.625; gap 0; done
    """
    require_model(problem, SoftMarginSVM, HardMarginSVM)
    if not problem.intercept:
        raise refuse("intercept", "must be True for SMO: without Σαᵢyᵢ = 0, multipliers need not move in pairs")
    return limited(_updates(problem, as_tolerance(tol)), problem, max_steps)


def _updates(problem: Problem, tol: float) -> Iterator[SMOStep]:
    assert isinstance(problem.risk, PiecewiseRisk)
    X, y, C, ridge = problem.X[problem.kept], problem.target, caps(problem), problem.risk.box.ridge
    K = gram_matrix(problem) + np.diag(ridge)  # squared slacks add to the diagonal, and have C = ∞
    alpha, E = np.zeros(len(y)), -y  # b cancels from Eᵢ − Eⱼ, so E leaves it out

    for number in count(1):
        can_grow, can_shrink = np.where(y > 0, alpha < C, alpha > 0), np.where(y > 0, alpha > 0, alpha < C)
        i = int(np.where(can_grow, E, np.inf).argmin())
        eta = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], max(1e-14 * K[i, i], TINY**0.25))  # 0 for equal points
        rise = can_shrink * np.maximum(E - E[i], 0) ** 2 / eta
        j = int(rise.argmax())
        if not rise[j]:
            return

        if y[i] == y[j]:
            L, H = max(0.0, alpha[j] + alpha[i] - C[i]), min(C[j], alpha[j] + alpha[i])
        else:
            L, H = max(0.0, alpha[j] - alpha[i]), min(C[j], alpha[j] - alpha[i] + C[i])
        unclipped = alpha[j] + y[j] * (E[i] - E[j]) / eta[j]
        change = min(max(unclipped, L), H) - alpha[j]
        alpha[j] += change
        alpha[i] -= y[i] * y[j] * change
        alpha[alpha < 1e-14 * alpha.max()] = 0  # rounding must not leave a multiplier a hair from its bound
        alpha = np.where(alpha > C * (1 - 1e-14), C, alpha)
        E = K @ (y * alpha) - y

        w = X.T @ (y * alpha) if problem.kernel is None else None
        b = sum(best_intercepts(problem.risk, E + y - ridge * y * alpha)) / 2
        certificate = verify(problem, w=w, b=b, alpha=problem.scatter(alpha), tol=tol)
        yield SMOStep(
            number=number,
            rows=(int(problem.kept[i]), int(problem.kept[j])),
            w=w,
            b=b,
            alpha=problem.scatter(alpha.copy()),
            primal_value=certificate.primal_value,
            dual_value=certificate.dual_value,
            done=certificate.ok,
            unclipped=float(unclipped),
            bounds=(float(L), float(H)),
        )
        if certificate.ok:
            return
