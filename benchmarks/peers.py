"""The same problems in other tools. A peer takes the model's name, the data, our options and its own tolerance.

It returns ``w`` and ``b`` (under a kernel, ``alpha`` and ``b``), or ``None`` if it cannot state the problem.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

ITERATIONS = 10_000_000
Options = dict[str, Any]


def coefficients(fitted: Any) -> tuple[Any, Any]:
    return np.squeeze(fitted.coef_.T), np.squeeze(fitted.intercept_)


def penalties(options: Options) -> tuple[float, float]:
    """The total strength, and L1's share of it."""
    total = options.get("l1", 0) + options.get("l2", 0)
    return total, options.get("l1", 0) / total if total else 0.0


def _svc(package: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if "kernel" not in options:
        return None
    settings = vars(options["kernel"]) | {"kernel": "poly" if hasattr(options["kernel"], "degree") else "rbf"}
    fitted = (
        importlib.import_module(f"{package}.svm").SVC(C=options["C"], tol=tol, cache_size=1024, **settings).fit(X, y)
    )
    alpha, signed = np.zeros(len(y)), fitted.dual_coef_
    alpha[fitted.support_] = np.abs(signed if isinstance(signed, np.ndarray) else signed.toarray())[0]
    return alpha, fitted.intercept_[0]


def _liblinear(dual: bool, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    shared = {"dual": dual, "tol": tol, "fit_intercept": False, "max_iter": ITERATIONS, "random_state": 0}
    loss, (total, share) = options.get("loss", "hinge"), penalties(options)
    if options["intercept"]:
        return None
    if model == "SoftMarginSVM" and (dual or loss != "hinge"):
        return coefficients(LinearSVC(C=options["C"], loss=loss, **shared).fit(X, y))
    if model == "Logistic" and (share == 0 or (share == 1 and not dual)):
        return coefficients(
            LogisticRegression(C=1 / (len(y) * total), l1_ratio=share, solver="liblinear", **shared).fit(X, y)
        )
    return None


def _rehline(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "SoftMarginSVM" or options["intercept"] or X.shape[0] * X.shape[1] > 1e8:  # it takes dense data only
        return None
    from rehline import plqERM_Ridge

    loss = {"name": "svm" if "loss" not in options else "squared SVM"}
    fitted = plqERM_Ridge(loss=loss, C=options["C"], tol=tol, max_iter=ITERATIONS)
    return fitted.fit(X if isinstance(X, np.ndarray) else X.toarray(), y).coef_, 0.0


def _logistic(package: str, solver: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    total, share = penalties(options)
    too_wide = solver == "newton-cholesky" and X.shape[1] > 5000
    if model not in ("Logistic", "Softmax") or (share > 0) != (solver == "saga") or too_wide:
        return None
    kind, C = (
        importlib.import_module(f"{package}.linear_model").LogisticRegression,
        1 / (len(y) * total) if total else np.inf,
    )
    return coefficients(
        kind(C=C, l1_ratio=share, solver=solver, tol=tol, max_iter=100_000, fit_intercept=options["intercept"]).fit(
            X, y
        )
    )


def _squares(package: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "LeastSquares":
        return None
    module, (total, share) = importlib.import_module(f"{package}.linear_model"), penalties(options)
    if share:
        module = importlib.import_module("daal4py.sklearn.linear_model") if package == "sklearnex" else module
        tall = isinstance(X, np.ndarray) and X.shape[0] > X.shape[1] and package == "sklearn"
        estimator = module.ElasticNet(alpha=total / 2, l1_ratio=share, tol=tol, max_iter=100_000, precompute=tall)
    else:
        estimator = module.Ridge(alpha=total * len(y) / 2, tol=tol) if total else module.LinearRegression()
    return coefficients(estimator.fit(X, y))


def _glum(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    total, share = penalties(options)
    if not (model == "Logistic" or (model == "LeastSquares" and share)) or X.shape[1] > 5000:  # its Hessian is dense
        return None
    from glum import GeneralizedLinearRegressor

    family, alpha, y = ("binomial", total, y > 0) if model == "Logistic" else ("normal", total / 2, y)
    settings = {"alpha": alpha, "l1_ratio": share, "gradient_tol": tol, "fit_intercept": options["intercept"]}
    return coefficients(GeneralizedLinearRegressor(family=family, **settings).fit(X, 1.0 * y))


def _skglm(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    total, share = penalties(options)
    if not share or model == "Softmax":
        return None
    import skglm

    settings = {"l1_ratio": share, "tol": tol, "fit_intercept": options["intercept"], "max_iter": 1000}
    if model == "Logistic":
        return coefficients(skglm.SparseLogisticRegression(alpha=total, **settings).fit(X, y))
    return coefficients(skglm.ElasticNet(alpha=total / 2, **settings).fit(X, y))


def by_hand(model: str, X: Any, y: Any, options: Options, solver: str = "CLARABEL") -> tuple[Any, Any]:
    """The problem as a CVXPY user would write it: the primal, or under a kernel the dual."""
    import cvxpy as cp

    n, d = X.shape
    if "kernel" in options:
        alpha = cp.Variable(n)
        balance = y @ alpha == 0
        square = cp.quad_form(cp.multiply(y, alpha), cp.psd_wrap(options["kernel"](X, X)))
        cp.Problem(cp.Maximize(cp.sum(alpha) - square / 2), [alpha >= 0, alpha <= options["C"], balance]).solve(solver)
        return alpha.value, balance.dual_value
    Y = y[:, None] == np.unique(y) if model == "Softmax" else y
    w, b = cp.Variable((d, *Y.shape[1:])), cp.Variable((1, *Y.shape[1:])) if options["intercept"] else cp.Constant(0.0)
    f = X @ w + b
    if model == "SoftMarginSVM":
        slack = cp.pos(1 - cp.multiply(y, f))
        cost = options["C"] * (cp.sum_squares(slack) if "loss" in options else cp.sum(slack)) + cp.sum_squares(w) / 2
    elif model == "Softmax":
        cost = (cp.sum(cp.log_sum_exp(f, axis=1)) - cp.sum(cp.multiply(Y, f))) / n
    else:
        cost = (cp.sum_squares(y - f) if model == "LeastSquares" else cp.sum(cp.logistic(-cp.multiply(y, f)))) / n
    cost += options["l1"] * cp.sum(cp.abs(w)) if "l1" in options else 0
    cost += options["l2"] / 2 * cp.sum_squares(w) if "l2" in options else 0
    cp.Problem(cp.Minimize(cost)).solve(solver)
    return w.value, np.squeeze(b.value)


PEERS: dict[str, Callable[..., Any]] = {
    "intelex SVC": functools.partial(_svc, "sklearnex"),
    "LIBSVM": functools.partial(_svc, "sklearn"),
    "LIBLINEAR primal": functools.partial(_liblinear, False),
    "LIBLINEAR dual": functools.partial(_liblinear, True),
    "ReHLine": _rehline,
    "newton-cholesky": functools.partial(_logistic, "sklearn", "newton-cholesky"),
    "intelex lbfgs": functools.partial(_logistic, "sklearnex", "lbfgs"),
    "lbfgs": functools.partial(_logistic, "sklearn", "lbfgs"),
    "newton-cg": functools.partial(_logistic, "sklearn", "newton-cg"),
    "intelex": functools.partial(_squares, "sklearnex"),
    "scikit-learn": functools.partial(_squares, "sklearn"),
    "skglm": _skglm,
    "glum": _glum,
    "saga": functools.partial(_logistic, "sklearn", "saga"),
}
