"""Least squares, plain and penalised. Several targets are fitted one by one, on one copy of ``X``."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import MultiOutputMixin, RegressorMixin

from convexlin.adapters.parameters import read_weights, regression_tasks
from convexlin.estimators.base import Estimator, solved
from convexlin.linalg import Array
from convexlin.solution import LeastSquaresSolution, Solution


class SquaredErrorRegressor(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    """Least squares, with the penalty that ``regression_tasks`` reads from the parameters."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum for each column of ``y``, or raise the error that says why there is none."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        return self._refit(X, y, read_weights(sample_weight, X.shape[0]))

    def _refit(self, X: Any, y: Any, weights: Array) -> Self:
        fits = [fit for _, fit in solved(regression_tasks(self, X, y, weights))]
        w, b = np.array([fit.w for fit in fits]), np.array([fit.b for fit in fits])
        flat = (y.ndim if hasattr(y, "ndim") else np.asarray(y).ndim) == 1
        # As in scikit-learn, only LinearRegression keeps the extra axis of a y with one column.
        self.coef_ = w[0] if flat or (len(w) == 1 and self._mirrors != "LinearRegression") else w
        self.intercept_ = b[0] if flat or not self.fit_intercept else b
        self._describe(fits, X)
        self.certificates_ = tuple(fit.certificate for fit in fits)
        return self

    def _describe(self, fits: list[Solution], X: Any) -> None:
        """Set the attributes that only this estimator has."""

    def predict(self, X: Any) -> Array:
        """The fitted values."""
        return self._linear_scores(self._read_X(X))


class LinearRegression(SquaredErrorRegressor):
    """Minimise ``Σ sᵢ(yᵢ − fᵢ)²``; where several ``w`` do, the shortest.

    ``copy_X``, ``tol`` and ``n_jobs`` are inert.
    """

    _mirrors = "LinearRegression"

    def __init__(
        self, *, fit_intercept: bool = True, copy_X: bool = True, tol: float = 1e-6, n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:  # fmt: skip
        self._store(locals())

    def _describe(self, fits: list[Solution], X: Any) -> None:
        if not self.positive and not scipy.sparse.issparse(X):
            assert isinstance(fits[0], LeastSquaresSolution)
            self.rank_, self.singular_ = fits[0].rank, fits[0].singular_values


class Ridge(SquaredErrorRegressor):
    """Minimise ``Σ sᵢ(yᵢ − fᵢ)² + alpha·‖w‖²``, with one ``alpha`` or one per target.

    ``copy_X``, ``max_iter``, ``tol``, ``solver`` and ``random_state`` are inert.
    """

    _mirrors = "Ridge"

    def __init__(
        self, alpha: Any = 1.0, *, fit_intercept: bool = True, copy_X: bool = True, max_iter: int | None = None,
        tol: float = 1e-4, solver: str = "auto", positive: bool = False, random_state: Any = None,
    ) -> None:  # fmt: skip
        self._store(locals())

    def _describe(self, fits: list[Solution], X: Any) -> None:
        self.n_iter_, self.solver_ = np.ones(len(fits), np.int32), fits[0].solver


class ElasticNet(SquaredErrorRegressor):
    """Minimise ``Σ sᵢ(yᵢ − fᵢ)²/(2Σs) + alpha·l1_ratio·‖w‖₁ + alpha·(1 − l1_ratio)·‖w‖²/2``.

    ``precompute``, ``max_iter``, ``copy_X``, ``tol``, ``warm_start``, ``random_state`` and ``selection`` are inert.
    """

    _mirrors = "ElasticNet"

    dual_gap_: float | Array
    n_iter_: int | list[int]

    def __init__(
        self, alpha: float = 1.0, *, l1_ratio: float = 0.5, fit_intercept: bool = True, precompute: Any = False,
        max_iter: int = 1000, copy_X: bool = True, tol: float = 1e-4, warm_start: bool = False, positive: bool = False,
        random_state: Any = None, selection: str = "cyclic",
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Find the certified optimum for each column of ``y``. The input is checked whatever ``check_input`` says."""
        return super().fit(X, y, sample_weight)

    def _describe(self, fits: list[Solution], X: Any) -> None:
        gaps = np.array([fit.certificate.gap / 2 for fit in fits])  # scikit-learn's objective is half of ours
        self.dual_gap_, self.n_iter_ = (gaps[0], 1) if len(fits) == 1 else (gaps, [1] * len(fits))

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a sparse matrix, with a row per target."""
        return scipy.sparse.csr_matrix(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Minimise ``Σ sᵢ(yᵢ − fᵢ)²/(2Σs) + alpha·‖w‖₁``. The inert parameters are those of ``ElasticNet``."""

    _mirrors = "Lasso"
    l1_ratio = 1.0

    def __init__(
        self, alpha: float = 1.0, *, fit_intercept: bool = True, precompute: Any = False, copy_X: bool = True,
        max_iter: int = 1000, tol: float = 1e-4, warm_start: bool = False, positive: bool = False,
        random_state: Any = None, selection: str = "cyclic",
    ) -> None:  # fmt: skip
        self._store(locals())
