"""Logistic regression, with ``C`` and ``l1_ratio`` chosen by cross-validation."""

from __future__ import annotations

import numbers
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import check_cv

from convexlin.adapters import parameters
from convexlin.estimators.base import checking
from convexlin.estimators.logistic import LogisticRegression
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.multiclass import side_by_side
from convexlin.selection.folds import Fold, folds_of
from convexlin.validation import as_flag, as_numbers, refuse
from convexlin.verifier import Certificate


class LogisticRegressionCV(LogisticRegression):
    """``LogisticRegression`` at the ``C`` and ``l1_ratio`` with the best held-out score. Every fit is certified.

    ``scoring`` is the accuracy unless given. Under ``refit=False``, the coefficients are the mean of each fold's
    best fit, and ``certificates_`` are those fits'. What is inert is as for ``LogisticRegression``, but for ``n_jobs``.
    """

    _mirrors = "LogisticRegressionCV"

    C_: Any
    l1_ratio_: Any
    scores_: Any
    coefs_paths_: Any

    def __init__(
        self, *, Cs: Any = 10, l1_ratios: Any = "warn", fit_intercept: bool = True, cv: Any = None, dual: bool = False,
        penalty: str = "deprecated", scoring: Any = "warn", solver: str = "lbfgs", tol: float = 1e-4,
        max_iter: int = 100, class_weight: Any = None, n_jobs: int | None = None, verbose: int = 0, refit: bool = True,
        intercept_scaling: float = 1.0, random_state: Any = None, use_legacy_attributes: bool | str = "warn",
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and fit all rows at the best. ``groups`` are for a ``cv`` that takes them."""
        self._begin_fit(y)
        X = parameters.as_table(self._read_X(X, reset=True))
        labels, classes, weights = self._read_classes(y, parameters.read_weights(sample_weight, X.shape[0]))
        if labels.dtype == object and not isinstance(classes[0], str):  # scikit-learn's scorers take no such labels
            labels = np.array(labels.tolist())
        Cs, ratios, refit = self._read_Cs(), self._read_ratios(), as_flag(self.refit, "refit")
        plain = LogisticRegression(fit_intercept=self.fit_intercept, class_weight=self.class_weight)
        problem = next(parameters.logistic_tasks(plain, X, labels, classes, weights, weights)).problem
        with checking("cv"):
            splitter = check_cv(self.cv, labels, classifier=True)
        folds = folds_of(problem, X, splitter, groups)
        scored = None if sample_weight is None else weights
        jobs = [partial(self._path, problem, X, fold, Cs, ratio, scored) for fold in folds for ratio in ratios]
        paths = side_by_side(jobs, problem, self.n_jobs)
        # Each has the axes (fold, C, ratio), and then its own.
        scores, coefficients, certificates = (
            np.reshape(part, (len(folds), len(ratios), *part[0].shape)).swapaxes(1, 2)
            for part in zip(*paths, strict=True)
        )

        judged = scores.sum(axis=0, keepdims=True) if refit else scores
        best_C, best_ratio = np.unravel_index(judged.reshape(len(judged), -1).argmax(axis=1), scores.shape[1:])
        self.C_, self.l1_ratio_ = float(Cs[best_C].mean()), float(ratios[best_ratio].mean())
        if refit:
            self._refit(X, labels, classes, weights)
        else:
            best = np.arange(len(folds)), best_C, best_ratio
            _adopt(self, coefficients[best].mean(axis=0), classes, tuple(certificates[best]))
        self.Cs_, self.l1_ratios_ = Cs, ratios if self._lists_ratios() else np.array([None])
        self._lay_out(scores, coefficients if self.fit_intercept else coefficients[..., :-1])
        return self

    def _read_Cs(self) -> Array:
        if isinstance(self.Cs, numbers.Integral) and int(self.Cs) > 0:
            return np.logspace(-4, 4, int(self.Cs))
        if np.ndim(self.Cs) != 1 or not len(self.Cs):
            raise refuse("Cs", f"must be a count or a list of values, not {self.Cs!r}")
        return np.array([parameters.read_C(C) for C in self.Cs])

    def _lists_ratios(self) -> bool:
        return not (self.l1_ratios is None or _is_default(self.l1_ratios))

    def _read_ratios(self) -> Array:
        penalty = parameters.as_choice(self.penalty, "penalty", "l1", "l2", "elasticnet", "deprecated")
        listed = as_numbers(self.l1_ratios, "l1_ratios").ravel() if self._lists_ratios() else [0.0]
        if not len(listed) or (penalty == "elasticnet" and not self._lists_ratios()):
            raise refuse("l1_ratios", "must list at least one share between 0 and 1")
        return np.array(
            [penalty == "l1" if penalty in ("l1", "l2") else parameters.read_ratio(r) for r in listed], float
        )

    def _path(
        self, problem: Problem, X: Any, fold: Fold, Cs: Array, ratio: float, weights: Array | None
    ) -> tuple[Array, Array, Array]:
        """For each ``C``: the held-out score, the coefficients with the intercept last, and the certificate."""
        settings = [parameters.summed_penalty(C, ratio, problem.sample_weight[fold.training]) for C in Cs]
        classes, y = np.asarray(problem.classes), problem.y[fold.held_out]
        if not callable(self.scoring):  # a named scorer needs to be told which label is positive, unless it is 1
            classes, y = np.arange(len(classes)), np.searchsorted(classes, y)
        unseen = fold.unseen(problem, X), y, None if weights is None else weights[fold.held_out]
        scores, certificates = np.empty(len(Cs)), np.empty(len(Cs), object)
        coefficients = np.empty((len(Cs), problem.scores_per_row, problem.n_features + 1))
        for k, fit in fold.fits(problem, X, settings, 1e-8):
            coefficients[k], certificates[k] = np.concatenate([np.asarray(fit.w), [fit.b]]).T, fit.certificate
            model = _adopt(LogisticRegression(C=Cs[k]), coefficients[k], classes, (fit.certificate,))
            scores[k] = self._scored(model, *unseen)
        return scores, coefficients, certificates

    def _scored(self, model: LogisticRegression, X: Any, y: Any, weights: Any) -> float:
        scoring = "accuracy" if self.scoring is None or _is_default(self.scoring) else self.scoring
        with checking("scoring"), config_context(enable_metadata_routing=False):
            if scoring == "neg_log_loss":  # told the classes, since a fold may lack one
                return -float(log_loss(y, model.predict_proba(X), sample_weight=weights, labels=model.classes_))
            return float(get_scorer(scoring)(model, X, y, **{} if weights is None else {"sample_weight": weights}))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The ``scoring`` on these rows."""
        self._require_fitted()
        return self._scored(self, X, y, sample_weight)

    def _is_against_the_rest(self) -> bool:
        return False

    def _lay_out(self, scores: Array, coefficients: Array) -> None:
        """scikit-learn has two layouts for the paths. The older keys them by class, and repeats the choice for each."""
        if self.use_legacy_attributes is False:
            self.scores_, self.coefs_paths_ = scores.swapaxes(1, 2), coefficients.swapaxes(1, 2)
            self.n_iter_ = np.ones(self.scores_.shape, np.int32)
            return
        ratio: Any = self.l1_ratio_
        if not self._lists_ratios():
            scores, coefficients, ratio = scores[:, :, 0], coefficients[:, :, 0], None
        keys = self.classes_[-len(self.coef_) :]
        self.scores_ = {key: scores.copy() for key in keys}
        self.coefs_paths_ = dict(zip(keys, np.moveaxis(coefficients, -2, 0), strict=True))
        self.C_, self.l1_ratio_ = np.full(len(keys), self.C_), np.full(len(keys), ratio)
        self.n_iter_ = np.ones((1, *scores.shape), np.int32)


def _is_default(value: Any) -> bool:
    """Whether this is scikit-learn's mark for a default that it means to change."""
    return isinstance(value, str) and value == "warn"


def _adopt(
    model: LogisticRegression, coefficients: Array, classes: Any, certificates: tuple[Certificate, ...]
) -> LogisticRegression:
    model.coef_, model.intercept_, model.n_features_in_ = (
        coefficients[:, :-1],
        coefficients[:, -1],
        len(coefficients.T) - 1,
    )
    model.classes_, model.certificates_ = classes, certificates
    return model
