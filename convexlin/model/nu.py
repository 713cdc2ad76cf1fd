"""The named models whose margin ``ρ`` is a variable. ``ν`` bounds the share of margin errors from above, and that of
support vectors from below."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array, read_only
from convexlin.model.margin import FreeMargin, Shortfall
from convexlin.model.model import Model
from convexlin.model.presets import SoftMarginSVM
from convexlin.model.risk import Risk
from convexlin.penalties import ElasticNet
from convexlin.validation import as_number, refuse


class _Nu(Model):
    nu: float

    def _read_options(self, **options: Any) -> None:
        nu = as_number(options["nu"], "nu", above=0)
        if nu > 1:
            raise refuse("nu", f"is a share of the samples, and must be at most 1, not {nu:g}")
        self._set(options={"nu": nu}, nu=nu, loss=Shortfall(), penalty=ElasticNet(l2=1))

    alpha_of, theta_of = SoftMarginSVM.alpha_of, SoftMarginSVM.theta_of


class NuSVM(_Nu):
    """Minimise ``½‖w‖² − νρ + (1/S) Σ sᵢ max(ρ − yᵢfᵢ, 0)`` over ``w``, ``b`` and ``ρ``.

    ``0 ≤ alphaᵢ ≤ sᵢ/S`` and ``Σ alpha = ν``. If the classes overlap more than ``ν`` allows, then ``w = 0``.

    >>> import convexlin as cl
    >>> fit = cl.solve(cl.NuSVM([[-2], [-1], [1], [2]], [-1, -1, 1, 1], nu=0.25))
    >>> fit.w.round(9).tolist(), round(fit.rho, 9)
    ([0.25], 0.25)
    """

    title = "ν-SVM"
    page = "nu_svm"

    def __init__(
        self, X: Any, y: Any, *, nu: float = 0.5, kernel: Any = None, sample_weight: Any = None, intercept: bool = True
    ) -> None:
        self._build(X, y, {"nu": nu}, kernel, intercept, sample_weight)

    def _risk(self) -> Risk:
        risk = super()._risk()
        most = 2 * min(float(risk.weight[self.target == y].sum()) for y in (-1, 1))
        if self.intercept and self.nu > most * (1 + 1e-14):
            complaint = f"must be at most {most:.15g}, twice the smaller class's share, or the objective falls for ever"
            raise refuse("nu", f"{complaint}; got {self.nu:g}")
        self._set(free_margin=FreeMargin(self.nu))
        return risk


class OneClassSVM(_Nu):
    """Minimise ``½‖w‖² + b + (1/(νS)) Σ sᵢ max(−fᵢ, 0)``, which separates the rows from the origin by ``ρ = −b``.

    ``0 ≤ alphaᵢ ≤ sᵢ/(νS)`` and ``Σ alpha = 1``. ``predict`` gives +1 for an ordinary row, and −1 for an outlier.
    """

    title = "one-class SVM"
    page = "one_class"
    free_margin = FreeMargin(1.0, is_intercept=True)

    def __init__(self, X: Any, *, nu: float = 0.5, kernel: Any = None, sample_weight: Any = None) -> None:
        self._build(X, None, {"nu": nu}, kernel, False, sample_weight)  # the origin matters, so no column is centred
        self._set(intercept=True)

    def _read_targets(self, y: Any) -> None:
        if y is not None:
            raise refuse("y", "has no place in a one-class model")
        self._set(_y=np.ones(self.n_samples), target=np.ones(self.rows.n), classes=read_only(np.array([-1, 1])))

    def _loss_weights(self) -> Array:
        return super()._loss_weights() / self.nu
