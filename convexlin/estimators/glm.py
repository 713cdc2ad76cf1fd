"""Regressions of one target under another loss than the squared error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_tweedie_score

from convexlin.adapters.parameters import glm_problem, quantile_problem, read_power, read_weights
from convexlin.api import solve
from convexlin.estimators.base import Estimator, checking, one_column
from convexlin.linalg import Array
from convexlin.model import Problem


class _OneTarget(RegressorMixin, Estimator):  # type: ignore[misc]
    _problem: ClassVar[Callable[[Any, Any, Any, Array], Problem]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum, or raise the error that says why there is none."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        fit = solve(self._problem(X, one_column(y), read_weights(sample_weight, X.shape[0])))
        self.coef_, self.intercept_, self.n_iter_, self._link = np.array(fit.w), np.float64(fit.b), 1, fit.link
        self.certificates_ = (fit.certificate,)
        return self

    def predict(self, X: Any) -> Array:
        """The fitted means or quantiles."""
        scores = self._linear_scores(self._read_X(X))
        return self._link.mean(scores)


class QuantileRegressor(_OneTarget):
    """Minimise the weighted mean pinball loss plus ``alpha·‖w‖₁``. ``solver`` and ``solver_options`` are inert."""

    _mirrors = "QuantileRegressor"
    _problem = quantile_problem

    def __init__(
        self, *, quantile: float = 0.5, alpha: float = 1.0, fit_intercept: bool = True, solver: str = "highs",
        solver_options: Any = None,
    ) -> None:  # fmt: skip
        self._store(locals())


class _Deviance(_OneTarget):
    _problem = glm_problem

    def __init__(
        self, *, alpha: float = 1.0, fit_intercept: bool = True, solver: str = "lbfgs", max_iter: int = 100,
        tol: float = 1e-4, warm_start: bool = False, verbose: int = 0,
    ) -> None:  # fmt: skip
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) != 0
        return tags

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance that is explained."""
        means, power = self.predict(X), read_power(self)
        with checking("y"):
            return float(d2_tweedie_score(y, means, sample_weight=sample_weight, power=power))


class PoissonRegressor(_Deviance):
    """Minimise half the weighted mean Poisson deviance plus ``alpha·‖w‖²/2``, under the log link.

    ``solver``, ``max_iter``, ``tol``, ``warm_start`` and ``verbose`` are inert.
    """

    _mirrors = "PoissonRegressor"


class GammaRegressor(_Deviance):
    """As ``PoissonRegressor``, for the gamma deviance."""

    _mirrors = "GammaRegressor"


class TweedieRegressor(_Deviance):
    """As ``PoissonRegressor``, for a ``power`` from 1 to 2; or for 0, with the identity link."""

    _mirrors = "TweedieRegressor"

    def __init__(
        self, *, power: float = 0.0, alpha: float = 1.0, fit_intercept: bool = True, link: str = "auto",
        solver: str = "lbfgs", max_iter: int = 100, tol: float = 1e-4, warm_start: bool = False, verbose: int = 0,
    ) -> None:  # fmt: skip
        self._store(locals())
