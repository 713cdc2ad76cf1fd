"""scikit-learn's fitted estimators, and convexlin's own, which keep the same attributes."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import linear_model, svm
from sklearn.base import is_regressor
from sklearn.utils import compute_class_weight

from convexlin.adapters import libsvm, parameters
from convexlin.adapters.claims import (
    AGAINST_THE_REST,
    DOUBLE,
    SINGLE,
    Circumstances,
    Claim,
    Fit,
    highest_score,
    require_classes,
    unsupported,
)
from convexlin.adapters.expansion import Expansion, votes
from convexlin.adapters.liblinear import LiblinearModel, Loss
from convexlin.adapters.tasks import SVMSetting, class_factors, reweighted, without_weightless
from convexlin.adapters.wrappers import answer_of, unwrapped
from convexlin.kernels import Linear, Precomputed
from convexlin.linalg import Array
from convexlin.validation import as_labels, as_matrix, refuse, require_finite

#: Before version 1.7, ``class_weight="balanced"`` counted rows whatever their sample weights.
_BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters
_RIDGE_SAG_LIMIT = 1000  # what max_iter=None means to Ridge's solvers "sag" and "saga"
_MOST_ASKED = 128  # rows, evenly spaced, on which an SVC's own decision values are compared with ours


@dataclasses.dataclass(frozen=True, eq=False)
class _Case:
    """A fitted estimator and its training data. ``own`` says that it is one of convexlin's."""

    estimator: Any
    own: bool
    X: Any
    y: Any
    weights: Array

    @property
    def tool(self) -> str:
        return f"{'convexlin' if self.own else 'scikit-learn'}'s {type(self.estimator).__name__}"

    def matrix(self) -> Any:
        matrix = parameters.as_table(as_matrix(self.X, "X", self.estimator.n_features_in_))
        require_finite(matrix, "X")
        return matrix

    def labelled(self) -> tuple[Array, Array]:
        """The labels and the sample weights. Our own estimators drop a class that has no weight, and its rows."""
        labels, weights = as_labels(self.y, len(self.weights)), self.weights
        if self.own:
            weights = without_weightless(self.estimator.class_weight, labels, weights)
            require_classes(labels[weights > 0], weights[weights > 0], self.estimator.classes_)
        else:
            require_classes(labels, weights, self.estimator.classes_)
        return labels, weights

    def coefficients(self) -> tuple[Array, Array]:
        """A row of ``w`` and an intercept for each score."""
        w = np.atleast_2d(_dense(self.estimator.coef_))
        b = np.broadcast_to(_dense(self.estimator.intercept_), len(w))
        require_finite(w, "coef_")
        require_finite(b, "intercept_")
        return w, b

    def scores(self, method: Callable[[Any], Any]) -> Array:
        return np.reshape(answer_of(method, self.X), (len(self.weights), -1))


def _dense(matrix: Any) -> Array:
    return np.asarray(parameters.as_dense(matrix), dtype=np.float64)


def _require_weight(factors: Array) -> Array:
    if not factors.all():
        raise refuse("class_weight", "is 0 for one of the model's classes, which leaves that class no rows to fit")
    return factors


def _regressor(case: _Case) -> Fit:
    X, (w, b) = case.matrix(), case.coefficients()
    tasks = list(parameters.regression_tasks(case.estimator, X, case.y, case.weights))
    if len(tasks) != len(w):
        raise refuse("y", f"has {len(tasks)} columns, but the model was fitted on {len(w)}")
    claims = tuple(map(Claim.linear, tasks, w, b))
    return Fit(case.tool, claims, X, case.scores(case.estimator.predict))


def _logistic(case: _Case) -> Fit:
    estimator = case.estimator
    C, l1_ratio = parameters.logistic_penalty(estimator)
    if getattr(estimator, "solver_", estimator.solver) == "liblinear" and not case.own:
        return _liblinear(case, "l1_logistic" if l1_ratio else "logistic", C)
    X, (labels, weights), classes, (w, b) = case.matrix(), case.labelled(), estimator.classes_, case.coefficients()
    counts = weights if case.own or _BALANCES_WEIGHTS else None
    _require_weight(class_factors(estimator.class_weight, classes, labels, counts))
    tasks = list(parameters.logistic_tasks(estimator, X, labels, classes, weights, counts))
    scores = case.scores(estimator.decision_function)
    if tasks[0].problem.score_shape:
        if len(classes) == 2:  # only the second class's half is stored
            w, b, scores = np.vstack([-w, w]), np.append(-b, b), np.hstack([-scores, scores])
        claims: tuple[Claim, ...] = (Claim.linear(tasks[0], w.T, b),)
    else:
        claims = tuple(map(Claim.linear, tasks, w, b))
    departures = [AGAINST_THE_REST] if len(tasks) > 1 else []
    if tasks[0].problem.penalty:
        departures.append(f"The likelihood is penalised (C={C:g}), so this is no maximum-likelihood estimate.")
    return Fit(case.tool, claims, X, scores, highest_score, tuple(departures))


def _linear_svc(case: _Case) -> Fit:
    estimator = case.estimator
    if estimator.multi_class != "ovr" or estimator.penalty != "l2":
        option = "penalty='l1'" if estimator.multi_class == "ovr" else "multi_class='crammer_singer'"
        raise refuse("fitted", f"is a LinearSVC with {option}, a problem that convexlin does not have")
    return _liblinear(case, estimator.loss, parameters.read_C(estimator.C))


def _liblinear(case: _Case, loss: Loss, C: float) -> Fit:
    estimator, (labels, weights), (w, b) = case.estimator, case.labelled(), case.coefficients()
    classes = estimator.classes_[::-1] if len(w) == 1 else estimator.classes_
    scaling = 1 if parameters.is_unset(estimator.intercept_scaling) else estimator.intercept_scaling
    bias = float(scaling) if estimator.fit_intercept else -1.0
    factors = class_factors(estimator.class_weight, classes, labels, weights if _BALANCES_WEIGHTS else None)
    w = np.vstack([w.T, b / bias]) if estimator.fit_intercept else w.T
    model = LiblinearModel(classes, loss, w, bias, C, _require_weight(factors))
    fit = model.fit(case.tool, case.matrix(), labels, weights)
    return dataclasses.replace(fit, scores=case.scores(estimator.decision_function))


def _svc(case: _Case) -> Fit:
    estimator, n = copy.copy(case.estimator), len(case.weights)
    classes, pairwise = estimator.classes_, parameters.is_pairwise(estimator)
    if n != estimator.shape_fit_[0]:
        raise refuse("X", f"has {n:,} rows, but the model was fitted on {estimator.shape_fit_[0]:,}")
    labels, weights = case.labelled()
    weights = reweighted(weights, labels, classes, _require_weight(estimator.class_weight_))
    X = case.X if callable(estimator.kernel) else case.matrix()
    setting = parameters.svc_setting(estimator, X, labels, weights, estimator._gamma)
    expansion = Expansion(estimator.n_support_, _dense(estimator.dual_coef_), estimator.intercept_, pairwise)
    libsvm.require_room(expansion, setting.X.shape[1])
    rows, vectors = _support(case, setting, expansion)
    w = None
    if isinstance(setting.kernel, Linear):
        w = case.coefficients()[0] if estimator.kernel == "linear" else expansion.linear_weights(vectors)
    claims = tuple(libsvm.svm_claims(parameters.svc_tasks(estimator, setting, classes), expansion, rows, n, w))

    # SVC takes longer to score its training rows than to fit them, so it is asked only for enough to show a misreading.
    scores = libsvm.decision_values(setting, expansion, rows, vectors, w)
    asked = np.linspace(0, n - 1, min(n, _MOST_ASKED), dtype=np.intp)
    estimator.decision_function_shape = "ovo"
    scores[asked] = answer_of(estimator.decision_function, parameters.take_rows(case.X, asked)).reshape(len(asked), -1)

    def vote(scores: Array) -> Array:
        return np.asarray(votes(scores, len(classes), break_ties=estimator.break_ties).argmax(axis=1))

    return Fit(case.tool, claims, setting.X, scores, vote if pairwise and len(classes) > 2 else highest_score)


def _support(case: _Case, setting: SVMSetting, expansion: Expansion) -> tuple[Array, Any]:
    """The rows that an SVC's support vectors are, and the vectors, which a precomputed kernel does not have."""
    estimator, precomputed = case.estimator, isinstance(setting.kernel, Precomputed)
    if not precomputed and not callable(estimator.kernel):
        vectors = estimator.support_vectors_
        return libsvm.support_rows(setting, estimator.classes_, expansion, vectors), vectors
    rows = estimator.support_
    if not case.own and not case.weights[: rows.max(initial=-1) + 1].all():
        raise refuse(
            "fitted",
            "cannot be audited, as it does not predict with the model that it trained: with a zero sample weight, "
            "SVC reads the wrong columns of a precomputed or callable kernel. Drop those rows and fit again",
        )
    libsvm.require_support(setting, estimator.classes_, expansion, rows)
    return rows, None if precomputed else setting.X[rows]


_READERS: dict[type[Any], Callable[[_Case], Fit]] = {
    svm.SVC: _svc,
    svm.LinearSVC: _linear_svc,
    linear_model.LogisticRegression: _logistic,
    linear_model.LinearRegression: _regressor,
    linear_model.Ridge: _regressor,
    linear_model.Lasso: _regressor,
    linear_model.ElasticNet: _regressor,
}


def read_estimator(fitted: Any, X: Any, y: Any, sample_weight: Any) -> Fit:
    """The estimator at the end of any pipelines and searches, against the data that reach it."""
    estimator, X = unwrapped(fitted, X)
    mirrored = getattr(estimator, "_mirrors", None)
    reader = _reader_for(estimator, mirrored)
    if not hasattr(estimator, "intercept_"):
        raise refuse("fitted", f"is an unfitted {type(estimator).__name__}; call fit first")
    weights = parameters.read_weights(sample_weight, parameters.count_rows(X))
    fit = reader(_Case(estimator, mirrored is not None, X, y, weights))
    fit = fit.named(getattr(estimator, "feature_names_in_", ()))
    single = _is_single(fit.X) or _is_single(_stored_coefficients(estimator))
    if mirrored is None:
        fit = dataclasses.replace(fit, circumstances=_circumstances(estimator, scipy.sparse.issparse(X), single))
    return fit.reproduced(SINGLE if single else DOUBLE)


def _reader_for(estimator: Any, mirrored: str | None) -> Callable[[_Case], Fit]:
    for kind, reader in _READERS.items():
        # A subclass with its own fit, such as LogisticRegressionCV or MultiTaskLasso, solves something else.
        if kind.__name__ == mirrored or (isinstance(estimator, kind) and type(estimator).fit is kind.fit):
            return reader
    raise unsupported(estimator)


def _circumstances(estimator: Any, sparse: bool, single: bool) -> Circumstances:
    solver = getattr(estimator, "solver_", "")
    direct = solver in ("cholesky", "svd") or (isinstance(estimator, linear_model.LinearRegression) and not sparse)
    limit, steps = getattr(estimator, "max_iter", None), getattr(estimator, "n_iter_", None)
    if limit is None and solver in ("sag", "saga"):
        limit = _RIDGE_SAG_LIMIT
    reached = limit is not None and steps is not None and 0 <= limit <= np.max(steps)
    # On sparse data "sag" iterates on the intercept too, and means taken in float32 are too rough to tell anything.
    centres = is_regressor(estimator) and estimator.fit_intercept and not single and not (sparse and solver == "sag")
    return Circumstances(
        tolerance="" if direct else "tol",
        limit=f"max_iter={limit}" if reached else "",
        rank=getattr(estimator, "rank_", None),
        single_precision=_is_single(_stored_coefficients(estimator)),
        centres_residuals=bool(centres),
    )


def _stored_coefficients(estimator: Any) -> Any:
    """``coef_``, unless it is a property that would be computed."""
    return vars(estimator).get("coef_")


def _is_single(matrix: Any) -> bool:
    return bool(getattr(matrix, "dtype", None) == np.float32)
