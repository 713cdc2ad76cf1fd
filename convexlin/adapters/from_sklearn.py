"""scikit-learn's fitted estimators, and convexlin's own, which keep the same attributes."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import kernel_ridge, linear_model, svm
from sklearn.utils import compute_class_weight

from convexlin.adapters import from_machines, parameters, svm_parameters
from convexlin.adapters.case import Case, is_single, limit_reached, require_weight
from convexlin.adapters.claims import (
    AGAINST_THE_REST,
    DOUBLE,
    SINGLE,
    Circumstances,
    Claim,
    Fit,
    highest_score,
    require_targets,
    unsupported,
)
from convexlin.adapters.from_composed import read_composed
from convexlin.adapters.from_glum import read_glum
from convexlin.adapters.from_skglm import read_skglm
from convexlin.adapters.liblinear import LiblinearModel
from convexlin.adapters.tasks import Task, class_factors
from convexlin.adapters.wrappers import unwrapped
from convexlin.validation import refuse

#: Before version 1.7, ``class_weight="balanced"`` counted rows whatever their sample weights.
_BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters
_RIDGE_SAG_LIMIT = 1000  # what max_iter=None means to Ridge's solvers "sag" and "saga"

Reader = Callable[[Case], Fit]


def _least_squares(case: Case) -> Fit:
    X = case.matrix()
    return case.regression(X, parameters.regression_tasks(case.estimator, X, case.y, case.weights))


def _glm(case: Case) -> Fit:
    X = case.matrix()
    return case.regression(X, [Task.on_all_rows(parameters.glm_problem(case.estimator, X, case.y, case.weights))])


def _quantile(case: Case) -> Fit:
    X = case.matrix()
    return case.regression(X, [Task.on_all_rows(parameters.quantile_problem(case.estimator, X, case.y, case.weights))])


def _logistic(case: Case) -> Fit:
    estimator = case.estimator
    if not getattr(estimator, "refit", True):
        raise refuse("fitted", "has refit=False, so its coefficients are a mean over folds, and solve no one problem")
    C, l1_ratio = parameters.logistic_penalty(estimator)
    if getattr(estimator, "solver_", estimator.solver) == "liblinear" and not case.own:
        return _liblinear(case, "l1_logistic" if l1_ratio else "logistic", C)
    X, (labels, weights), classes, (w, b) = case.matrix(), case.labelled(), estimator.classes_, case.coefficients()
    counts = weights if case.own or _BALANCES_WEIGHTS else None
    require_weight(class_factors(estimator.class_weight, classes, labels, counts))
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


def _linear_svc(case: Case) -> Fit:
    estimator = case.estimator
    if estimator.multi_class != "ovr":
        raise refuse(
            "fitted", "is a LinearSVC with multi_class='crammer_singer', a problem that convexlin does not have"
        )
    loss = f"l1_{estimator.loss}" if estimator.penalty == "l1" else estimator.loss
    return _liblinear(case, loss, parameters.read_C(estimator.C))


def _linear_svr(case: Case) -> Fit:
    estimator, (w, bias), no_classes = case.estimator, _with_bias(case), np.zeros(0)
    model = LiblinearModel(no_classes, estimator.loss, w, bias, estimator.C, no_classes, epsilon=estimator.epsilon)
    fit = model.fit(case.tool, case.matrix(), case.y, case.weights)
    return dataclasses.replace(fit, scores=case.scores(estimator.predict))


def _liblinear(case: Case, loss: Any, C: float) -> Fit:
    estimator, (labels, weights), (w, bias) = case.estimator, case.labelled(), _with_bias(case)
    classes = estimator.classes_[::-1] if w.shape[1] == 1 else estimator.classes_
    factors = class_factors(estimator.class_weight, classes, labels, weights if case.own or _BALANCES_WEIGHTS else None)
    model = LiblinearModel(classes, loss, w, bias, C, require_weight(factors))
    fit = model.fit(case.tool, case.matrix(), labels, weights)
    return dataclasses.replace(fit, scores=case.scores(estimator.decision_function))


def _with_bias(case: Case) -> tuple[Any, float]:
    """The coefficients as LIBLINEAR has them, and the value of its constant feature."""
    (w, b), bias = case.coefficients(), svm_parameters.read_bias(case.estimator)
    if bias < 0:
        return w.T, bias
    bias = 1.0 if hasattr(case.estimator, "Cs_") else bias  # a search's refit is not given intercept_scaling
    return np.vstack([w.T, b / bias]), bias


_READERS: dict[type[Any], Reader] = {
    svm.SVC: from_machines.read_svc,
    svm.NuSVC: from_machines.read_svc,
    svm.SVR: from_machines.read_svr,
    svm.NuSVR: from_machines.read_svr,
    svm.OneClassSVM: from_machines.read_one_class,
    kernel_ridge.KernelRidge: from_machines.read_kernel_ridge,
    svm.LinearSVC: _linear_svc,
    svm.LinearSVR: _linear_svr,
    linear_model.LogisticRegression: _logistic,
    linear_model.LogisticRegressionCV: _logistic,
    linear_model.LinearRegression: _least_squares,
    linear_model.Ridge: _least_squares,
    linear_model.RidgeCV: _least_squares,
    linear_model.Lasso: _least_squares,
    linear_model.LassoCV: _least_squares,
    linear_model.ElasticNet: _least_squares,
    linear_model.ElasticNetCV: _least_squares,
    linear_model.PoissonRegressor: _glm,
    linear_model.GammaRegressor: _glm,
    linear_model.TweedieRegressor: _glm,
    linear_model.QuantileRegressor: _quantile,
}
_OTHER_PACKAGES: dict[str, Reader] = {"glum": read_glum, "skglm": read_skglm}


def read_estimator(fitted: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Fit:
    """The estimator at the end of any pipelines and searches, against the data that reach it."""
    estimator, X = unwrapped(fitted, X)
    package, reader = _reader_for(estimator)
    if not hasattr(estimator, "intercept_") and not hasattr(estimator, "dual_coef_"):
        raise refuse("fitted", f"is an unfitted {type(estimator).__name__}; call fit first")
    if reader not in (read_glum, from_machines.read_one_class):
        require_targets(y)
    if offset is not None and "offset" not in inspect.signature(estimator.fit).parameters:
        raise refuse("offset", f"was no part of this fit, as {type(estimator).__name__} takes none")
    weights = parameters.read_weights(sample_weight, parameters.count_rows(X))
    fit = reader(Case(estimator, package, X, y, weights, offset))
    names = getattr(estimator, "feature_names_in_", None)
    fit = fit if names is None or package == "glum" else fit.named(names)
    single = is_single(fit.X) or is_single(_stored_coefficients(estimator))
    if package == "scikit-learn":
        sparse, centres = scipy.sparse.issparse(X), reader is _least_squares and not single
        fit = dataclasses.replace(fit, circumstances=_circumstances(estimator, sparse, centres))
    return fit.reproduced(SINGLE if single else DOUBLE)


def _reader_for(estimator: Any) -> tuple[str, Reader]:
    """The package, and how to read it. A subclass with its own ``fit`` solves something else."""
    fit, mirrored = getattr(type(estimator), "fit", None), getattr(estimator, "_mirrors", None)
    if (package := str(getattr(fit, "__module__", "")).partition(".")[0]) in _OTHER_PACKAGES:
        return package, _OTHER_PACKAGES[package]
    if mirrored in ("ConvexRegressor", "ConvexClassifier"):
        return "convexlin", read_composed
    for kind, reader in _READERS.items():
        if kind.__name__ == mirrored or (isinstance(estimator, kind) and fit is kind.fit):
            return "convexlin" if mirrored else "scikit-learn", reader
    raise unsupported(estimator)


def _circumstances(estimator: Any, sparse: bool, centres: bool) -> Circumstances:
    solver = getattr(estimator, "solver_", "")
    direct = solver in ("cholesky", "svd") or (isinstance(estimator, linear_model.LinearRegression) and not sparse)
    limit = getattr(estimator, "max_iter", None)
    if limit is None and solver in ("sag", "saga"):
        limit = _RIDGE_SAG_LIMIT
    is_search = hasattr(estimator, "Cs_")  # whose n_iter_ are those of its folds
    return Circumstances(
        tolerance="" if direct or not hasattr(estimator, "tol") else "tol",
        limit="" if is_search else limit_reached(estimator, limit),
        rank=getattr(estimator, "rank_", None),
        single_precision=is_single(_stored_coefficients(estimator)),
        # On sparse data "sag" iterates on the intercept too.
        centres_residuals=centres and estimator.fit_intercept and not (sparse and solver == "sag"),
        single_cache=hasattr(estimator, "support_"),
    )


def _stored_coefficients(estimator: Any) -> Any:
    """``coef_``, unless it is a property that would be computed; of ``KernelRidge``, ``dual_coef_``."""
    return vars(estimator).get("coef_", vars(estimator).get("dual_coef_"))
