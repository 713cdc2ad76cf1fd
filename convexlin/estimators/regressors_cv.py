"""Penalised least squares, with ``alpha`` chosen by cross-validation."""

from __future__ import annotations

import numbers
from typing import Any, Self

import numpy as np
from sklearn import config_context, linear_model
from sklearn.model_selection import GridSearchCV, check_cv

from convexlin.adapters.parameters import elastic_net, least_squares_options, read_ratio, read_weights
from convexlin.estimators.base import checking, one_column
from convexlin.estimators.regressors import Ridge, SquaredErrorRegressor
from convexlin.linalg import Array
from convexlin.model import LeastSquares, Problem
from convexlin.selection import held_out_losses
from convexlin.selection.folds import folds_of
from convexlin.selection.grids import least_zeroing
from convexlin.solution import Solution
from convexlin.validation import as_number, as_numbers, refuse, require_finite


class ElasticNetCV(SquaredErrorRegressor):
    """``ElasticNet`` at the ``alpha`` and ``l1_ratio`` with the least held-out squared error. Every fit is certified.

    ``precompute``, ``max_iter``, ``tol``, ``copy_X``, ``verbose``, ``random_state`` and ``selection`` are inert.
    """

    _mirrors = "ElasticNetCV"

    def __init__(
        self, *, l1_ratio: Any = 0.5, eps: float = 1e-3, alphas: Any = 100, fit_intercept: bool = True,
        precompute: Any = "auto", max_iter: int = 1000, tol: float = 1e-4, cv: Any = None, copy_X: bool = True,
        verbose: int = 0, n_jobs: int | None = None, positive: bool = False, random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:  # fmt: skip
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and fit all rows at the best. ``groups`` are for a ``cv`` that takes them."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        weights = read_weights(sample_weight, X.shape[0])
        problem = LeastSquares(X, one_column(y), sample_weight=weights, **least_squares_options(self))
        with checking("cv"):
            splitter = check_cv(self.cv)
        rows = problem.X
        folds = folds_of(problem, rows, splitter, groups)
        ratios = [read_ratio(ratio) for ratio in np.ravel(getattr(self, "l1_ratio", 1.0))]
        alphas = self._alphas(problem, ratios)
        errors = np.empty((*alphas.shape, len(folds)))
        for k, ratio in enumerate(ratios):
            settings = [elastic_net(alpha, ratio) for alpha in alphas[k]]
            errors[k] = held_out_losses(problem, rows, folds, settings, problem.loss.value, n_jobs=self.n_jobs).T
        best = np.unravel_index(errors.mean(axis=2).argmin(), alphas.shape)
        self.alpha_, self.mse_path_ = alphas[best], errors.squeeze()
        self.alphas_ = alphas if isinstance(self.alphas, numbers.Integral) and len(ratios) > 1 else alphas[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best[0]]
        return self._refit(X, problem.y, weights)

    def _alphas(self, problem: Problem, ratios: list[float]) -> Array:
        """A falling row for each ratio."""
        count = isinstance(self.alphas, numbers.Integral)
        grid = np.arange(self.alphas) if count else as_numbers(self.alphas, "alphas")
        if grid.ndim != 1 or not len(grid) or not ratios:
            raise refuse("alphas", "must be a count or a list of values, and neither it nor l1_ratio may be empty")
        if not count:
            return np.tile(np.sort(grid)[::-1], (len(ratios), 1)).astype(np.float64)
        if 0 in ratios:
            raise refuse("alphas", "must list its values where l1_ratio is 0, since then no alpha makes w vanish")
        tops = least_zeroing(problem) / np.array([elastic_net(1, ratio)["l1"] for ratio in ratios])
        return np.outer(tops, np.geomspace(1, as_number(self.eps, "eps", above=0), len(grid)))

    def _describe(self, fits: list[Solution], X: Any) -> None:
        self.dual_gap_, self.n_iter_ = fits[0].certificate.gap / 2, 1


class LassoCV(ElasticNetCV):
    """``ElasticNetCV`` with ``l1_ratio=1``."""

    _mirrors = "LassoCV"

    def __init__(
        self, *, eps: float = 1e-3, alphas: Any = 100, fit_intercept: bool = True, precompute: Any = "auto",
        max_iter: int = 1000, tol: float = 1e-4, copy_X: bool = True, cv: Any = None, verbose: bool = False,
        n_jobs: int | None = None, positive: bool = False, random_state: Any = None, selection: str = "cyclic",
    ) -> None:  # fmt: skip
        self._store(locals())


class RidgeCV(SquaredErrorRegressor):
    """``Ridge`` at the best of the ``alphas``.

    Under a ``cv``, every fit is certified. Without one, the choice comes from scikit-learn's formula for leaving
    one row out, which fits nothing, and the fit at that choice is certified.
    """

    _mirrors = "RidgeCV"

    def __init__(
        self, alphas: Any = (0.1, 1.0, 10.0), *, fit_intercept: bool = True, scoring: Any = None, cv: Any = None,
        gcv_mode: str | None = None, store_cv_results: bool = False, alpha_per_target: bool = False,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and fit all rows at the best. ``groups`` are for a ``cv`` that takes them."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        weights = read_weights(sample_weight, X.shape[0])
        require_finite(X, "X")  # a fold would give a bad value's place among its own rows
        weighted = {} if sample_weight is None else {"sample_weight": weights}
        alphas = as_numbers(self.alphas, "alphas").ravel().tolist()
        if groups is not None and (self.cv is None or isinstance(self.cv, numbers.Integral)):
            raise refuse("groups", "would be ignored; give a cv that keeps them whole, as GroupKFold")
        if self.cv is None:
            with checking("fit"):
                formula = linear_model.RidgeCV(**self.get_params(deep=False) | {"alphas": alphas}).fit(X, y, **weighted)
            self.alpha_, self.best_score_ = formula.alpha_, formula.best_score_
            if self.store_cv_results:
                self.cv_results_ = formula.cv_results_
        elif self.store_cv_results or self.alpha_per_target:
            raise refuse("cv", "must be None under store_cv_results or alpha_per_target")
        else:
            options = {"cv": self.cv, "scoring": self.scoring, "refit": False, "error_score": "raise"}
            with checking("cv"), config_context(enable_metadata_routing=False):
                search = GridSearchCV(Ridge(fit_intercept=self.fit_intercept), {"alpha": alphas}, **options)
                search.fit(X, y, groups=groups, **weighted)
            self.alpha_, self.best_score_ = search.best_params_["alpha"], search.best_score_
        return self._refit(X, y, weights)
